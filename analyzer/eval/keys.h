/* Results in JSON: any object or array that begins a line, whatever else is printed around it. */
#ifndef KSHIM_ANALYZER_EVAL_KEYS_H
#define KSHIM_ANALYZER_EVAL_KEYS_H

#include "analyzer/eval/items.h"

void keys_find(struct items *items, const struct locator *locator, const char *text);

#endif
