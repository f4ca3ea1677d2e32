#include "shim/examine/ab/trials.h"

#include "shim/examine/ab/contest.h"
#include "shim/examine/ab/shapes.h"
#include "shim/examine/binding.h"
#include "shim/examine/setup.h"
#include "shim/examine/twin.h"
#include "shim/examine/twin_code.h"
#include "shim/examine/unit.h"
#include "shim/program/config.h"
#include "shim/program/recorder.h"
#include "shim/program/steps.h"
#include "shim/replay/pause.h"
#include "shim/timing/activity.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#define USUAL_BYTES ((uint64_t)1 << 30)

/* The program's work, on which each candidate is tried in turn. */
struct arena {
    const struct stretch *own;
    struct shape *shape;
    struct plan plan;
    struct factors factors;
    const char *unplanned; /* why there is no plan */
    struct contest contest;
};

static PROCESS_STATE uint32_t last_trial;

static void trial_record(const struct contest *contest)
{
    recorder_add(&(struct trace_record){.tag = TRACE_TRIAL, .trial = contest->record});
}

/* It ends the contest if the candidate cannot be launched on this shape, now or later. */
static const char *rival_make(struct arena *arena, const struct reference *candidate)
{
    struct contest *contest = &arena->contest;
    struct subject subject = unit_subject(arena->own->launches);
    struct twin_use twin;
    const char *reason = candidate->has_op ? arena->unplanned : NULL;
    if (arena->unplanned && !candidate->has_op && candidate->output == ELEMENT_TYPE_COUNT)
        reason = "its kernel has no rule, so the candidate needs `output`";
    if (!reason)
        reason = twin_bind(&twin, candidate, &subject, &arena->plan, &arena->factors);
    if (!reason && !twin.reference)
        contest_end(contest, TRACE_NOT_MEANT, "its `when` does not hold");
    else if (!reason)
        reason = twin_launch_make(&contest->rival, &twin, arena->own->undo->device);
    if (reason && reason != TWIN_CODE_PENDING)
        contest_end(contest, TRACE_NOT_TRIED, "%s", reason);
    return contest_is_on(contest) ? reason : NULL;
}

static const char *answer_prepare(struct arena *arena, const struct reference *candidate)
{
    const struct stretch *own = arena->own;
    struct answer *answer = &arena->contest.answer;
    answer->own = own;
    answer->candidate = candidate;
    answer->plan = arena->unplanned ? NULL : &arena->plan;
    CUresult result = launches_submit(own->launches, own->count, own->undo->device->stream);
    const char *reason = pause_error(result ? result : undo_note(own->undo));
    return reason ? reason : answer_find(answer);
}

/* The times of the run so far are taken in first: after a fault, CUPTI may not give them. */
static void contest_hold(struct contest *contest)
{
    const struct answer *answer = &contest->answer;
    contest->record.id = ++last_trial;
    contest->record.poisoned = answer_is_poisoned(answer);
    contest->record.by_op = answer->plan;
    contest->record.own_error = answer->own_grade.error;
    trial_record(contest);
    activity_deliver();
    contest_rehearse(contest);
    if (contest_is_on(contest))
        contest_time(contest);
    if (contest_is_on(contest))
        contest_recheck(contest);
    if (contest_is_on(contest))
        contest->record.outcome = TRACE_TIMED;
}

/* Memory must be as it was before the work, and is left so. A reason is one that holds for every
 * candidate, and perhaps not at the shape's next occurrence. */
static const char *candidate_try(struct arena *arena, const struct reference *candidate)
{
    const struct stretch *own = arena->own;
    struct contest *contest = &arena->contest;
    contest->may_be_faster = false;
    contest->share = 0;
    contest->record = (struct trace_trial){.candidate = (uint32_t)arena->shape->next,
                                           .shape = arena->shape->id,
                                           .step = steps_current()->index,
                                           .first_launch = own->launches->id,
                                           .last_launch = own->launches[own->count - 1].id};
    const char *reason = rival_make(arena, candidate);
    if (!reason && contest_is_on(contest) && !(reason = answer_prepare(arena, candidate)))
        contest_hold(contest);
    if (reason == ANSWER_TOO_EASY && candidate->has_tolerance) {
        contest_end(contest, TRACE_NOT_TRIED, "%s", reason);
        reason = NULL;
    }
    launch_free(&contest->rival);
    CUresult restored = contest_clear(contest);
    if (!reason) {
        trial_record(contest);
        arena->shape->next++;
    }
    return reason ? reason : pause_error(restored);
}

/* The program is likely to abort on the error, so the trace is finished first. After a hang it may
 * instead wait for ever, in a call that kshim does not wrap. */
static void program_give_up(const struct contest *contest)
{
    uint32_t outcome = contest->record.outcome;
    recorder_note("the candidate %s %s, so the program cannot go on using the GPU; the verdicts so "
                  "far are in the trace",
                  setup.candidates.items[contest->record.candidate].name,
                  outcome == TRACE_HUNG      ? "hangs"
                  : outcome == TRACE_CRASHED ? "crashed"
                                             : "overwrote memory that kshim cannot put back");
    pause_give_up(contest->fault);
    steps_finish();
    activity_flush(false);
    recorder_close();
    if (outcome != TRACE_HUNG)
        return;
    say("the process will be killed in %" PRIu64 " s unless it has exited, to free the GPU",
        setup.ab.timeout_ns / 1000000000);
    process_kill_after(setup.ab.timeout_ns);
}

/* A candidate is begun only with an eighth of the pause left. The rest wait for the next one. */
static const char *candidates_try(struct arena *arena)
{
    const struct stretch *own = arena->own;
    struct contest *contest = &arena->contest;
    arena->unplanned = unit_plan(&arena->plan, &arena->factors, own->undo->device, own->launches);
    arena->unplanned = recorder_text(recorder_string(arena->unplanned));
    const char *reason = pause_error(undo_rewind(own->undo));
    if (!reason)
        reason = inputs_keep(&contest->inputs, own->undo, arena->unplanned ? NULL : &arena->plan);
    for (const struct reference *candidate;
         !reason && !contest->fault && (candidate = shape_candidate(arena->shape));) {
        if (clock_ns() + config.max_pause_ns / 8 > own->deadline_ns)
            return PAUSE_TOO_LONG;
        if (!(reason = candidate_try(arena, candidate)))
            arena->shape->refusals = 0;
    }
    return contest->fault ? "an earlier candidate ended the run" : reason;
}

void trials_reserve(struct device *device)
{
    for (enum scratch_use use = SCRATCH_ANSWER; use <= SCRATCH_INPUTS; use++)
        if (!device->scratch[use].bytes)
            pause_reserve(device, use,
                          MIN(USUAL_BYTES, device_room(device, use, config.max_memory) / 8));
}

static size_t trials_length(const struct launch_list *all, size_t first)
{
    return shape_if_due(all->items[first].shape) ? unit_length(all, first) : 0;
}

static void trials_skip(const struct stretch *stretch, const char *reason)
{
    struct shape *shape = shape_if_due(stretch->launches->shape);
    if (shape && reason)
        shape_refuse(shape, reason);
}

static CUresult trials_hold(const struct stretch *stretch)
{
    if (!unit_is_whole(stretch->launches, stretch->count)) {
        trials_skip(stretch, "its call's launches could not be replayed together");
        return CUDA_SUCCESS;
    }
    struct arena *arena = calloc(1, sizeof *arena);
    if (arena) {
        arena->own = stretch;
        arena->shape = shape_if_due(stretch->launches->shape);
    }
    trials_skip(stretch, arena ? candidates_try(arena) : PAUSE_TOO_LARGE);
    CUresult fault = arena ? arena->contest.fault : CUDA_SUCCESS;
    if (fault)
        program_give_up(&arena->contest);
    free(arena);
    return fault;
}

const struct stretch_job trials = {trials_length, trials_hold, trials_skip};
