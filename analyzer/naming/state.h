/* What naming keeps from one stretch of a recording to the next. */
#ifndef KSHIM_ANALYZER_NAMING_STATE_H
#define KSHIM_ANALYZER_NAMING_STATE_H

#include "analyzer/index.h"

/* Starts out zeroed. */
struct naming {
    struct index passage_index; /* by a step's sites */
    VECTOR(uint32_t *) answers; /* what they became */
    size_t remembered;

    struct index lender_index;
    VECTOR(position_list) lenders; /* of stacks */
};

/* Empties the first three. */
void naming_forget(struct naming *naming);
void naming_free(struct naming *naming);

#endif
