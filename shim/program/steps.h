/* Cuts the program's work into steps as it is launched. A step begins where the program repeats
 * itself: a weight comes round again or, with no weights, a loop does. */
#ifndef KSHIM_SHIM_PROGRAM_STEPS_H
#define KSHIM_SHIM_PROGRAM_STEPS_H

#include "shim/program/names.h"

/* What a kernel launch, library call or graph launch looks like. */
struct cue {
    uint64_t site;      /* the same for the same code on any data */
    uint64_t signature; /* the same only on the same memory */
    uint64_t shape;     /* the same for the same code on the same grid */
    trace_id name;
    bool has_weights;
};

/* The steps of one kind and variant. */
struct step_group {
    uint64_t key;
    uint64_t ended;
    unsigned examined; /* for whoever chooses steps */
};

/* Until its first product with a weight, a step's kind is a guess from how it opened. */
const struct trace_step *steps_current(void);

/* The current step's group; null when memory is short. */
struct step_group *steps_group(void);

bool steps_weight_returns(const struct sighting *sighting);
bool steps_loop_returns(const struct cue *cue);

/* Ends the current step and begins one that opens with `cue`. */
void steps_begin(const struct cue *cue);
void steps_finish(void);

void steps_see(const struct cue *cue);

/* Returns the layer that the work belongs to, or 0. */
trace_id steps_see_weights(const struct sighting *sighting);

/* Whether it is one of the last two layers that the current step has used. */
bool steps_just_used(const struct tensor *tensor);

void steps_see_wait(void);
void steps_mark_examined(void);

#endif
