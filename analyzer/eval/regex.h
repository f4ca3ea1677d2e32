/* Perl-style regular expressions, over valid UTF-8. ^ and $ match at each line. */
#ifndef KSHIM_ANALYZER_EVAL_REGEX_H
#define KSHIM_ANALYZER_EVAL_REGEX_H

#include "config/document.h"

struct regex;

struct match {
    const char *value, *id; /* null if the pattern has no such group */
    size_t value_size, id_size;
    bool open_ended; /* nothing that follows the value was matched */
};

/* Null for a null node, and after noting a mistake. */
struct regex *regex_read(struct document *document, const yaml_node_t *node);
void regex_free(struct regex *regex);

/* Whether it has a group named `id`. */
bool regex_has_id(const struct regex *regex);

enum search_result {
    SEARCH_FOUND,
    SEARCH_ENDED,
    SEARCH_FAILED, /* it has said why */
};

/* Searches from `*offset`, and moves that on. The value is the group named `value`, or else the
 * first that is not `id`, or else the whole match. */
enum search_result regex_next(struct regex *regex, const char *text, size_t size, size_t *offset,
                              struct match *match);

#endif
