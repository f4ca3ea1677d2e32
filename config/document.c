#include "config/document.h"

#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_FILE_BYTES (16 << 20)
/* Aliases let a short file stand for rules of any size. */
#define MAX_HELD_BYTES (128U << 20)
/* The time taken grows with the square of each of these. */
#define MAX_NESTING 64
#define MAX_ANCHORS 4096
#define MAX_KEYS 256
/* Each alias is looked up among all the anchors, and each tag among all the directives. */
#define MAX_ALIASES 65536
#define MAX_DIRECTIVES 64
/* libyaml takes about 100 bytes for each. */
#define MAX_TOKENS 1000000

struct block {
    struct block *next;
    max_align_t data[];
};

static void mistake_note(struct document *document, size_t line, const char *format,
                         va_list arguments) __attribute__((format(printf, 3, 0)));

static void mistake_note(struct document *document, size_t line, const char *format,
                         va_list arguments)
{
    if (!document_is_sound(document))
        return;
    char *error = document->error;
    int used = line ? snprintf(error, DOCUMENT_ERROR_BYTES, "%.400s:%zu: ", document->path, line)
                    : snprintf(error, DOCUMENT_ERROR_BYTES, "%.400s: ", document->path);
    vsnprintf(error + used, DOCUMENT_ERROR_BYTES - (size_t)used, format, arguments);
    for (; *error; error++)
        if ((unsigned char)*error < ' ' || *error == '\x7f')
            *error = ' ';
}

bool document_fail(struct document *document, const yaml_node_t *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    mistake_note(document, node ? node_line(node) : 0, format, arguments);
    va_end(arguments);
    return false;
}

void *document_alloc(struct document *document, size_t count, size_t size)
{
    if (count > (MAX_HELD_BYTES - document->held_bytes) / size) {
        document_fail(document, NULL, "expected rules that take up to 128 MB, with their aliases");
        return NULL;
    }
    struct block *block = calloc(1, sizeof *block + count * size);
    if (!block) {
        document_fail(document, NULL, "out of memory");
        return NULL;
    }
    document->held_bytes += count * size;
    block->next = document->blocks;
    document->blocks = block;
    return block->data;
}

static size_t breaks_count(const char *text, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += text[i] == '\n';
    return count;
}

static const char *syntax_hint(const yaml_parser_t *parser, const char *text, size_t size)
{
    const char *no_break = memmem(text, size, "\xc2\xa0", 2);
    if (no_break && breaks_count(text, (size_t)(no_break - text)) <= parser->problem_mark.line)
        return "; there is a no-break space on this line or above, which is no space to YAML";
    if (strstr(parser->problem, "cannot start any token") ||
        strstr(parser->problem, "tab character"))
        return "; indent with spaces, and put quotes round text that begins with % or @";
    if (strstr(parser->context ? parser->context : parser->problem, "alias"))
        return "; put quotes round a pattern that begins with *";
    return "";
}

/* libyaml places a bad byte by its offset, and an unclosed bracket or quote by where it began. */
static bool syntax_fail(struct document *document, const yaml_parser_t *parser, const char *text,
                        size_t size)
{
    yaml_node_t place = {.start_mark = parser->problem_mark};
    const char *problem = parser->problem;
    if (!problem)
        return document_fail(document, NULL, "out of memory");
    if (parser->error == YAML_READER_ERROR) {
        place.start_mark.line = breaks_count(text, parser->problem_offset);
        return document_fail(document, &place, "expected text in UTF-8 or UTF-16, but found: %s",
                             problem);
    }
    const char *hint = syntax_hint(parser, text, size);
    if (!parser->context)
        return document_fail(document, &place, "expected valid YAML: %s%s", problem, hint);
    return document_fail(document, &place, "expected valid YAML: %s, %s from line %zu%s", problem,
                         parser->context, parser->context_mark.line + 1, hint);
}

static bool node_is_empty(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE || node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return false;
    const char *text = (const char *)node->data.scalar.value;
    return !*text || strcmp(text, "~") == 0 || strcmp(text, "null") == 0;
}

static void rest_refuse(struct document *document, yaml_parser_t *parser, const char *text,
                        size_t size)
{
    yaml_document_t next;
    if (!yaml_parser_load(parser, &next)) {
        syntax_fail(document, parser, text, size);
        return;
    }
    const yaml_node_t *root = yaml_document_get_root_node(&next);
    if (root && !node_is_empty(root))
        document_fail(document, root, "expected one YAML document, but a second begins here");
    yaml_document_delete(&next);
}

bool document_parse(struct document *document, const char *name, const char *text, size_t size)
{
    yaml_parser_t parser;
    *document = (struct document){.path = name};
    if (!yaml_parser_initialize(&parser))
        return document_fail(document, NULL, "out of memory");
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    document->loaded = yaml_parser_load(&parser, &document->yaml);
    if (document->loaded)
        rest_refuse(document, &parser, text, size);
    else
        syntax_fail(document, &parser, text, size);
    yaml_parser_delete(&parser);
    return document_is_sound(document);
}

static int nesting_change(yaml_token_type_t type)
{
    if (type == YAML_BLOCK_END_TOKEN || type == YAML_FLOW_SEQUENCE_END_TOKEN ||
        type == YAML_FLOW_MAPPING_END_TOKEN)
        return -1;
    return type == YAML_BLOCK_SEQUENCE_START_TOKEN || type == YAML_BLOCK_MAPPING_START_TOKEN ||
           type == YAML_FLOW_SEQUENCE_START_TOKEN || type == YAML_FLOW_MAPPING_START_TOKEN;
}

struct extent {
    int nesting, anchors, aliases, directives, tokens;
};

static void extent_add(struct extent *extent, struct document *document, const yaml_token_t *token)
{
    const yaml_node_t place = {.start_mark = token->start_mark};
    if ((extent->nesting += nesting_change(token->type)) > MAX_NESTING)
        document_fail(document, &place, "expected at most %d levels of nesting", MAX_NESTING);
    if (token->type == YAML_ANCHOR_TOKEN && ++extent->anchors > MAX_ANCHORS)
        document_fail(document, &place, "expected at most %d anchors", MAX_ANCHORS);
    if (token->type == YAML_ALIAS_TOKEN && ++extent->aliases > MAX_ALIASES)
        document_fail(document, &place, "expected at most %d aliases", MAX_ALIASES);
    if (token->type == YAML_TAG_DIRECTIVE_TOKEN && ++extent->directives > MAX_DIRECTIVES)
        document_fail(document, &place, "expected at most %d directives", MAX_DIRECTIVES);
    if (++extent->tokens > MAX_TOKENS)
        document_fail(document, &place, "expected at most a million values and marks between them");
}

/* Mistakes of syntax, such as a bracket that closes nothing, are left for the reading proper. */
static bool extent_check(struct document *document, const char *text, size_t size)
{
    yaml_parser_t parser;
    yaml_token_t token;
    if (!yaml_parser_initialize(&parser))
        return document_fail(document, NULL, "out of memory");
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    struct extent extent = {0};
    while (document_is_sound(document) && extent.nesting >= 0 &&
           yaml_parser_scan(&parser, &token) && token.type) {
        extent_add(&extent, document, &token);
        yaml_token_delete(&token);
    }
    yaml_parser_delete(&parser);
    return document_is_sound(document);
}

/* Each process of a program reads the file for itself, so a pipe would not do. */
bool document_open(struct document *document, const char *path)
{
    struct stat status;
    *document = (struct document){.path = path};
    if (stat(path, &status))
        return document_fail(document, NULL, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES)
        return document_fail(document, NULL, "expected a YAML file of up to 16 MB");
    FILE *file = fopen(path, "rbe");
    char *text = file ? malloc((size_t)status.st_size + 1) : NULL;
    size_t size = text ? fread(text, 1, (size_t)status.st_size, file) : 0;
    if (!text || ferror(file))
        document_fail(document, NULL, "%s", strerror(errno));
    else if (extent_check(document, text, size))
        document_parse(document, path, text, size);
    if (file)
        fclose(file);
    free(text);
    return document_is_sound(document);
}

void document_close(struct document *document)
{
    if (document->loaded)
        yaml_document_delete(&document->yaml);
    document->loaded = false;
    while (document->blocks) {
        struct block *block = document->blocks;
        document->blocks = block->next;
        free(block);
    }
}

const yaml_node_t *document_root(struct document *document)
{
    const yaml_node_t *root =
        document->loaded ? yaml_document_get_root_node(&document->yaml) : NULL;
    return root && !node_is_empty(root) ? root : NULL;
}

size_t map_count(const yaml_node_t *map)
{
    if (!map || map->type != YAML_MAPPING_NODE)
        return 0;
    return (size_t)(map->data.mapping.pairs.top - map->data.mapping.pairs.start);
}

const yaml_node_t *map_key(struct document *document, const yaml_node_t *map, size_t index)
{
    return yaml_document_get_node(&document->yaml, map->data.mapping.pairs.start[index].key);
}

const yaml_node_t *map_value(struct document *document, const yaml_node_t *map, size_t index)
{
    return yaml_document_get_node(&document->yaml, map->data.mapping.pairs.start[index].value);
}

static const yaml_node_t *value_of(struct document *document, const yaml_node_t *map,
                                   const char *key, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const yaml_node_t *each = map_key(document, map, i);
        if (each->type == YAML_SCALAR_NODE &&
            strcmp((const char *)each->data.scalar.value, key) == 0)
            return map_value(document, map, i);
    }
    return NULL;
}

static bool words_hold(const char *words, const char *word)
{
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
        if (length == strlen(word) && memcmp(words, word, length) == 0)
            return true;
    return false;
}

bool map_check(struct document *document, const yaml_node_t *map, const char *what,
               const char *keys)
{
    if (map && map->type != YAML_MAPPING_NODE)
        return document_fail(document, map, "expected %s, as lines of \"key: value\"", what);
    if (map_count(map) > MAX_KEYS)
        return document_fail(document, map, "expected at most %d keys", MAX_KEYS);
    for (size_t i = 0; i < map_count(map); i++) {
        const yaml_node_t *node = map_key(document, map, i);
        const char *key = node_text(document, node);
        if (!key)
            return false;
        if (strcmp(key, "<<") == 0)
            return document_fail(document, node,
                                 "expected no \"<<\": to share the parts of rules, use a template");
        if (keys && !words_hold(keys, key))
            return document_fail(document, node, "%s has no key \"%.60s\": expected one of: %s",
                                 what, key, keys);
        if (value_of(document, map, key, i))
            return document_fail(document, node, "expected the key \"%.60s\" only once", key);
    }
    return map;
}

const yaml_node_t *map_find(struct document *document, const yaml_node_t *map, const char *key)
{
    const yaml_node_t *value = value_of(document, map, key, map_count(map));
    return value && !node_is_empty(value) ? value : NULL;
}

const yaml_node_t *map_require(struct document *document, const yaml_node_t *map, const char *key)
{
    const yaml_node_t *value = map_find(document, map, key);
    if (map && !value)
        document_fail(document, map, "expected the key \"%s\", with a value", key);
    return value;
}

size_t list_count(const yaml_node_t *list)
{
    if (!list || list->type != YAML_SEQUENCE_NODE)
        return list != NULL;
    return (size_t)(list->data.sequence.items.top - list->data.sequence.items.start);
}

const yaml_node_t *list_item(struct document *document, const yaml_node_t *list, size_t index)
{
    if (list->type != YAML_SEQUENCE_NODE)
        return list;
    return yaml_document_get_node(&document->yaml, list->data.sequence.items.start[index]);
}

const char *node_text(struct document *document, const yaml_node_t *node)
{
    if (!node)
        return NULL;
    if (node->type == YAML_SCALAR_NODE)
        return (const char *)node->data.scalar.value;
    document_fail(document, node, "expected a single value, but found a %s",
                  node->type == YAML_MAPPING_NODE ? "mapping; put quotes round text with { or :"
                                                  : "list");
    return NULL;
}
