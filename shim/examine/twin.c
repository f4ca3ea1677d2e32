#include "shim/examine/twin.h"

#include "shim/examine/binding.h"
#include "shim/examine/reference.h"
#include "shim/examine/setup.h"
#include "shim/examine/twin_code.h"
#include "shim/replay/pause.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define ALIGNMENT 256
#define PLAIN_SHARED_BYTES (48 << 10) /* a kernel must ask for more */
#define MOST_SCRATCH_POINTERS 2

static const char *twin_reason(const struct twin_use *twin)
{
    static PROCESS_STATE char reason[SCOPE_REASON_BYTES];
    if (scope_is_sound(&twin->scope))
        return NULL;
    snprintf(reason, sizeof reason, "its twin was refused: %.280s", twin->scope.reason);
    return reason;
}

static const char *twin_choose(struct twin_use *twin, const struct subject *subject,
                               const struct reference *among, size_t count)
{
    if ((twin->launch = subject->launch)) {
        twin->invocation = launch_invocation(twin->launch);
        twin->scope.launch = &twin->invocation;
    }
    for (size_t i = 0; !twin->reference && i < count; i++) {
        const struct reference *each = &among[i];
        const struct plan *plan = twin->plan;
        bool fits = plan ? each->has_op && each->op == plan->stages[plan->outputs->stage].op
                         : !each->has_op;
        twin->scope.captures.count = 0;
        if (fits && subject_is_selected(subject, &each->selection, &twin->scope.captures) &&
            (!each->when || scope_number(&twin->scope, each->when) != 0))
            twin->reference = each;
    }
    return twin_reason(twin);
}

const char *twin_choose_for_launch(struct twin_use *twin, const struct launch *launch)
{
    *twin = (struct twin_use){0};
    return twin_choose(twin, &(struct subject){.launch = launch, .layer = launch->naming.layer},
                       setup.references, setup.reference_count);
}

static void number_add(struct twin_use *twin, const char *name, double value)
{
    twin->operands[twin->scope.operand_count++] = (struct operand){name, value, NULL};
}

/* What a rule works out on the way, or reaches through a lookup, has no address to give. */
static void tensor_add(struct twin_use *twin, const char *name, const struct view *view)
{
    if (view->type != ELEMENT_EXPECTED && !view->lookup.address)
        twin->operands[twin->scope.operand_count++] =
            (struct operand){name, (double)view->address, view};
}

static const struct view *input_named(const struct plan *plan, const char *name)
{
    static const struct view none;
    for (size_t i = 0; i < plan->tensor_count; i++)
        if (!plan->tensors[i].is_output && strcmp(plan->tensors[i].name, name) == 0)
            return &plan->tensors[i].view;
    return &none;
}

/* The output comes first. */
static void operands_list(struct twin_use *twin, const struct view *out,
                          const struct factors *factors)
{
    const struct op_args *stage = &twin->plan->stages[twin->plan->outputs->stage];
    const struct op_form *form = &op_forms[stage->op];
    int64_t m = stage->shape[VIEW_LAST - 1], n = stage->shape[VIEW_LAST],
            batch = shape_count(stage->shape) / m / n;
    twin->scope.operands = twin->operands;
    tensor_add(twin, "out", out);
    for (int i = 0; i < OP_INPUTS && form->inputs[i]; i++)
        tensor_add(twin, form->inputs[i], &stage->inputs[i]);
    for (int i = 0; i < OP_OPTIONS && form->options[i].name; i++)
        number_add(twin, form->options[i].name, stage->options[i]);
    number_add(twin, "m", (double)m);
    number_add(twin, "n", (double)n);
    number_add(twin, "k", (double)op_depth(stage));
    number_add(twin, "batch", (double)batch);
    number_add(twin, "alpha", factors ? factors->alpha : 1);
    number_add(twin, "beta", factors ? factors->beta : 0);
    tensor_add(twin, "c", input_named(twin->plan, "c"));
    tensor_add(twin, "bias", input_named(twin->plan, "bias"));
}

const char *twin_choose_for_op(struct twin_use *twin, const struct subject *subject,
                               const struct plan *plan, const struct factors *factors)
{
    const struct view *out = &plan->tensors[plan->outputs->tensor].view;
    *twin = (struct twin_use){.plan = plan};
    if (!setup.reference_count || plan->output_count > 1 || out->lookup.address)
        return NULL;
    operands_list(twin, out, factors);
    const char *reason = twin_choose(twin, subject, setup.references, setup.reference_count);
    twin->scratch_bytes =
        twin->reference ? roundup((uint64_t)view_bytes(out), ALIGNMENT) + ALIGNMENT : 0;
    return reason;
}

const char *twin_bind(struct twin_use *twin, const struct reference *reference,
                      const struct subject *subject, const struct plan *plan,
                      const struct factors *factors)
{
    *twin = (struct twin_use){.plan = reference->has_op ? plan : NULL};
    if (twin->plan && (plan->output_count > 1 || plan_output_view(plan, 0)->lookup.address))
        return "its op has several outputs, or a scattered one";
    if (twin->plan)
        operands_list(twin, plan_output_view(plan, 0), factors);
    return twin_choose(twin, subject, reference, 1);
}

static void dimensions_bind(struct scope *scope, struct expression_list list, unsigned *x,
                            unsigned *y, unsigned *z)
{
    unsigned *dimensions[] = {x, y, z};
    for (size_t i = 0; list.count && i < COUNT(dimensions); i++)
        *dimensions[i] =
            i < list.count ? (unsigned)scope_integer(scope, list.items[i], INT32_MAX) : 1;
    if (!*x || !*y || !*z)
        scope_fail(scope, "it needs a grid and a block, with no size of 0");
}

static CUlaunchConfig config_bind(struct twin_use *twin, const struct twin_function *function)
{
    const struct reference *reference = twin->reference;
    CUlaunchConfig config = twin->launch ? twin->launch->config : (CUlaunchConfig){0};
    if (reference->grid.count || reference->has_op)
        config.numAttrs = 0; /* a cluster would not fit another grid */
    if (function->threads) {
        config.blockDimX = function->threads;
        config.blockDimY = config.blockDimZ = 1;
        config.sharedMemBytes = function->shared;
    }
    dimensions_bind(&twin->scope, reference->grid, &config.gridDimX, &config.gridDimY,
                    &config.gridDimZ);
    dimensions_bind(&twin->scope, reference->block, &config.blockDimX, &config.blockDimY,
                    &config.blockDimZ);
    if (reference->shared)
        config.sharedMemBytes = (unsigned)scope_integer(&twin->scope, reference->shared, INT32_MAX);
    return config;
}

static void argument_write(struct scope *scope, const struct expression *argument, void *to,
                           uint32_t bytes)
{
    double value = scope_number(scope, argument),
           limit = bytes < 8 ? (double)((uint64_t)1 << 8 * bytes) : 0x1p62;
    float single = (float)value;
    bool is_float = argument->kind == EXPRESSION_QUERY && argument->code == QUERY_FLOAT;
    int64_t whole = value < limit && value >= -limit / 2 ? (int64_t)value : 0;
    if (is_float && (bytes == sizeof single || bytes == sizeof value))
        memcpy(to, bytes == sizeof single ? (void *)&single : &value, bytes);
    else if (!is_float && bytes <= sizeof whole && (double)whole == value)
        memcpy(to, &whole, bytes);
    else
        scope_fail(scope, "\"%.100s\" does not fit a parameter of %u bytes",
                   (const char *)argument->node->data.scalar.value, bytes);
}

/* Triton gives a kernel pointers to scratch memory after its own parameters, so either of the two
 * kernels may have more. */
static void words_write(struct twin_use *twin, const struct twin_function *function, char *words)
{
    const struct reference *reference = twin->reference;
    const struct kernel *kernel = function->kernel,
                        *original = reference->has_op ? NULL : twin->launch->kernel;
    size_t given = original ? original->parameter_count : reference->arguments.count;
    size_t own = kernel->parameter_count - MIN(function->scratch_pointers, kernel->parameter_count);
    if (own > given || own + (original ? MOST_SCRATCH_POINTERS : 0) < given)
        scope_fail(&twin->scope, "it has %zu parameters, and is given %zu", own, given);
    for (uint32_t i = 0; i < MIN(own, given); i++) {
        struct parameter place = kernel->parameters[i];
        if (!original)
            argument_write(&twin->scope, reference->arguments.items[i], words + place.offset,
                           place.bytes);
        else if (original->parameters[i].bytes == place.bytes)
            memcpy(words + place.offset,
                   (char *)twin->launch->words + original->parameters[i].offset, place.bytes);
        else
            scope_fail(&twin->scope, "its parameter p%u has another size than the kernel's", i);
    }
}

const char *twin_launch_make(struct launch *launch, struct twin_use *twin,
                             const struct device *device)
{
    struct twin_function function;
    *launch = (struct launch){0};
    const char *reason = twin_code_load(&function, device, twin->reference);
    if (reason)
        return reason;
    size_t bytes = function.kernel->parameter_bytes;
    char *words = calloc(bytes + 1, 1);
    if (!words)
        return PAUSE_TOO_LARGE;
    CUlaunchConfig config = config_bind(twin, &function);
    words_write(twin, &function, words);
    launch_init_kernel(launch, function.handle, &config, false, NULL,
                       (void *[]){CU_LAUNCH_PARAM_BUFFER_POINTER, words,
                                  CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END});
    free(words);
    if (config.sharedMemBytes > PLAIN_SHARED_BYTES)
        cu.FuncSetAttribute(function.handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                            (int)config.sharedMemBytes);
    return launch->kernel ? twin_reason(twin) : PAUSE_TOO_LARGE;
}

/* The copy is aligned as the output is, which the twin may count on. */
const char *twin_queue_for_op(struct twin_use *twin, const struct device *device, uint64_t scratch)
{
    const struct view *out = twin->operands[0].view;
    struct view copy = *out;
    struct launch launch;
    copy.address = scratch + out->address % ALIGNMENT;
    twin->operands[0].value = (double)copy.address;
    const char *reason = twin_launch_make(&launch, twin, device);
    if (!reason)
        reason = pause_error(
            cu.MemcpyAsync(copy.address, out->address, (uint64_t)view_bytes(out), device->stream));
    if (!reason)
        reason = pause_error(launch_submit(&launch, device->stream));
    launch_free(&launch);
    struct op_args args = {.result = twin->plan->stages[twin->plan->outputs->stage].result};
    args.inputs[ADOPT_VALUES] = copy;
    args.inputs[ADOPT_ALLOWANCES] = view_dense(args.result, ELEMENT_EXPECTED, copy.shape);
    return reason ? reason : reference_adopt(device, &args);
}
