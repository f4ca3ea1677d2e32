#include "shim/program/groups.h"

#include "shim/program/kinds.h"
#include "shim/program/table.h"
#include "traces/settings.h"

#define GUESSES 1024

struct shape_run {
    uint64_t key;
    bool settled; /* one of its steps ran no new code */
};

struct guess {
    uint64_t opening, shape;
    enum trace_step_kind kind;
};

static PROCESS_STATE struct {
    struct table all, shapes_run;
    struct guess guesses[GUESSES];
    trace_id rows_kernel; /* an opening kernel that runs one block for each token */
} groups;

static uint64_t group_key(const struct trace_step *step)
{
    return (uint64_t)step->variant << 32 | step->kind;
}

static uint64_t shape_key(const struct trace_step *step)
{
    return key_join(group_key(step), step_shape_class(step));
}

struct step_group *groups_get(const struct trace_step *step)
{
    return table_get(&groups.all, group_key(step), sizeof(struct step_group));
}

static void kind_set(struct trace_step *step, const struct cue *opening, enum trace_step_kind kind,
                     uint64_t shape)
{
    step->kind = kind;
    step->shape = shape;
    step->variant = kind == TRACE_OTHER ? opening->name : 0;
    step->warm = table_find(&groups.shapes_run, shape_key(step));
}

/* A program with its own product kernels gives no count of tokens. If its first kernel runs on
 * many blocks and then on one, the blocks stand in for them. */
void groups_see_opening(const struct cue *opening, const struct cue *before)
{
    if (opening->has_weights && before->has_weights && opening->name == before->name &&
        opening->blocks == 1 && before->blocks > 1)
        groups.rows_kernel = opening->name;
}

static void kind_set_by_grid(struct trace_step *step, const struct cue *opening,
                             const struct precedent *precedent)
{
    uint64_t blocks = opening->blocks;
    bool counts_rows = opening->has_weights && blocks && opening->name == groups.rows_kernel;
    kind_set(step, opening, counts_rows ? kind_foresee(blocks, &precedent->step) : TRACE_OTHER,
             blocks);
}

void groups_guess(struct trace_step *step, const struct cue *opening,
                  const struct precedent *precedent)
{
    const struct guess *guess = &groups.guesses[opening->shape % GUESSES];
    if (guess->opening == opening->shape && guess->kind)
        kind_set(step, opening, guess->kind, guess->shape);
    else
        kind_set_by_grid(step, opening, precedent);
}

/* A decoder's prompt is no fraction of what its encoder took. */
void groups_foresee(struct trace_step *step, const struct cue *opening,
                    const struct precedent *precedent, const struct tensor *first_weight)
{
    bool after_encoder =
        !precedent->had_head && precedent->first_weight && precedent->first_weight != first_weight;
    const struct trace_step *previous = after_encoder ? &(struct trace_step){0} : &precedent->step;
    if (step->tokens)
        kind_set(step, opening, kind_foresee(step->tokens, previous), step->tokens);
    else
        kind_set_by_grid(step, opening, precedent);
}

void groups_settle(struct trace_step *step, const struct cue *opening,
                   const struct precedent *precedent, const struct pass *pass)
{
    if (step->tokens)
        kind_set(step, opening, pass ? kind_settle(pass, step->kind) : step->kind, step->tokens);
    else if (step->index)
        kind_set_by_grid(step, opening, precedent);
    groups.guesses[opening->shape % GUESSES] =
        (struct guess){opening->shape, step->shape, step->kind};
}

void groups_add(struct trace_step *step, bool has_new_code)
{
    struct shape_run *run = table_get(&groups.shapes_run, shape_key(step), sizeof *run);
    if (run) {
        run->settled |= !has_new_code;
        step->warm &= run->settled;
    }
    struct step_group *group = groups_get(step);
    if (group)
        group->ended++;
}

bool groups_may_prove_prefill(const struct trace_step *step, const struct cue *opening)
{
    const struct step_group *prefills =
        table_find(&groups.all, group_key(&(struct trace_step){.kind = TRACE_PREFILL}));
    return step->kind == TRACE_OTHER && opening->has_weights && opening->blocks > 1 &&
           !groups.rows_kernel && !(prefills && prefills->ended);
}
