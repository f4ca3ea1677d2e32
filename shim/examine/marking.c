#include "shim/examine/marking.h"

#include "shim/examine/binding.h"
#include "shim/program/allocations.h"
#include "shim/program/recorder.h"

#include <string.h>
#include <sys/param.h>

/* The bytes from an allocation's end up to a multiple of this are no one's. */
#define ALLOCATION_ALIGNMENT 256

struct tallies {
    struct marks_tally usual;   /* marks that an unmarked run gives by chance */
    struct marks_tally left;    /* marks in the output after a marked run */
    struct marks_tally overrun; /* marks that are gone from the guard */
};

struct target {
    const struct plan_tensor *tensor;
    bool is_marked;
    struct view guard; /* of bytes; not given if there is no room for one */
};

struct trial {
    const struct marking *marking;
    struct target targets[PLAN_OUTPUTS];
    size_t target_count;
    uint8_t mark;
};

enum phase {
    COUNT_USUAL,
    SET_MARKS,
    COUNT_LEFT
};

bool tensor_is_shared(const struct plan *plan, const struct plan_tensor *tensor)
{
    for (const struct plan_tensor *other = plan->tensors;
         other < plan->tensors + plan->tensor_count; other++)
        if (other->is_output != tensor->is_output && views_overlap(&tensor->view, &other->view))
            return true;
    return false;
}

static struct view bytes_view(uint64_t start, uint64_t end)
{
    return view_dense(start, ELEMENT_U8,
                      (int64_t[VIEW_RANK]){1, 1, 1, 1, 1, (int64_t)(end - start)});
}

/* Where a guard from `start` to `end` must end, to stay clear of the view. */
static uint64_t end_before(uint64_t start, uint64_t end, const struct view *view)
{
    struct view guard = bytes_view(start, end);
    return end > start && view_is_given(view) && views_overlap(&guard, view)
               ? MAX(view->address, start)
               : end;
}

/* It stops short of anything that the kernel has been told of. */
static struct view guard_after(const struct trial *trial, const struct view *output)
{
    const struct marking *marking = trial->marking;
    uint64_t start = view_end(output), memory_end = start - 1 + allocations_reach(start - 1);
    bool is_padded = allocations_find(start - 1)->kind != MEMORY_GLOBAL;
    uint64_t end = MIN(start + MARKING_GUARD_BYTES, launch_pointer_from(marking->launch, start));
    end = MIN(end, is_padded ? roundup(memory_end, ALLOCATION_ALIGNMENT) : memory_end);
    for (size_t i = 0; i < marking->plan->tensor_count; i++)
        end = end_before(start, end, &marking->plan->tensors[i].view);
    for (size_t i = 0; i < trial->target_count; i++)
        end = end_before(start, end, &trial->targets[i].guard);
    bool fits = end > start && undo_saves(marking->undo, start - 1, MIN(end, memory_end));
    return fits ? bytes_view(start, end) : (struct view){0};
}

/* The second of two launches may finish what the first began in the output. A wide integer may be a
 * counter that the kernel indexes with. */
bool output_takes_marks(const struct undo *undo, const struct plan *plan,
                        const struct plan_tensor *tensor)
{
    const struct view *view = &tensor->view;
    struct view dense = view_dense(0, view->type, view->shape);
    return !plan->follows && view->type != ELEMENT_I32 && view->type != ELEMENT_I64 &&
           view_bytes(&dense) <= view_bytes(view) && !tensor_is_shared(plan, tensor) &&
           undo_saves(undo, view->address, view_end(view));
}

static void targets_list(struct trial *trial)
{
    const struct marking *marking = trial->marking;
    for (size_t i = 0; i < marking->plan->tensor_count; i++) {
        const struct plan_tensor *tensor = &marking->plan->tensors[i];
        if (!tensor->is_output || tensor->view.lookup.address || !marking->is_trusted[i])
            continue;
        struct target target = {tensor, output_takes_marks(marking->undo, marking->plan, tensor),
                                guard_after(trial, &tensor->view)};
        if (target.is_marked || view_is_given(&target.guard))
            trial->targets[trial->target_count++] = target;
    }
}

static CUresult marks_queue(const struct trial *trial, enum own_kernel kernel,
                            const struct view *view, uint64_t out, bool unmarked)
{
    return device_mark(trial->marking->undo->device, kernel,
                       &(struct marks_args){*view, out, trial->mark, unmarked});
}

/* The driver's own copies would refuse a guard that runs into an allocation's padding. */
static CUresult guard_visit(const struct trial *trial, size_t index, enum phase phase,
                            uint64_t tally)
{
    const struct view *guard = &trial->targets[index].guard;
    uint64_t start = trial->marking->scratch + PLAN_OUTPUTS * sizeof(struct tallies) +
                     index * MARKING_GUARD_BYTES;
    struct view kept = bytes_view(start, start + (uint64_t)guard->shape[VIEW_LAST]);
    CUresult result = phase == SET_MARKS
                          ? marks_queue(trial, OWN_MARKS_PACK, guard, kept.address, false)
                          : marks_queue(trial, OWN_MARKS_COUNT, guard, tally, true);
    if (result)
        return result;
    return phase == SET_MARKS ? marks_queue(trial, OWN_MARKS_FILL, guard, 0, false)
                              : marks_queue(trial, OWN_MARKS_PACK, &kept, guard->address, false);
}

static CUresult targets_visit(const struct trial *trial, enum phase phase)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < trial->target_count; i++) {
        const struct target *target = &trial->targets[i];
        uint64_t tallies = trial->marking->scratch + i * sizeof(struct tallies);
        if (target->is_marked)
            result = marks_queue(
                trial, phase == SET_MARKS ? OWN_MARKS_FILL : OWN_MARKS_COUNT, &target->tensor->view,
                tallies + (phase == COUNT_LEFT ? offsetof(struct tallies, left) : 0), false);
        if (!result && phase != COUNT_USUAL && view_is_given(&target->guard))
            result = guard_visit(trial, i, phase, tallies + offsetof(struct tallies, overrun));
    }
    return result;
}

/* The marks are counted and noted even if the launch fails, so that none stays. */
static CUresult trial_run(struct trial *trial, uint8_t mark, struct tallies tallies[PLAN_OUTPUTS])
{
    const struct marking *marking = trial->marking;
    const struct device *device = marking->undo->device;
    size_t bytes = trial->target_count * sizeof *tallies;
    trial->mark = mark;
    CUresult result = cu.MemsetD8Async(marking->scratch, 0, bytes, device->stream);
    if (result || (result = targets_visit(trial, COUNT_USUAL)) ||
        (result = undo_rewind(marking->undo)) || (result = targets_visit(trial, SET_MARKS)))
        return result;
    CUresult ran = launch_submit(marking->launch, device->stream);
    if ((result = targets_visit(trial, COUNT_LEFT)) || (result = undo_note(marking->undo)) ||
        (result = ran) ||
        (result = device_copy(device, (uintptr_t)device->mailbox, marking->scratch, bytes)))
        return result;
    memcpy(tallies, device->mailbox, bytes);
    return CUDA_SUCCESS;
}

static uint64_t marks_left(const struct tallies *tallies)
{
    return tallies->left.count > tallies->usual.count ? tallies->left.count - tallies->usual.count
                                                      : 0;
}

static void target_judge(struct trace_rerun *record, const struct target *target,
                         const struct tallies *tiny, const struct tallies *huge)
{
    uint64_t left = marks_left(tiny);
    bool is_tested = target->is_marked && (!left || left == marks_left(huge));
    record->unwritten_tested |= is_tested;
    if (is_tested && left && !record->unwritten) {
        record->unwritten_output = recorder_string(target->tensor->name);
        record->unwritten = left * (uint64_t)type_traits_of(target->tensor->view.type).length;
        record->unwritten_at =
            MAX(~tiny->left.first, ~huge->left.first); /* chance marks only come earlier */
    }
    record->overrun_tested |= view_is_given(&target->guard);
    if (!record->overrun_bytes && tiny->overrun.count) {
        record->overrun_output = recorder_string(target->tensor->name);
        record->overrun_bytes = tiny->overrun.count;
        record->overrun_at = ~tiny->overrun.first;
    }
}

CUresult marking_run(const struct marking *marking, struct trace_rerun *record)
{
    struct trial trial = {.marking = marking};
    struct tallies tiny[PLAN_OUTPUTS] = {0}, huge[PLAN_OUTPUTS] = {0};
    targets_list(&trial);
    CUresult result =
        trial.target_count ? trial_run(&trial, MARKING_TINY_MARK, tiny) : CUDA_SUCCESS;
    bool has_suspects = false;
    for (size_t i = 0; i < trial.target_count; i++)
        has_suspects |= marks_left(&tiny[i]) != 0;
    if (!result && has_suspects && !(result = undo_repeat(marking->undo, marking->launch)))
        result = trial_run(&trial, MARKING_HUGE_MARK, huge);
    for (size_t i = 0; !result && i < trial.target_count; i++)
        target_judge(record, &trial.targets[i], &tiny[i], &huge[i]);
    return result;
}
