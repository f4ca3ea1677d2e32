/* What the file's what-ifs did in the trial, as its traces tell. */
#ifndef KSHIM_ANALYZER_EVAL_EFFECTS_H
#define KSHIM_ANALYZER_EVAL_EFFECTS_H

#include "analyzer/index.h"

#include <stdbool.h>

/* Added up over the processes. */
struct effect {
    size_t line;
    const char *text, *reason; /* null if no trace has them */
    uint64_t applied, refused;
};

/* Starts out zeroed. */
struct effects {
    VECTOR(struct effect) all;
    struct index strings;
};

/* Fails, and says why, if a what-if touched no launch. `lines` has the line of each. */
bool effects_read(struct effects *effects, const number_list *lines, const string_list *traces,
                  const char *config);
void effects_free(struct effects *effects);

#endif
