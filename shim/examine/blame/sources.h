/* Cuts a tape into *sources*: the kernels and library calls that have a reference, and so an error.
 */
#ifndef KSHIM_SHIM_EXAMINE_BLAME_SOURCES_H
#define KSHIM_SHIM_EXAMINE_BLAME_SOURCES_H

#include "shim/examine/product_plan.h"
#include "shim/examine/subject.h"
#include "shim/replay/tape.h"

/* A tensor that a source writes, where an error's path can be seen. */
struct spot {
    struct view view;
    size_t source;
    uint32_t tensor;   /* among the source's spots */
    uint64_t baseline; /* a dense copy of it from an unaltered replay, or 0 */
    bool is_touched;   /* a failing source's error was seen in it */
};

struct source {
    size_t first, end; /* its entries */
    struct subject subject;
    const struct launch *previous; /* as for binding_make */
    bool has_plan;                 /* if not, it has a twin with the same parameters */
    bool is_product;
    bool is_moved;    /* its spots' types are inferred, so they may only be read */
    bool is_computed; /* it writes results of arithmetic, which no program uses as exact numbers */
    bool is_unsaved;  /* it writes to memory that undo does not hold */
    size_t first_spot, spot_count; /* the largest comes first */
    trace_id output_name;          /* of that one */
    struct trace_source record;
};

struct sources {
    struct source *items;
    size_t count;
    struct spot *spots;
    size_t spot_count;
    size_t output;      /* the source that gives the step's output */
    size_t first_sound; /* the host read device data between each earlier source and the output */
};

/* Room for all that the tape could have. */
bool sources_reserve(struct sources *sources, const struct tape *tape);
void sources_free(struct sources *sources);

/* Takes the work that begins at entry `first`, with memory as that finds it, and returns where it
 * ends. `is_source` says whether it was added. */
size_t sources_take(struct sources *sources, const struct tape *tape, size_t first,
                    struct plan *plan, bool *is_source);

/* After the last. */
const char *sources_choose_output(struct sources *sources, const struct tape *tape);

const char *source_plan(struct plan *plan, struct factors *factors, const struct device *device,
                        const struct source *source);

static inline const struct spot *sources_output(const struct sources *sources)
{
    return &sources->spots[sources->items[sources->output].first_spot];
}

#endif
