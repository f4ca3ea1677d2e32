#include "shim/examine/ab/answer.h"

#include "shim/examine/binding.h"
#include "shim/examine/marking.h"
#include "shim/examine/reference.h"
#include "shim/examine/written.h"
#include "shim/replay/pause.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#define ALIGNMENT 256

const char ANSWER_TOO_EASY[] = "a kernel that did nothing would pass its check";

static struct device *device_of(const struct answer *answer)
{
    return answer->own->undo->device;
}

static bool has_own_tolerance(const struct answer *answer)
{
    return !answer->plan || answer->candidate->has_tolerance;
}

static uint64_t output_check_bytes(const struct answer_output *output)
{
    return compare_blocks(shape_count(output->compare.output.shape)) * sizeof(struct comparison);
}

/* Scratch memory holds the slots, and then `bytes` more, whose address this gives. */
static const char *scratch_reserve(struct answer *answer, uint64_t bytes, uint64_t *address)
{
    struct device *device = device_of(answer);
    answer->slot_bytes = 0;
    for (size_t i = 0; i < answer->output_count; i++) {
        answer->outputs[i].compare.results = answer->slot_bytes;
        answer->slot_bytes += roundup(output_check_bytes(&answer->outputs[i]), ALIGNMENT);
    }
    const char *reason =
        pause_reserve(device, SCRATCH_ANSWER, ANSWER_SLOTS * answer->slot_bytes + bytes);
    *address = device->scratch[SCRATCH_ANSWER].address + ANSWER_SLOTS * answer->slot_bytes;
    return reason;
}

static struct compare_args slot_args(const struct answer *answer, size_t output, size_t slot)
{
    struct compare_args args = answer->outputs[output].compare;
    args.results += device_of(answer)->scratch[SCRATCH_ANSWER].address + slot * answer->slot_bytes;
    return args;
}

CUresult answer_queue_check(const struct answer *answer, size_t slot)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < answer->output_count; i++) {
        struct compare_args args = slot_args(answer, i, slot);
        result = reference_queue_comparison(device_of(answer), &args);
    }
    return result;
}

static void fault_describe(char *fault, const char *output, const struct trace_check *check,
                           uint64_t worst, double error)
{
    uint64_t wrong = check->nonfinite_wrong ? check->nonfinite_wrong : check->beyond_bound;
    if (wrong)
        snprintf(fault, ANSWER_FAULT_BYTES,
                 "%" PRIu64 " of %" PRIu64 " elements of %s are %s, from element %" PRIu64 " on",
                 wrong, check->compared + check->nonfinite_wrong, output,
                 check->nonfinite_wrong ? "wrongly finite or not finite" : "wrong or unwritten",
                 worst);
    else
        snprintf(fault, ANSWER_FAULT_BYTES, "%s is off by %" PRIu64 " times what is allowed",
                 output, (uint64_t)MIN(error, 1e18) + 1);
}

const char *answer_read_check(const struct answer *answer, size_t slot, struct grade *grade)
{
    *grade = (struct grade){.is_blank = true};
    for (size_t i = 0; i < answer->output_count; i++) {
        struct compare_args args = slot_args(answer, i, slot);
        struct trace_check check = {.op = 1};
        uint64_t worst = 0;
        const char *reason = reference_read_comparison(device_of(answer), &args, &check, &worst);
        if (reason)
            return reason;
        double tolerance = answer->candidate->tolerance;
        if (has_own_tolerance(answer))
            check.tolerance_squares = tolerance * tolerance * check.reference_squares;
        if (check.error_squares > 0)
            grade->error =
                MAX(grade->error, __builtin_sqrt(check.error_squares / check.reference_squares));
        grade->is_blank &= check.reference_squares == 0;
        if (check_fails(&check) && !*grade->fault)
            fault_describe(grade->fault, answer->outputs[i].name, &check, worst,
                           __builtin_sqrt(check.error_squares / check.tolerance_squares));
    }
    return NULL;
}

const char *answer_check(const struct answer *answer, struct grade *grade)
{
    const char *reason = pause_error(answer_queue_check(answer, 0));
    return reason ? reason : answer_read_check(answer, 0, grade);
}

CUresult answer_poison(const struct answer *answer)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < answer->output_count; i++)
        if (answer->outputs[i].is_poisoned)
            result = device_mark(
                device_of(answer), OWN_MARKS_FILL,
                &(struct marks_args){answer->outputs[i].compare.output, .mark = MARKING_HUGE_MARK});
    return result;
}

bool answer_is_poisoned(const struct answer *answer)
{
    bool all = true;
    for (size_t i = 0; i < answer->output_count; i++)
        all &= answer->outputs[i].is_poisoned;
    return all;
}

static CUresult own_run(const struct answer *answer)
{
    CUresult result = answer_poison(answer);
    return result ? result
                  : launches_submit(answer->own->launches, answer->own->count,
                                    device_of(answer)->stream);
}

/* With the program's own result in memory. */
static const char *own_grade(struct answer *answer)
{
    const char *reason = NULL;
    for (size_t i = 0; !reason && has_own_tolerance(answer) && i < answer->output_count; i++) {
        struct compare_args args = slot_args(answer, i, 0);
        reason = written_allow(device_of(answer), &args, answer->candidate->tolerance);
        answer->outputs[i].compare.floor = args.floor;
        answer->outputs[i].compare.share = args.share;
    }
    return reason ? reason : answer_check(answer, &answer->own_grade);
}

const char *answer_renew(struct answer *answer)
{
    uint64_t scratch;
    struct plan *plan = &answer->placed;
    *plan = *answer->plan;
    const char *reason = scratch_reserve(answer, plan->scratch_bytes, &scratch);
    if (reason ||
        (reason =
             reference_queue_whole(device_of(answer), plan, scratch, answer->own->deadline_ns)) ||
        (reason = pause_error(own_run(answer))))
        return reason;
    for (size_t i = 0; i < answer->output_count; i++)
        answer->outputs[i].compare.reference = plan->stages[plan->outputs[i].stage].result;
    return own_grade(answer);
}

static const char *op_answer_find(struct answer *answer)
{
    const struct plan *plan = answer->plan;
    for (; answer->output_count < plan->output_count; answer->output_count++) {
        struct answer_output *output = &answer->outputs[answer->output_count];
        const struct plan_tensor *tensor =
            &plan->tensors[plan->outputs[answer->output_count].tensor];
        *output = (struct answer_output){.compare.output = tensor->view};
        output->start = tensor->view.lookup.address ? 0 : tensor->view.address;
        output->end = tensor->view.lookup.address ? 0 : view_end(&tensor->view);
        snprintf(output->name, sizeof output->name, "%s", tensor->name);
    }
    const char *reason = pause_error(undo_rewind(answer->own->undo));
    return reason ? reason : answer_renew(answer);
}

/* The elements that the program's own run changes, from the state that the poison leaves. A
 * copy of that state follows each reference. */
static const char *own_output_adopt(struct answer *answer)
{
    struct device *device = device_of(answer);
    struct op_args adoptions[CHANGES_RANGES];
    CUresult result = undo_rewind(answer->own->undo);
    if (!result)
        result = answer_poison(answer);
    for (size_t i = 0; !result && i < answer->output_count; i++) {
        const struct compare_args *compare = &answer->outputs[i].compare;
        struct view before = compare->output;
        before.address =
            compare->reference + (uint64_t)shape_count(before.shape) * sizeof(struct expected);
        adoptions[i] = (struct op_args){.result = compare->reference};
        adoptions[i].inputs[ADOPT_VALUES] = adoptions[i].inputs[ADOPT_RIVAL] = compare->output;
        adoptions[i].inputs[ADOPT_BEFORE] = before;
        result = device_mark(device, OWN_MARKS_PACK,
                             &(struct marks_args){compare->output, .out = before.address});
    }
    const char *reason = pause_error(result ? result : own_run(answer));
    for (size_t i = 0; !reason && i < answer->output_count; i++)
        reason = reference_adopt(device, &adoptions[i]);
    return reason ? reason : own_grade(answer);
}

static const char *own_answer_find(struct answer *answer)
{
    const struct launch *launch = answer->own->launches;
    struct written written;
    uint64_t bytes = 0, scratch;
    const char *reason = written_begin(&written, answer->own->undo, launch, SCRATCH_ANSWER);
    if (reason || (reason = written_end(&written, answer->candidate->output)))
        return reason;
    if (!written.count)
        return "the kernel changed no memory, so its output could not be found: give it a rule";
    for (; answer->output_count < written.count; answer->output_count++) {
        const struct written_output *found = &written.outputs[answer->output_count];
        struct answer_output *output = &answer->outputs[answer->output_count];
        *output = (struct answer_output){
            .compare = {found->view, bytes}, .start = found->pointer, .end = found->reach};
        written_name(output->name, sizeof output->name, launch, found);
        bytes += roundup((uint64_t)shape_count(found->view.shape) * sizeof(struct expected) +
                             (uint64_t)view_bytes(&found->view),
                         ALIGNMENT);
    }
    if ((reason = scratch_reserve(answer, bytes, &scratch)))
        return reason;
    for (size_t i = 0; i < answer->output_count; i++)
        answer->outputs[i].compare.reference += scratch;
    return own_output_adopt(answer);
}

/* With no rule, a second output may be a counter or a semaphore, and poison there would make the
 * program's own kernel fault or hang. */
static bool output_takes_poison(const struct answer *answer, size_t index)
{
    const struct plan *plan = answer->plan;
    const struct view *view = &answer->outputs[index].compare.output;
    if (!plan)
        return answer->output_count == 1 && type_is_float(view->type) &&
               undo_saves(answer->own->undo, view->address, view_end(view));
    return !view->lookup.address &&
           output_takes_marks(answer->own->undo, plan, &plan->tensors[plan->outputs[index].tensor]);
}

/* A kernel that adds to its output needs what was there, whatever its rule says. */
static const char *poison_choose(struct answer *answer)
{
    const struct undo *undo = answer->own->undo;
    struct grade poisoned = {0};
    for (size_t i = 0; i < answer->output_count; i++)
        answer->outputs[i].is_poisoned = output_takes_poison(answer, i);
    CUresult result = undo_rewind(undo);
    if (result || (result = answer_poison(answer)) || (result = undo_note_more(undo)) ||
        (result = own_run(answer)))
        return driver_error(result);
    const char *reason = answer_check(answer, &poisoned);
    bool is_spoilt = *poisoned.fault && !*answer->own_grade.fault;
    for (size_t i = 0; is_spoilt && i < answer->output_count; i++)
        answer->outputs[i].is_poisoned = false;
    /* Poison also shows the elements that the kernel writes with the value that they had. */
    return reason || answer->plan || is_spoilt ? reason : own_output_adopt(answer);
}

const char *answer_find(struct answer *answer)
{
    struct grade idle = {0};
    answer->output_count = 0;
    const char *reason = answer->plan ? op_answer_find(answer) : own_answer_find(answer);
    if (reason || (reason = poison_choose(answer)))
        return reason;
    if (answer->own_grade.is_blank)
        return "its output is all zeros, which would hide most faults";
    CUresult result = undo_rewind(answer->own->undo);
    if ((reason = pause_error(result ? result : answer_poison(answer))) ||
        (reason = answer_check(answer, &idle)))
        return reason;
    return *idle.fault ? NULL : ANSWER_TOO_EASY;
}
