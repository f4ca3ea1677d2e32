/* Results in JSON: any object or array that begins a line, whatever else is printed around it. */
#ifndef KSHIM_ANALYZER_EVAL_KEYS_H
#define KSHIM_ANALYZER_EVAL_KEYS_H

#include "analyzer/eval/items.h"

/* As items_find. */
bool keys_find(struct items *items, const struct locator *locator, const char *text,
               const char *origin);

/* Of the word for NaN or Inf that the text begins with, or 0. */
size_t nonfinite_length(const char *text);

#endif
