#include "shim/examine/blame/sources.h"

#include "shim/examine/binding.h"
#include "shim/examine/setup.h"
#include "shim/examine/twin_replay.h"
#include "shim/program/recorder.h"

#include <stdlib.h>

#define MAX_SPOTS 4    /* of one source */
#define FAR_SMALLER 16 /* as a norm's statistics are than its output */

bool sources_reserve(struct sources *sources, const struct tape *tape)
{
    *sources =
        (struct sources){.items = calloc(tape->count + 1, sizeof *sources->items),
                         .spots = calloc(tape->count + 1, MAX_SPOTS * sizeof *sources->spots)};
    return sources->items && sources->spots;
}

void sources_free(struct sources *sources)
{
    free(sources->items);
    free(sources->spots);
    *sources = (struct sources){0};
}

const char *source_plan(struct plan *plan, struct factors *factors, const struct device *device,
                        const struct source *source)
{
    const struct product *product = source->subject.product;
    if (!product)
        return binding_make(plan, source->subject.launch, source->previous);
    return product->unsupported ? product->unsupported
                                : product_plan_make(plan, factors, device, product);
}

static bool launches_share_work(const struct launch *one, const struct launch *other)
{
    return one->call ? one->call == other->call : one->id == other->id;
}

/* False if the work has no kernel, or is a call that is not all there. */
static bool work_describe(struct source *source, const struct tape *tape)
{
    const struct tape_entry *entries = tape->entries, *last = NULL;
    uint32_t kernels = 0;
    for (source->end = source->first;
         source->end < tape->count &&
         launches_share_work(&entries[source->first].launch, &entries[source->end].launch);
         source->end++) {
        const struct tape_entry *entry = &entries[source->end];
        source->record.altered |= entry->role != TAPE_PROGRAMS;
        if (entry->role == TAPE_ADDED || entry->launch.kind != TRACE_KERNEL)
            continue;
        if (!kernels++)
            source->record.first_launch = entry->launch.id;
        last = entry;
    }
    if (!last)
        return false;
    const struct launch *launch = &last->launch;
    source->subject = (struct subject){.product = last->product,
                                       .launch = launch->call ? NULL : launch,
                                       .call = launch->call,
                                       .layer = launch->naming.layer};
    source->record.launch = launch->id;
    return !launch->call || (last->product && (!launch->origin.product ||
                                               launch->origin.product->kernels == kernels));
}

static const struct launch *kernel_before(const struct tape *tape, size_t index)
{
    while (index--)
        if (tape->entries[index].role != TAPE_ADDED &&
            tape->entries[index].launch.kind == TRACE_KERNEL)
            return &tape->entries[index].launch;
    return NULL;
}

/* A kernel that only moves elements may know just their size, and its rule then calls them
 * integers. They are of the type that an input was last written in. */
static uint32_t moved_type(const struct sources *sources, const struct plan *plan, uint32_t type)
{
    for (size_t i = sources->spot_count; type_is_integer(type) && i--;) {
        const struct view *earlier = &sources->spots[i].view;
        for (size_t k = 0; k < plan->tensor_count; k++)
            if (!plan->tensors[k].is_output && views_overlap(&plan->tensors[k].view, earlier))
                return type_is_float(earlier->type) &&
                               type_alignment(earlier->type) == type_alignment(type)
                           ? earlier->type
                           : type;
    }
    return type;
}

static bool output_is_copy(const struct plan *plan, size_t index)
{
    const struct op_args *stage = &plan->stages[plan->outputs[index].stage];
    return stage->op == OP_ELEMENTWISE && stage->formula.count == 1 &&
           stage->formula.steps->code == FORMULA_INPUT &&
           stage->inputs[stage->formula.steps->input].type != ELEMENT_EXPECTED;
}

static void spot_add(struct sources *sources, struct source *source, const struct plan *plan,
                     size_t output)
{
    if (source->spot_count == MAX_SPOTS)
        return;
    struct view view = *plan_output_view(plan, output);
    if (output_is_copy(plan, output))
        view.type = moved_type(sources, plan, view.type);
    source->is_moved |= view.type != plan_output_view(plan, output)->type;
    sources->spots[sources->spot_count++] =
        (struct spot){view, sources->count, (uint32_t)source->spot_count++, 0, false};
}

static int64_t output_size(const struct plan *plan, size_t index)
{
    return shape_count(plan_output_view(plan, index)->shape);
}

/* A small copy stays, as it may be the new rows of a cache. */
static void spots_add(struct sources *sources, struct source *source, const struct plan *plan)
{
    size_t largest = 0;
    for (size_t i = 1; i < plan->output_count; i++)
        largest = output_size(plan, i) > output_size(plan, largest) ? i : largest;
    source->output_name = recorder_string(plan->tensors[plan->outputs[largest].tensor].name);
    spot_add(sources, source, plan, largest);
    for (size_t i = 0; i < plan->output_count; i++)
        if (i != largest && (output_is_copy(plan, i) ||
                             output_size(plan, i) * FAR_SMALLER > output_size(plan, largest)))
            spot_add(sources, source, plan, i);
}

static bool op_computes(enum op op)
{
    return op != OP_ELEMENTWISE && op != OP_SUM && op != OP_MEAN && op != OP_MAX && op != OP_MIN;
}

static void plan_take(struct sources *sources, struct source *source, const struct tape *tape,
                      const struct plan *plan)
{
    for (size_t i = 0; i < plan->output_count; i++) {
        const struct view *view = plan_output_view(plan, i);
        source->is_unsaved |=
            view->address && !undo_insist(&tape->undo, view->address, view_end(view));
    }
    source->is_computed = op_computes(plan->stages[plan->outputs->stage].op);
    if (plan->follows) {
        source->record.first_launch = source->previous->id;
        if (!source->subject.layer)
            source->subject.layer = source->previous->naming.layer;
    }
    for (size_t i = 0; i < plan->stage_count; i++)
        source->is_product |= plan->stages[i].op == OP_GEMM;
    source->record.function = recorder_string(plan->name);
    source->record.weight = source->is_product ? source->subject.layer : 0;
    spots_add(sources, source, plan);
}

size_t sources_take(struct sources *sources, const struct tape *tape, size_t first,
                    struct plan *plan, bool *is_source)
{
    struct source *source = &sources->items[sources->count];
    struct factors factors;
    *source = (struct source){.first = first,
                              .previous = kernel_before(tape, first),
                              .first_spot = sources->spot_count,
                              .record = {.local_error = NAN}};
    *is_source = work_describe(source, tape);
    source->has_plan = *is_source && !source_plan(plan, &factors, tape->undo.device, source);
    if (source->has_plan) {
        plan_take(sources, source, tape, plan);
    } else {
        *is_source = *is_source && source->subject.launch && !source->record.altered &&
                     twin_replay_is_for(source->subject.launch);
        source->record.function = *is_source ? recorder_string("twin") : 0;
    }
    sources->count += *is_source;
    return source->end;
}

enum fitness {
    FITS_NOT,
    FITS_AS_LAST,
    FITS_AS_PRODUCT,
    FITS_AS_LAYER,
};

/* An array of pointers may have been overwritten by the time the tape ends. */
static enum fitness output_fitness(const struct sources *sources, const struct source *source)
{
    const struct view *view = &sources->spots[source->first_spot].view;
    const struct selection *named = &setup.blaming.output;
    if (!source->spot_count || source->is_moved || !type_is_float(view->type) || !view->address)
        return FITS_NOT;
    if (!selection_is_empty(named))
        return subject_is_selected(&source->subject, named, NULL) ? FITS_AS_LAYER : FITS_NOT;
    return source->subject.layer ? FITS_AS_LAYER
           : source->is_product  ? FITS_AS_PRODUCT
                                 : FITS_AS_LAST;
}

const char *sources_choose_output(struct sources *sources, const struct tape *tape)
{
    enum fitness best = FITS_NOT;
    for (size_t i = 0; i < sources->count; i++) {
        enum fitness fitness = output_fitness(sources, &sources->items[i]);
        if (fitness >= best) {
            best = fitness;
            sources->output = i;
        }
    }
    if (best == FITS_NOT)
        return !selection_is_empty(&setup.blaming.output)
                   ? "`blame: output` matches nothing in it that has a reference and writes floats"
                   : "nothing in it has a reference and writes floats, so it has no output";
    size_t last_read = 0;
    for (size_t i = 0; i < sources->items[sources->output].first; i++)
        last_read = tape->entries[i].launch.kind == TRACE_DOWNLOAD ? i : last_read;
    while (sources->items[sources->first_sound].first < last_read)
        sources->first_sound++;
    return NULL;
}
