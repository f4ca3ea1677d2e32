/* Gives each step its kind and shape, and keeps what is known of the steps that share them. */
#ifndef KSHIM_SHIM_PROGRAM_GROUPS_H
#define KSHIM_SHIM_PROGRAM_GROUPS_H

#include "shim/program/loops.h"
#include "shim/program/pass.h"

/* The steps of one kind and variant. */
struct step_group {
    uint64_t key;
    uint64_t ended;

    /* For whoever chooses steps. */
    unsigned examined, blamed, blame_failures;
    size_t blame_resumes_at;
};

/* The step before, in the same thread. */
struct precedent {
    struct trace_step step;
    const struct tensor *first_weight;
    bool had_head;
};

/* Null when memory is short. */
struct step_group *groups_get(const struct trace_step *step);

/* One step opens with `opening`, and the last with `before`. */
void groups_see_opening(const struct cue *opening, const struct cue *before);

/* As the last step that opened in the same shape turned out to be. */
void groups_guess(struct trace_step *step, const struct cue *opening,
                  const struct precedent *precedent);

/* By its tokens, if it has any so far, and else by the grid that it opened on. */
void groups_foresee(struct trace_step *step, const struct cue *opening,
                    const struct precedent *precedent, const struct tensor *first_weight);

/* When it has been followed to its end. `pass` is null if part of that was missed. */
void groups_settle(struct trace_step *step, const struct cue *opening,
                   const struct precedent *precedent, const struct pass *pass);

/* Counts a step that has ended, and settles whether it was warm. */
void groups_add(struct trace_step *step, bool has_new_code);

/* Whether a step of no kind so far may turn out to be the first prefill. */
bool groups_may_prove_prefill(const struct trace_step *step, const struct cue *opening);

#endif
