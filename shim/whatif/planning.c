/* Turns the what-ifs that choose a kernel or call into its change. Nothing here reads the GPU's
 * memory, so the program need not be paused. */
#include "shim/examine/binding.h"
#include "shim/program/gate.h"
#include "shim/program/recorder.h"
#include "shim/program/table.h"
#include "shim/replay/pause.h"
#include "shim/whatif/change.h"
#include "shim/whatif/edits.h"
#include "shim/whatif/substitutes.h"
#include "shim/whatif/supplies.h"
#include "shim/whatif/tally.h"

#include <stdlib.h>

/* A chosen kernel that may be the first of an op's two. Its what-ifs wait for the next. */
struct lead {
    struct launch launch; /* no kernel if there is none */
    struct sighting sighting;
    struct picks waiting;
    CUstream stream;
    uint32_t thread;
    trace_id reason;
};

static PROCESS_STATE struct lead lead;
static PROCESS_STATE struct plan *plan; /* too large for the program's stack */

static void lead_refuse(struct lead *refused)
{
    const char *reason = recorder_text(refused->reason);
    tally_count_all(&refused->waiting, reason ? reason : PAUSE_TOO_LARGE);
    launch_free(&refused->launch);
    *refused = (struct lead){0};
}

void change_plan_finish(void)
{
    lead_refuse(&lead);
}

static void lead_keep(const struct draft *draft, const struct picks *waiting)
{
    lead_refuse(&lead);
    lead = (struct lead){.sighting = *draft->target.sighting,
                         .waiting = *waiting,
                         .stream = draft->target.stream,
                         .thread = gate_thread(),
                         .reason = recorder_string(draft->unplanned)};
    if (!launch_copy(&lead.launch, draft->target.subject.launch))
        lead_refuse(&lead);
}

/* Factors on the GPU are not read. The what-ifs that would need them refuse such a product. */
static const char *product_bind(struct draft *draft)
{
    static const float one = 1, zero = 0;
    struct product product = *draft->target.subject.product;
    const struct gemm *gemm = &product.gemm;
    if (product.unsupported)
        return product.unsupported;
    if (gemm->a.indirect || gemm->b.indirect || gemm->c.indirect || product.d.indirect)
        return "its operands are given as arrays of pointers";
    if (product.factors_on_device) {
        product.factors_on_device = false;
        product.factor_type = ELEMENT_F32;
        product.alpha = &one;
        product.beta = &zero;
    }
    return product_plan_make(plan, &draft->factors, draft->target.device, &product);
}

static void draft_bind(struct draft *draft, const struct launch *previous)
{
    const struct subject *subject = &draft->target.subject;
    if (!plan && !(plan = malloc(sizeof *plan)))
        draft->unplanned = PAUSE_TOO_LARGE;
    else
        draft->unplanned =
            subject->product ? product_bind(draft) : binding_make(plan, subject->launch, previous);
    draft->plan = draft->unplanned ? NULL : plan;
}

/* Another stream that waits for such an event would not wait for the alteration. */
static const char *attributes_refusal(const struct launch *launch)
{
    for (unsigned i = 0; launch && i < launch->config.numAttrs; i++)
        if (launch->config.attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
            launch->config.attrs[i].id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
            return "its launch signals an event";
    return NULL;
}

static const char *target_refusal(const struct target *target)
{
    const char *reason =
        target->refusal ? target->refusal : attributes_refusal(target->subject.launch);
    return reason || target->device ? reason : "the thread has no current context";
}

/* A kernel may have a layer's name and not be its work: it only copies or casts the weight, or its
 * parameters hold a stale pointer to it. A bias is dropped wherever it is read. */
static bool draft_is_bystander(const struct draft *draft, const struct what_if *what_if)
{
    if (!draft->plan || draft->target.subject.product || what_if->selection.kernels.count)
        return false;
    size_t inputs = 0;
    bool reads_matrix = false, reads_vector = false, looks_up = false;
    for (size_t i = 0; i < draft->plan->tensor_count; i++) {
        const struct plan_tensor *tensor = &draft->plan->tensors[i];
        inputs += !tensor->is_output;
        reads_matrix |= draft_is_weight(draft, &tensor->view, true);
        reads_vector |= draft_is_weight(draft, &tensor->view, false);
        looks_up |= tensor->view.lookup.address != 0;
    }
    if (!reads_matrix && !reads_vector)
        return draft->target.sighting->is_doubtful;
    return inputs == 1 && !looks_up && (reads_matrix || what_if->action != WHAT_IF_DROP);
}

static const char *action_add(struct draft *draft, size_t index)
{
    const struct what_if *what_if = &setup.what_ifs.items[index];
    const struct subject *subject = &draft->target.subject;
    uint64_t place = key_join(subject->call, subject->first_launch);
    const char *reason = draft->plan || what_if->action == WHAT_IF_TWIN
                             ? supplies_kernels(draft->target.device)
                             : draft->unplanned;
    if (reason)
        return reason;
    switch (what_if->action) {
    case WHAT_IF_ROUND_WEIGHTS:
        return edit_weights(draft, what_if);
    case WHAT_IF_DROP:
        return substitute_nothing(draft);
    case WHAT_IF_REFERENCE:
        return substitute_reference(draft);
    case WHAT_IF_TWIN:
        return substitute_twin(draft);
    default:
        return edit_outputs(draft, what_if, key_join(key_join(what_if->seed, index), place));
    }
}

static void what_if_add(struct change *change, struct draft *draft, size_t index,
                        struct picks *waiting)
{
    const struct launch *launch = draft->target.subject.launch;
    struct alteration kept = change->alteration;
    if (draft_is_bystander(draft, &setup.what_ifs.items[index]))
        return;
    const char *reason = action_add(draft, index);
    if (!reason) {
        picks_add(&change->planned, index);
        return;
    }
    draft_cut(&change->alteration.before, kept.before.count);
    draft_cut(&change->alteration.after, kept.after.count);
    if (reason == draft->unplanned && launch && binding_may_lead(launch))
        picks_add(waiting, index);
    else
        tally_count(index, reason);
}

/* Weights are rounded first, so that a reference reads what the kernel does. A twin that replaces
 * the kernel comes last, as it may overwrite the inputs. */
static const char *change_fill(struct change *change, struct draft *draft,
                               const struct picks *chosen)
{
    struct picks waiting = {0};
    draft->alteration = &change->alteration;
    for (int of_weights = 1; of_weights >= 0; of_weights--)
        FOR_PICKS (index, chosen)
            if ((setup.what_ifs.items[index].action == WHAT_IF_ROUND_WEIGHTS) == of_weights)
                what_if_add(change, draft, index, &waiting);
    if (!picks_are_empty(&waiting))
        lead_keep(draft, &waiting);
    change->alteration.replaces = draft->stand_in.kernel;
    return draft->stand_in.kernel ? draft_append(&change->alteration.before, &draft->stand_in)
                                  : NULL;
}

static struct change *change_make(struct draft *draft, const struct picks *chosen)
{
    struct change *change = calloc(1, sizeof *change);
    if (!change) {
        tally_count_all(chosen, PAUSE_TOO_LARGE);
        return NULL;
    }
    const char *reason = change_fill(change, draft, chosen);
    if (!reason && !picks_are_empty(&change->planned))
        return change;
    tally_count_all(&change->planned, reason);
    alteration_free(&change->alteration);
    free(change);
    return NULL;
}

/* The op's second launch takes over the first's what-ifs, weights and layer. */
static void lead_join(struct lead *first, struct draft *draft, struct picks *chosen)
{
    FOR_PICKS (index, &first->waiting)
        picks_add(chosen, index);
    first->waiting = (struct picks){0};
    draft->target.sighting = &first->sighting;
    draft->target.subject.layer = first->launch.naming.layer;
}

struct change *change_plan(const struct target *target)
{
    struct picks chosen = picks_make(&target->subject, target->sighting);
    struct lead first = {0};
    if (lead.thread == gate_thread() && lead.stream == target->stream) {
        first = lead;
        lead = (struct lead){0};
    } else if (picks_are_empty(&chosen)) {
        return NULL;
    }
    struct draft draft = {.target = *target};
    struct change *change = NULL;
    const char *reason = target_refusal(target);
    if (reason) {
        tally_count_all(&chosen, reason);
    } else {
        draft_bind(&draft, first.launch.kernel ? &first.launch : NULL);
        if (draft.plan && draft.plan->follows)
            lead_join(&first, &draft, &chosen);
        change = change_make(&draft, &chosen);
    }
    lead_refuse(&first);
    return change;
}
