#include "analyzer/eval/items.h"

#include "analyzer/command.h"
#include "analyzer/eval/keys.h"
#include "analyzer/text.h"

#include <stdio.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"

char *bytes_to_text(const byte_list *bytes)
{
    char *plain = memory_zeroed(bytes->count + 1, 1), *out = plain;
    for (size_t i = 0; i < bytes->count; i++) {
        char byte = bytes->items[i];
        if (byte == '\r')
            *out++ = '\n';
        else if (byte && (byte != '\n' || !i || bytes->items[i - 1] != '\r'))
            *out++ = byte;
    }
    size_t mark = strlen(BYTE_ORDER_MARK);
    char *text = text_repair(plain + (strncmp(plain, BYTE_ORDER_MARK, mark) == 0 ? mark : 0));
    free(plain);
    return text;
}

bool bytes_read_file(byte_list *bytes, const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    for (int byte; (byte = getc_unlocked(file)) != EOF;)
        *VECTOR_PUSH(*bytes) = (char)byte;
    bool whole = !ferror(file);
    fclose(file);
    return whole;
}

static void item_add(struct items *items, const struct match *match)
{
    *VECTOR_PUSH(items->all) = (struct item){
        match->id ? index_intern_part(&items->strings, match->id, match->id_size) : NULL,
        index_intern_part(&items->strings, match->value, match->value_size)};
}

/* With no ids, an empty line is an item in which nothing was said. */
static void lines_find(struct items *items, const char *text, bool have_ids)
{
    while (*text) {
        struct match match = {.value = text};
        if (have_ids) {
            match.id = text + strspn(text, BLANKS);
            match.id_size = strcspn(match.id, BLANKS "\n");
            match.value = match.id + match.id_size + strspn(match.id + match.id_size, BLANKS);
        }
        match.value_size = strcspn(match.value, "\n");
        if (!have_ids || match.id_size)
            item_add(items, &match);
        text = match.value + match.value_size;
        text += *text != 0;
    }
}

static bool matches_find(struct items *items, struct regex *pattern, const char *text)
{
    struct match match;
    enum search_result result;
    size_t size = strlen(text), offset = 0;
    while ((result = regex_next(pattern, text, size, &offset, &match)) == SEARCH_FOUND)
        item_add(items, &match);
    return result == SEARCH_ENDED;
}

static bool ids_are_there(const struct items *items, const struct locator *locator,
                          const char *origin)
{
    VECTOR_EACH (item, items->all) {
        if (locator->id && !item->id) {
            command_say("%s: item %td has the key \"%s\", but no \"%s\"", origin,
                        item - items->all.items + 1, locator->key, locator->id);
            return false;
        }
    }
    return true;
}

bool items_find(struct items *items, const struct locator *locator, const char *text,
                const char *origin)
{
    if (locator->pattern)
        return matches_find(items, locator->pattern, text);
    if (locator->key)
        keys_find(items, locator, text);
    else
        lines_find(items, text, locator->lines_have_ids);
    return ids_are_there(items, locator, origin);
}

void items_free(struct items *items)
{
    free(items->all.items);
    index_free(&items->strings);
}
