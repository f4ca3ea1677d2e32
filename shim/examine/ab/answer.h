/* What a unit of work should leave in memory, and whether a run has: the op's fp64 reference or,
 * with no op, what the program's own kernel left. The program must be paused. */
#ifndef KSHIM_SHIM_EXAMINE_AB_ANSWER_H
#define KSHIM_SHIM_EXAMINE_AB_ANSWER_H

#include "config/plan.h"
#include "config/references.h"
#include "kernels/compare.h"
#include "shim/replay/series.h"
#include "shim/replay/window.h"

#define ANSWER_SLOTS ROUND_RUNS
#define ANSWER_FAULT_BYTES 200

extern const char ANSWER_TOO_EASY[];

/* One run against the answer. */
struct grade {
    double error;                   /* relative L2, of its worst output */
    bool is_blank;                  /* the answer is all zeros */
    char fault[ANSWER_FAULT_BYTES]; /* empty if it passes */
};

struct answer {
    /* Given. */
    const struct stretch *own;
    const struct reference *candidate;
    const struct plan *plan; /* null if there is no op */

    struct answer_output {
        char name[32];
        struct compare_args compare;
        uint64_t start, end; /* of the memory that is the output's to write; 0 if not known */
        bool is_poisoned;
    } outputs[CHANGES_RANGES];
    size_t output_count;
    struct grade own_grade;

    /* Its own. */
    struct plan placed; /* in scratch memory */
    uint64_t slot_bytes;
};

/* Works it out for the real inputs, and finds which outputs may be poisoned. The program's work
 * must just have run and been noted. Saved memory is left in any state. */
const char *answer_find(struct answer *answer);

/* With an op: works it out again for the inputs as they now are, and runs the program's work. */
const char *answer_renew(struct answer *answer);

bool answer_is_poisoned(const struct answer *answer);

/* These two only queue work. */
CUresult answer_poison(const struct answer *answer);
CUresult answer_queue_check(const struct answer *answer, size_t slot);

/* Waits for the GPU. */
const char *answer_read_check(const struct answer *answer, size_t slot, struct grade *grade);

/* Both, for memory as it is. */
const char *answer_check(const struct answer *answer, struct grade *grade);

#endif
