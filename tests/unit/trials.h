/* Scripts t.kst, or another trace, as a run with candidates would write it. */
#ifndef KSHIM_TESTS_UNIT_TRIALS_H
#define KSHIM_TESTS_UNIT_TRIALS_H

#include "tests/unit/script.h"

#define TRIALS_TICK_NS 32
#define TRIALS_PAIRS 16
#define RECHECKED (TRACE_FRESH | TRACE_SCALED | TRACE_EXTREME)

/* By default it is on the shape's first kernel, is timed, and passed all its rechecks. */
#define TRIAL(...) trials_trial(&(struct scripted_trial){__VA_ARGS__})

struct scripted_trial {
    uint32_t candidate, shape;
    uint64_t hot[2], cold[2]; /* the program's time and the candidate's; no pairs if both are 0 */
    uint32_t outcome;
    const char *reason;
    uint64_t spread_ns; /* the candidate's times step up by this, from the one given */
    uint32_t lacks;     /* enum trace_recheck */
    bool unfinished;
    uint64_t launch;  /* the first of the occurrence */
    uint64_t kernels; /* of the occurrence, if more than one */
};

/* Ends step 0. */
void trials_begin(const char *path, const char *card);
void trials_candidate(uint32_t index, const char *name);
void trials_shape(uint32_t id, const char *function, const char *sizes);
/* It starts when the last ended. Returns its id. */
uint64_t trials_kernel(uint32_t shape, uint64_t ns, uint64_t call, uint32_t graph);
void trials_rest(uint64_t ns);
void trials_trial(const struct scripted_trial *trial);

/* An examined step with one kernel of shape 1; then three warm steps in which it takes `run_ns`. */
void trials_one_shape(uint64_t run_ns);

/* `kshim ab ARGUMENTS`, which must exit with `status`. The text must fit the columns, and comes
 * back with each run of spaces and line ends as one space. */
json_t *ab_json(const char *arguments, int status);
const char *ab_text(const char *arguments, int status);

#endif
