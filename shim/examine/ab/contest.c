#include "shim/examine/ab/contest.h"

#include "shim/examine/binding.h"
#include "shim/examine/marking.h"
#include "shim/examine/setup.h"
#include "shim/program/recorder.h"
#include "shim/replay/pause.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

_Static_assert(PLAN_TENSORS <= CHANGES_RANGES, "every tensor has a range");

static const struct undo *undo_of(const struct contest *contest)
{
    return contest->answer.own->undo;
}

void contest_end(struct contest *contest, enum trace_outcome outcome, const char *format, ...)
{
    char reason[2 * ANSWER_FAULT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): misreported when run on several files
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (contest_is_on(contest) || contest->fault) {
        contest->record.outcome = outcome;
        contest->record.reason = recorder_string(reason);
    }
}

/* An error that the stream keeps giving is a fault. Any other was only a call's. */
bool contest_survives(struct contest *contest, CUresult result)
{
    if (!result || contest->fault)
        return contest_is_on(contest);
    contest->fault = result == CUDA_ERROR_LAUNCH_TIMEOUT
                         ? result
                         : pause_await(undo_of(contest)->device, setup.ab.timeout_ns);
    if (contest->fault == CUDA_ERROR_LAUNCH_TIMEOUT)
        contest_end(contest, TRACE_HUNG, "it was still running after %" PRIu64 " ms",
                    setup.ab.timeout_ns / 1000000);
    else if (contest->fault)
        contest_end(contest, TRACE_CRASHED, "it faulted with %s", driver_error(contest->fault));
    else
        contest_end(contest, TRACE_NOT_TRIED, "a launch was refused with %s", driver_error(result));
    return false;
}

static bool contest_heeds(struct contest *contest, const char *reason)
{
    if (reason)
        contest_end(contest, TRACE_NOT_TRIED, "%s", reason);
    return contest_is_on(contest);
}

bool contest_grade(struct contest *contest, const struct grade *grade)
{
    contest->record.checked_runs++;
    contest->record.error = MAX(contest->record.error, grade->error);
    const struct grade *own = &contest->answer.own_grade;
    if (*grade->fault && *own->fault && grade->error <= 2 * own->error)
        contest_end(contest, TRACE_NOT_TRIED,
                    "it fails its check, as the program's own work does: %s", grade->fault);
    else if (*grade->fault)
        contest_end(contest, TRACE_WRONG, "in check %" PRIu64 ", %s", contest->record.checked_runs,
                    grade->fault);
    return contest_is_on(contest);
}

/* Runs the candidate once, from memory as it is, and waits. */
static bool rival_run(struct contest *contest)
{
    const struct device *device = undo_of(contest)->device;
    CUresult result = answer_poison(&contest->answer);
    if (!result)
        result = cu.StreamSynchronize(device->stream);
    uint64_t start = clock_ns();
    if (!result && !(result = launch_submit(&contest->rival, device->stream)))
        result = pause_await(device, setup.ab.timeout_ns);
    contest->ran_ns = clock_ns() - start;
    return contest_survives(contest, result);
}

/* The bytes that the last run changed outside the outputs, and the first input among them. */
static CUresult trespass_find(const struct contest *contest, uint64_t *bytes, const char **input)
{
    const struct answer *answer = &contest->answer;
    const struct plan *plan = answer->plan;
    const struct device *device = undo_of(contest)->device;
    const struct changes *changes = device->mailbox;
    struct changes_args args = {.out = device->scratch[SCRATCH_RERUN].address};
    const char *names[CHANGES_RANGES] = {0};
    bool is_known = true;
    for (const struct answer_output *output = answer->outputs;
         output < answer->outputs + answer->output_count; output++) {
        is_known &= output->end != 0;
        args.ranges[args.range_count].start = output->start;
        args.ranges[args.range_count++].end = output->end;
    }
    for (size_t i = 0; plan && i < plan->tensor_count; i++) {
        const struct plan_tensor *tensor = &plan->tensors[i];
        if (tensor->is_output || tensor->view.lookup.address || tensor_is_shared(plan, tensor))
            continue;
        names[args.range_count] = tensor->name;
        args.ranges[args.range_count].start = tensor->view.address;
        args.ranges[args.range_count++].end = view_end(&tensor->view);
    }
    CUresult result = undo_read_changes(undo_of(contest), &args);
    uint64_t inside = 0;
    *input = NULL;
    for (uint32_t i = 0; !result && i < args.range_count; i++) {
        inside += names[i] ? 0 : changes->ranges[i].bytes;
        *input = !*input && changes->ranges[i].bytes ? names[i] : *input;
    }
    *bytes = is_known && changes->bytes > inside ? changes->bytes - inside : 0;
    return result;
}

static bool own_trespass_find(struct contest *contest, uint64_t *bytes, const char **input)
{
    const struct stretch *own = contest->answer.own;
    CUresult result = inputs_restore(&contest->inputs);
    if (!result &&
        !(result = launches_submit(own->launches, own->count, own->undo->device->stream)))
        result = undo_note(own->undo);
    return contest_survives(contest, result ? result : trespass_find(contest, bytes, input));
}

static bool damage_judge(struct contest *contest)
{
    bool damaged = false;
    if (contest_survives(contest, undo_find_damage(undo_of(contest), &damaged)) && damaged)
        contest_end(contest, TRACE_WRONG, "it wrote to a weight, or to memory that is not its own");
    return contest_is_on(contest);
}

/* One with the same parameters may use whatever workspace the program's own kernel does. */
void contest_rehearse(struct contest *contest)
{
    const struct launch *own = contest->answer.own->launches;
    uint64_t own_bytes = 0, bytes = 0;
    const char *own_input = NULL, *input = NULL;
    struct grade grade;
    if (!contest_heeds(contest, pause_reserve(undo_of(contest)->device, SCRATCH_RERUN,
                                              sizeof(struct changes))) ||
        (!own->call && !own_trespass_find(contest, &own_bytes, &own_input)) ||
        !contest_survives(contest, inputs_restore(&contest->inputs)) || !rival_run(contest) ||
        !contest_survives(contest, undo_note(undo_of(contest))) || !damage_judge(contest) ||
        !contest_heeds(contest, answer_check(&contest->answer, &grade)) ||
        !contest_grade(contest, &grade) ||
        !contest_survives(contest, trespass_find(contest, &bytes, &input)))
        return;
    bool is_like_own = !contest->answer.candidate->has_op;
    if (own_bytes)
        recorder_note("%.200s also changes memory that its rule does not list as an output; "
                      "candidates are not checked there",
                      recorder_text(own->kernel->name));
    if (input && !(own_input && is_like_own))
        contest_end(contest, TRACE_WRONG, "it changed its input %s", input);
    else if (bytes && !(own_bytes && is_like_own))
        contest_end(contest, TRACE_WRONG, "it changed %" PRIu64 " bytes outside its outputs",
                    bytes);
}

/* Null if the candidate has passed, or has ended the contest; else why this proves nothing. */
static const char *recipe_try(struct contest *contest, const struct recipe *recipe, uint64_t seed)
{
    struct grade grade;
    const char *reason = pause_error(inputs_set(&contest->inputs, recipe, seed));
    if (reason || (reason = answer_renew(&contest->answer)))
        return reason;
    if (*contest->answer.own_grade.fault)
        return "the program's own work fails on some of those inputs too";
    if ((reason = pause_error(inputs_set(&contest->inputs, recipe, seed))) || !rival_run(contest) ||
        (reason = answer_check(&contest->answer, &grade)))
        return reason;
    contest->record.checked_runs++;
    if (*grade.fault)
        contest_end(contest, TRACE_WRONG, "on %s inputs, %s", recipe->name, grade.fault);
    return NULL;
}

void contest_recheck(struct contest *contest)
{
    uint32_t passed = 0, voided = 0;
    const char *reason = !contest->answer.plan ? "its kernel has no rule to say what its inputs are"
                         : inputs_have_data(&contest->inputs) ? NULL
                                                              : "it has no input of plain floats";
    if (!damage_judge(contest) || !contest->may_be_faster)
        return;
    bool can_recheck = !reason;
    if (can_recheck && (reason = contest_time_unseen(contest)))
        voided = TRACE_FRESH;
    for (const struct recipe *recipe = recipes;
         can_recheck && recipe->name && contest_is_on(contest); recipe++) {
        const char *refusal = recipe_try(contest, recipe, clock_ns());
        *(refusal || !contest_is_on(contest) ? &voided : &passed) |= recipe->kind;
        reason = reason ? reason : refusal;
    }
    contest->record.rechecks = passed & ~voided;
    contest->record.unrechecked = recorder_string(reason);
}

CUresult contest_clear(struct contest *contest)
{
    bool damaged = false;
    if (contest->fault)
        return CUDA_SUCCESS;
    CUresult result = inputs_restore(&contest->inputs);
    if (!result && contest->record.id)
        result = undo_find_damage(undo_of(contest), &damaged);
    if (damaged) {
        contest->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
        contest_end(contest, TRACE_WRONG, "it overwrote memory that kshim cannot put back");
    }
    return result;
}
