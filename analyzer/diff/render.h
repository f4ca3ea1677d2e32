/* The parts of the text. */
#ifndef KSHIM_ANALYZER_DIFF_RENDER_H
#define KSHIM_ANALYZER_DIFF_RENDER_H

#include "analyzer/diff/bundles.h"

/* A list of findings shows its first few, and counts the rest. */
bool has_room(size_t *lines);
void rest_print(size_t lines);

void changes_print(const struct diff *diff);
void tables_print(const struct diff *diff);

#endif
