#include "analyzer/eval/keys.h"

#include <jansson.h>
#include <string.h>
#include <sys/param.h>

#define PARSE_FLAGS (JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL)

/* A value, with the part of the key that is left to follow from it. */
struct visit {
    json_t *value;
    const char *path;
    json_t *record;   /* what the last * stood for, or else the whole; it has the id */
    const char *name; /* of that, if it is a member of an object */
};

typedef VECTOR(struct visit) visit_list;

static size_t nonfinite_length(const char *text)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < COUNT(words); i++)
        if (*text == *words[i] && strncmp(text, words[i], strlen(words[i])) == 0)
            return strlen(words[i]);
    return 0;
}

/* Python prints these bare, which is not JSON. To pass over such a line would hide a failure. */
static char *nonfinite_quote(const char *text)
{
    char *result = memory_zeroed(2 * strlen(text) + 1, 1), *out = result;
    for (bool in_string = false; *text;) {
        size_t length = in_string ? 0 : nonfinite_length(text);
        if (length) {
            out = stpcpy(mempcpy(stpcpy(out, "\""), text, length), "\"");
            text += length;
            continue;
        }
        if (in_string && *text == '\\' && (text[1] == '"' || text[1] == '\\'))
            *out++ = *text++;
        else
            in_string = *text != '\n' && in_string != (*text == '"');
        *out++ = *text++;
    }
    return result;
}

/* What follows `name` in the path, or null. A name may have dots of its own. */
static const char *path_skip(const char *path, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(path, name, length) != 0 || (path[length] && path[length] != '.'))
        return NULL;
    return path + length + (path[length] != 0);
}

static void member_visit(visit_list *visits, const struct visit *from, json_t *member,
                         const char *name)
{
    const char *rest = path_skip(from->path, "*");
    if (rest)
        *VECTOR_PUSH(*visits) =
            (struct visit){member, rest, member, json_is_object(from->value) ? name : NULL};
    else if ((rest = path_skip(from->path, name)))
        *VECTOR_PUSH(*visits) = (struct visit){member, rest, from->record, from->name};
}

/* Those with an empty path are what the key leads to, in the order that they were written. */
static visit_list path_follow(json_t *root, const char *path)
{
    visit_list visits = {0};
    *VECTOR_PUSH(visits) = (struct visit){root, path, root, NULL};
    for (size_t i = 0; i < visits.count; i++) {
        const struct visit visit = visits.items[i];
        const char *name;
        json_t *member;
        if (!*visit.path)
            continue;
        json_object_foreach(visit.value, name, member) member_visit(&visits, &visit, member, name);
        for (size_t j = 0; j < json_array_size(visit.value); j++) {
            char number[24];
            snprintf(number, sizeof number, "%zu", j);
            member_visit(&visits, &visit, json_array_get(visit.value, j), number);
        }
    }
    return visits;
}

static const char *value_intern(struct items *items, const json_t *value)
{
    if (json_is_string(value))
        return index_intern(&items->strings, json_string_value(value));
    char *text = memory_require(json_dumps(value, JSON_ENCODE_ANY));
    const char *kept = index_intern(&items->strings, text);
    free(text);
    return kept;
}

static const char *id_find(struct items *items, const struct visit *visit, const char *key)
{
    if (!key)
        return index_intern(&items->strings, visit->name);
    const char *id = NULL;
    visit_list visits = path_follow(visit->record, key);
    VECTOR_EACH (found, visits)
        if (!*found->path)
            id = value_intern(items, found->value);
    free(visits.items);
    return id;
}

static void root_search(struct items *items, const struct locator *locator, json_t *root)
{
    visit_list visits = path_follow(root, locator->key);
    VECTOR_EACH (visit, visits) {
        if (*visit->path)
            continue;
        struct item item = {id_find(items, visit, locator->id), value_intern(items, visit->value)};
        *VECTOR_PUSH(items->all) = item;
    }
    free(visits.items);
}

/* Moves past it, if it is JSON. Integers stay whole, for ids, unless one is too large for that. */
static json_t *root_parse(const char **at, const char *end)
{
    json_error_t error;
    size_t size = MIN((size_t)(end - *at), INT_MAX);
    json_t *root = json_loadb(*at, size, PARSE_FLAGS, &error);
    if (!root && json_error_code(&error) == json_error_numeric_overflow)
        root = json_loadb(*at, size, PARSE_FLAGS | JSON_DECODE_INT_AS_REAL, &error);
    *at += root ? error.position : 0;
    return root;
}

void keys_find(struct items *items, const struct locator *locator, const char *given)
{
    char *text = nonfinite_quote(given), *end = text + strlen(text);
    for (const char *at = text; at < end; at = strchrnul(at, '\n') + 1) {
        json_t *root = *at == '{' || *at == '[' ? root_parse(&at, end) : NULL;
        if (root)
            root_search(items, locator, root);
        json_decref(root);
    }
    free(text);
}
