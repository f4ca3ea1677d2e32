#include "shim/examine/ab/shapes.h"

#include "shim/examine/binding.h"
#include "shim/examine/choice.h"
#include "shim/examine/setup.h"
#include "shim/program/allocations.h"
#include "shim/program/config.h"
#include "shim/program/floats.h"
#include "shim/program/recorder.h"
#include "shim/program/table.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_REFUSALS 5
#define RETRY_FACTOR 8 /* a warm-up's occurrences may all be refused alike */
#define SIZES_BYTES 200

/* The entries that may be for a kernel or function in a layer. Most launches go no further. */
struct choice {
    uint64_t key;
    bool is_made;
    uint64_t entries;
};

struct description {
    uint64_t key;
    char sizes[SIZES_BYTES];
};

struct numbered {
    uint64_t key;
    struct shape *shape;
};

static PROCESS_STATE struct {
    struct table choices, by_key, by_id;
    struct plan *plan;
} shapes;

static uint64_t subject_key(const struct subject *subject)
{
    return subject->product ? (uintptr_t)subject->product->function
                            : (uintptr_t)subject->launch->kernel;
}

static uint64_t entries_selecting(const struct subject *subject)
{
    struct choice *choice =
        table_get(&shapes.choices, key_join(subject_key(subject), subject->layer), sizeof *choice);
    for (size_t i = 0; choice && !choice->is_made && i < setup.candidates.count; i++) {
        const struct reference *candidate = &setup.candidates.items[i];
        bool may_fit = subject->product
                           ? candidate->has_op && candidate->op == OP_GEMM
                           : !candidate->has_op || binding_may_be(subject->launch, candidate->op);
        if (may_fit && subject_is_selected(subject, &candidate->selection, NULL))
            choice->entries |= 1ULL << candidate->entry;
    }
    if (choice)
        choice->is_made = true;
    return choice ? choice->entries : 0;
}

/* Less those that are for another op. `op` is OP_COUNT if the work has none. */
static uint64_t entries_fitting(uint64_t entries, uint32_t op)
{
    for (size_t i = 0; i < setup.candidates.count; i++) {
        const struct reference *candidate = &setup.candidates.items[i];
        if (candidate->has_op && candidate->op != op)
            entries &= ~(1ULL << candidate->entry);
    }
    return entries;
}

__attribute__((format(printf, 2, 3))) static void sizes_add(struct description *description,
                                                            const char *format, ...)
{
    size_t length = strlen(description->sizes);
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): misreported when run on several files
    vsnprintf(description->sizes + length, SIZES_BYTES - length, format, arguments);
    va_end(arguments);
}

static void key_add(struct description *description, const void *bytes, size_t size)
{
    description->key = XXH3_64bits_withSeed(bytes, size, description->key);
}

/* cuBLAS's m is the op's n. */
static void product_describe(struct description *description, const struct product *product)
{
    const struct gemm *gemm = &product->gemm;
    const struct matrix *matrices[] = {&gemm->a,    &gemm->b,       &product->d,
                                       &gemm->bias, &gemm->a_scale, &gemm->b_scale};
    for (size_t i = 0; i < COUNT(matrices); i++) {
        struct matrix matrix = *matrices[i];
        matrix.address = matrix.address != 0;
        key_add(description, &matrix, sizeof matrix);
    }
    bool adds = product->beta && !product->factors_on_device && !product->unsupported &&
                element_load(product->factor_type, product->beta) != 0;
    uint32_t kinds[] = {gemm->activation, product->compute, product->accumulate, adds};
    key_add(description, kinds, sizeof kinds);
    if (gemm->batch > 1)
        sizes_add(description, "batch %" PRId64 ", ", gemm->batch);
    sizes_add(description, "m %" PRId64 ", n %" PRId64 ", k %" PRId64 ", %s%s", gemm->n, gemm->m,
              gemm->k, type_traits_of(gemm->a.type).name, gemm->bias.address ? ", bias" : "");
}

static void plan_describe(struct description *description, const struct plan *plan)
{
    for (size_t i = 0; i < plan->tensor_count; i++) {
        const struct view *view = &plan->tensors[i].view;
        key_add(description, view->shape, sizeof view->shape);
        key_add(description, view->axes, sizeof view->axes);
        key_add(description, &view->type, sizeof view->type);
    }
    const struct view *out = plan_output_view(plan, 0);
    int64_t depth = op_depth(&plan->stages[plan->outputs->stage]);
    for (int i = 0; i < VIEW_RANK; i++)
        if (*description->sizes || out->shape[i] > 1 || i == VIEW_LAST)
            sizes_add(description, "%s%" PRId64, *description->sizes ? " x " : "", out->shape[i]);
    if (depth)
        sizes_add(description, ", k %" PRId64, depth);
    sizes_add(description, ", %s", type_traits_of(out->type).name);
}

/* With no rule, any plain number may be a size. Structs are left out, for their padding. */
static void launch_describe_sizes(struct description *description, const struct launch *launch)
{
    const CUlaunchConfig *grid = &launch->config;
    unsigned sizes[] = {grid->gridDimX,  grid->gridDimY,  grid->gridDimZ,      grid->blockDimX,
                        grid->blockDimY, grid->blockDimZ, grid->sharedMemBytes};
    key_add(description, sizes, sizeof sizes);
    sizes_add(description, "%" PRIu64 " blocks", launch_blocks(launch));
    for (uint32_t i = 0; i < launch->kernel->parameter_count; i++) {
        struct parameter place = launch->kernel->parameters[i];
        uint64_t value = 0;
        if (place.bytes != sizeof(uint32_t) && place.bytes != sizeof value)
            continue;
        memcpy(&value, (const char *)launch->words + place.offset, place.bytes);
        value = allocations_find(value) ? UINT64_MAX : value;
        key_add(description, &value, sizeof value);
        if (value && value < 1U << 29) /* the bits of a float seldom are */
            sizes_add(description, ", p%u %" PRIu64, i, value);
    }
}

/* Returns its op. */
static uint32_t subject_describe(struct description *description, const struct subject *subject)
{
    if (subject->product) {
        product_describe(description, subject->product);
        return OP_GEMM;
    }
    if (!shapes.plan)
        shapes.plan = malloc(sizeof *shapes.plan);
    if (!shapes.plan || binding_make(shapes.plan, subject->launch, NULL)) {
        launch_describe_sizes(description, subject->launch);
        return OP_COUNT;
    }
    plan_describe(description, shapes.plan);
    return shapes.plan->stages[shapes.plan->outputs->stage].op;
}

static void shape_introduce(struct shape *shape, const struct subject *subject, const char *sizes)
{
    uint32_t id = (uint32_t)table_count(&shapes.by_id) + 1;
    struct numbered *numbered = table_get(&shapes.by_id, key_join(0, id), sizeof *numbered);
    if (!numbered)
        return;
    numbered->shape = shape;
    shape->id = id;
    RECORD(TRACE_SHAPE, shape, .id = id, .sizes = recorder_string(sizes),
           .function = subject->product ? recorder_string(subject->product->function)
                                        : subject->launch->kernel->name);
    if (id > setup.ab.shapes) {
        shape->refusals = MOST_REFUSALS;
        shape_refuse(shape, "there are more shapes than ab.shapes allows");
    }
}

/* Past the limit, all further shapes of a kernel are one, so that they are counted in little room.
 */
uint32_t shapes_see(const struct subject *subject)
{
    uint64_t entries = setup.candidates.count ? entries_selecting(subject) : 0;
    struct description description = {subject_key(subject), ""};
    if (!entries || !(entries = entries_fitting(entries, subject_describe(&description, subject))))
        return 0;
    key_add(&description, description.sizes, strlen(description.sizes));
    struct shape *shape = table_get_within(&shapes.by_key, key_join(description.key, entries),
                                           sizeof *shape, setup.ab.shapes);
    if (!shape) {
        description = (struct description){subject_key(subject), "all further shapes"};
        shape = table_get(&shapes.by_key, key_join(description.key, entries), sizeof *shape);
    }
    if (!shape)
        return 0;
    shape->entries = entries;
    shape->occurrences++;
    if (!shape->id)
        shape_introduce(shape, subject, description.sizes);
    return shape->id;
}

const struct reference *shape_candidate(struct shape *shape)
{
    for (; shape->next < setup.candidates.count; shape->next++)
        if (shape->entries >> setup.candidates.items[shape->next].entry & 1)
            return &setup.candidates.items[shape->next];
    return NULL;
}

struct shape *shape_if_due(uint32_t id)
{
    const struct numbered *numbered = id ? table_find(&shapes.by_id, key_join(0, id)) : NULL;
    struct shape *shape = numbered ? numbered->shape : NULL;
    bool is_due = shape && shape->refusals < MOST_REFUSALS &&
                  shape->occurrences >= shape->retry_at && shape_candidate(shape);
    return is_due && (config.at.choice == STEP_DEFAULT || choice_takes_step(true, 0, true)) ? shape
                                                                                            : NULL;
}

void shape_refuse(struct shape *shape, const char *reason)
{
    for (struct shape rest = *shape; shape_candidate(&rest); rest.next++)
        RECORD(TRACE_TRIAL, trial, .candidate = (uint32_t)rest.next, .shape = shape->id,
               .step = steps_current()->index, .outcome = TRACE_NOT_TRIED,
               .reason = recorder_string(reason));
    uint64_t gap = 1;
    for (unsigned i = 0; i < shape->refusals; i++)
        gap *= RETRY_FACTOR;
    shape->retry_at = shape->occurrences + gap;
    shape->refusals++;
}
