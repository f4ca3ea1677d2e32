/* Cuts the program's work into steps as it is launched. A step begins where the program repeats
 * itself: a weight comes round again or, with no weights, a loop does.
 *
 * Each thread that uses weights has steps of its own. The others' work goes into the step that
 * began last. "Current" is as the calling thread sees it. */
#ifndef KSHIM_SHIM_PROGRAM_STEPS_H
#define KSHIM_SHIM_PROGRAM_STEPS_H

#include "shim/program/counters.h"
#include "shim/program/groups.h"
#include "shim/program/sampling.h"

/* Until it ends, a step's kind is a guess. */
const struct trace_step *steps_current(void);

/* The current step's group; null when memory is short. */
struct step_group *steps_group(void);

/* Whether the current step, of no kind so far, may turn out to be the first prefill. */
bool steps_may_prove_prefill(void);

bool steps_weight_returns(const struct sighting *sighting);

/* Whether weights have just shown where the step is, so that a cue needs no signature. */
bool steps_follow_weights(void);
bool steps_loop_returns(const struct cue *cue);

/* Begins a step that opens with `cue`, and ends the one that it takes the place of. `opener` may
 * be null. */
void steps_begin(const struct cue *cue, struct opener *opener);
void steps_finish(void);

/* How the current step is being followed. */
struct following {
    struct opener *opener;
    enum step_purpose purpose;
    bool is_partial; /* some of it was only counted, so its pass and its loop have gaps */
    bool is_away;    /* a thread's counter has it, and will record it */
};

const struct following *steps_following(void);
void steps_set_detail(enum trace_step_detail detail, enum step_purpose purpose);

/* Launches have gone by unseen, and any number of steps may have. */
void steps_lose_track(void);

/* Between the current step and the calling thread's counter. The first fails if another thread
 * began the step. */
bool steps_hand_over(struct counted_step *counted);
void steps_take_back(const struct counted_step *counted);

/* Records one that ended in a counter. */
void steps_add_counted(const struct counted_step *counted, uint32_t thread);

void steps_see_launches(uint64_t count);

/* The thread has waited for the GPU. If another ends its step, the rest has lasted until then. */
void steps_begin_rest(void);
void steps_see_rest(uint64_t ns);

void steps_see(const struct cue *cue);
struct naming steps_see_weights(const struct sighting *sighting);

/* Whether the rows of a product that has just been seen bear on the step's kind. */
bool steps_counted_rows(const struct sighting *sighting);

/* Whether it is one of the last two layers that the current step has used. */
bool steps_just_used(const struct tensor *tensor);

/* A kernel or graph runs for the first time. Warm-up lasts until a step has none that does. */
void steps_see_new_code(void);

void steps_see_wait(void);
bool steps_has_waited(void); /* since the last cue */

/* A pause holds up every thread's step. */
void steps_mark_examined(void);

#endif
