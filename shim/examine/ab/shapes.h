/* Sorts the work that some candidate is for into shapes, and keeps track of which are still to be
 * tried. */
#ifndef KSHIM_SHIM_EXAMINE_AB_SHAPES_H
#define KSHIM_SHIM_EXAMINE_AB_SHAPES_H

#include "shim/examine/subject.h"

struct shape {
    uint64_t key;
    uint32_t id;
    uint64_t entries; /* a bit for each entry of the list of candidates that is for it */
    size_t next;      /* the first candidate that has not been tried on it */
    uint64_t occurrences, retry_at;
    unsigned refusals;
};

/* Counts an occurrence, and gives its shape's id; 0 if no candidate is for it. */
uint32_t shapes_see(const struct subject *subject);

/* The shape, if a candidate is to be tried on it now. Takes 0 too. */
struct shape *shape_if_due(uint32_t id);

/* The candidate at `next`, after moving that on to one that is for the shape; or null. */
const struct reference *shape_candidate(struct shape *shape);

/* Records that the candidates from `next` on were not tried. They will be again, a few times. */
void shape_refuse(struct shape *shape, const char *reason);

#endif
