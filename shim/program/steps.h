/* Cuts the program's work into steps as it is launched. A step begins where the program repeats
 * itself: a weight comes round again or, with no weights, a loop does.
 *
 * Each thread that uses weights has steps of its own. The others' work goes into the step that
 * began last. "Current" is as the calling thread sees it. */
#ifndef KSHIM_SHIM_PROGRAM_STEPS_H
#define KSHIM_SHIM_PROGRAM_STEPS_H

#include "shim/program/loops.h"
#include "shim/program/names.h"

/* The steps of one kind and variant. */
struct step_group {
    uint64_t key;
    uint64_t ended;

    /* For whoever chooses steps. */
    unsigned examined, blamed, blame_failures;
    size_t blame_resumes_at;
};

/* Until it ends, a step's kind is a guess. */
const struct trace_step *steps_current(void);

/* The current step's group; null when memory is short. */
struct step_group *steps_group(void);

/* Whether the current step, of no kind so far, may turn out to be the first prefill. */
bool steps_may_prove_prefill(void);

bool steps_weight_returns(const struct sighting *sighting);
bool steps_loop_returns(const struct cue *cue);

/* Begins a step that opens with `cue`, and ends the one that it takes the place of. */
void steps_begin(const struct cue *cue);
void steps_finish(void);

void steps_see(const struct cue *cue);
struct naming steps_see_weights(const struct sighting *sighting);

/* Whether it is one of the last two layers that the current step has used. */
bool steps_just_used(const struct tensor *tensor);

/* A kernel or graph runs for the first time. Warm-up lasts until a step has none that does. */
void steps_see_new_code(void);

void steps_see_wait(void);

/* A pause holds up every thread's step. */
void steps_mark_examined(void);

#endif
