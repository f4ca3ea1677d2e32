/* A YAML file as a tree, and the mistakes in it. This folder also goes into libkshim.so, so nothing
 * here aborts, prints, follows the locale or needs libm. */
#ifndef KSHIM_CONFIG_DOCUMENT_H
#define KSHIM_CONFIG_DOCUMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <yaml.h>

#define DOCUMENT_ERROR_BYTES 1024

/* Reading goes on after a mistake, with null nodes and zero values, so a reader looks at `error`
 * only at its end. Every function takes a null node as a key that was left out. */
struct document {
    const char *path;
    yaml_document_t yaml;
    bool loaded;
    struct block *blocks;
    size_t held_bytes;
    size_t verifying_steps;
    /* The first mistake, as "FILE:LINE: expected ..."; or empty. */
    char error[DOCUMENT_ERROR_BYTES];
};

/* Either way the document must be closed. An empty file has a null root. */
bool document_open(struct document *document, const char *path);
bool document_parse(struct document *document, const char *name, const char *text, size_t size);
void document_close(struct document *document);

/* Zeroed memory that lasts until the document is closed. Running short counts as a mistake. */
void *document_alloc(struct document *document, size_t count, size_t size);

/* Notes a mistake at the node's line, unless there is one already. Returns false. */
bool document_fail(struct document *document, const yaml_node_t *node, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline bool document_is_sound(const struct document *document)
{
    return !document->error[0];
}

static inline size_t node_line(const yaml_node_t *node)
{
    return node->start_mark.line + 1;
}

const yaml_node_t *document_root(struct document *document);

/* Requires a mapping with no key twice and, unless `keys` is null, with only those keys, which are
 * given as words between spaces. `what` completes "expected ...", as in "a rule". */
bool map_check(struct document *document, const yaml_node_t *map, const char *what,
               const char *keys);
/* Null if the key is not there, or has no value. */
const yaml_node_t *map_find(struct document *document, const yaml_node_t *map, const char *key);
const yaml_node_t *map_require(struct document *document, const yaml_node_t *map, const char *key);
size_t map_count(const yaml_node_t *map);
const yaml_node_t *map_key(struct document *document, const yaml_node_t *map, size_t index);
const yaml_node_t *map_value(struct document *document, const yaml_node_t *map, size_t index);

/* Anything but a sequence counts as a list of one. */
size_t list_count(const yaml_node_t *list);
const yaml_node_t *list_item(struct document *document, const yaml_node_t *list, size_t index);

/* Each gives null or `fallback` for a null node. */
const char *node_text(struct document *document, const yaml_node_t *node);
bool node_switch(struct document *document, const yaml_node_t *node, bool fallback);
double node_number(struct document *document, const yaml_node_t *node, double fallback);
uint32_t node_whole(struct document *document, const yaml_node_t *node, uint32_t fallback,
                    uint32_t least, uint32_t most);
/* From 0 to 1: "99%", "99 %" or "0.99". */
double node_share(struct document *document, const yaml_node_t *node, double fallback);
/* The path, taken from the document's folder if it is relative. "~/" is the home folder. */
const char *node_path(struct document *document, const yaml_node_t *node);

/* "FOLDER/rest", from the first `length` bytes of `folder`. Null if memory is short. */
const char *path_join(struct document *document, const char *folder, size_t length,
                      const char *rest);

/* Reads "12", "-.5", "1e-4", "1.0E-04" or "1_000" from the start of the text. Returns where the
 * number ends, or null if there is none. */
const char *number_scan(const char *text, double *value);

#endif
