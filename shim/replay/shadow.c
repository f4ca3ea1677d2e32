#include "shim/replay/shadow.h"

#include "kernels/compare.h"
#include "shim/program/allocations.h"
#include "shim/program/floats.h"
#include "shim/program/recorder.h"
#include "shim/program/steps.h"
#include "shim/replay/pause.h"

#include <stdlib.h>
#include <sys/param.h>

#define RESULTS_BYTES (COMPARE_BLOCKS * sizeof(struct comparison))
#define MAX_BLOCKS (1 << 20)

static const char OUTSIDE[] = "an operand lies outside the memory that kshim saw allocated";

static PROCESS_STATE struct {
    struct device *device;
    struct trace_check check; /* its call is 0 while none is pending */
    struct compare_args compare;
} shadow;

bool shadow_pending(void)
{
    return shadow.check.call;
}

void shadow_cancel(uint64_t call)
{
    if (!call || call == shadow.check.call)
        shadow.check.call = 0;
}

static bool span_is_allocated(uint64_t address, double bytes, size_t alignment)
{
    return address % alignment == 0 && bytes <= (double)allocations_reach(address);
}

/* The library may reject what it was given, but our kernel would fault on it. Sizes are worked
 * out in doubles, which cannot overflow and are exact for any that could be allocated. */
static const char *matrix_validate(const struct device *device, const struct matrix *matrix,
                                   int64_t rows, int64_t columns, int64_t batch)
{
    size_t size = element_bytes(matrix->type);
    if (matrix->row_stride < 0 || matrix->column_stride < 0 || matrix->batch_stride < 0)
        return "an operand has a negative stride";
    double bytes = (double)size * (1 + (double)(rows - 1) * (double)matrix->row_stride +
                                   (double)(columns - 1) * (double)matrix->column_stride +
                                   (double)(batch - 1) * (double)matrix->batch_stride);
    if (!matrix->indirect)
        return span_is_allocated(matrix->address, bytes, size) ? NULL : OUTSIDE;

    uint64_t *pointers;
    if (!span_is_allocated(matrix->address, (double)batch * sizeof *pointers, sizeof *pointers))
        return OUTSIDE;
    if (!(pointers = calloc((size_t)batch, sizeof *pointers)))
        return PAUSE_TOO_LARGE;
    const char *reason = pause_error(
        device_copy(device, (uintptr_t)pointers, matrix->address, batch * sizeof *pointers));
    for (int64_t i = 0; !reason && i < batch; i++)
        reason = span_is_allocated(pointers[i], bytes, size) ? NULL : OUTSIDE;
    free(pointers);
    return reason;
}

static const char *operands_validate(const struct device *device, const struct gemm_args *gemm,
                                     const struct matrix *d)
{
    const char *reason = matrix_validate(device, d, gemm->m, gemm->n, gemm->batch);
    if (!reason && gemm->alpha != 0 && gemm->k)
        reason = matrix_validate(device, &gemm->a, gemm->m, gemm->k, gemm->batch);
    if (!reason && gemm->alpha != 0 && gemm->k)
        reason = matrix_validate(device, &gemm->b, gemm->k, gemm->n, gemm->batch);
    if (!reason && gemm->beta != 0)
        reason = matrix_validate(device, &gemm->c, gemm->m, gemm->n, gemm->batch);
    if (!reason && gemm->bias.address)
        reason = matrix_validate(device, &gemm->bias, gemm->m, gemm->n, gemm->batch);
    return reason;
}

static const char *factor_read(double *value, const struct device *device,
                               const struct product *product, const void *factor)
{
    uint32_t copy;
    size_t size = element_bytes(product->factor_type);
    if (!factor)
        return "alpha or beta is missing";
    if (product->factors_on_device) {
        if (!span_is_allocated((uintptr_t)factor, (double)size, size))
            return OUTSIDE;
        CUresult result = device_copy(device, (uintptr_t)&copy, (uintptr_t)factor, size);
        if (result)
            return driver_error(result);
        factor = &copy;
    }
    *value = element_load(product->factor_type, factor);
    return NULL;
}

/* A worst case, as a share of the sum of the terms' sizes: inputs cut to the compute type, every
 * addition truncated, and partial sums kept in the output type. No right product exceeds it. */
static double slack_of(const struct product *product)
{
    static const double input_error[] = {[PRECISION_TF32] = 0x1p-10,
                                         [PRECISION_FAST_FP16] = 0x1p-11,
                                         [PRECISION_FAST_BF16] = 0x1p-8,
                                         [PRECISION_FP16] = 0};
    static const double output_error[] = {
        [ELEMENT_F32] = 0x1p-24, [ELEMENT_F16] = 0x1p-11, [ELEMENT_BF16] = 0x1p-8};
    double sum_error = product->precision == PRECISION_FP16 ? 0x1p-10 : 0x1p-23;
    double slack = 2 * input_error[product->precision] + (double)(product->gemm.k + 4) * sum_error +
                   output_error[product->d.type];
    /* GELU's slope peaks at 1.13, and the hardware's tanh is good to 11 bits. */
    return product->gemm.activation == ACTIVATION_GELU ? 1.13 * slack + 0x1p-10 : slack;
}

static double tile_count(const struct gemm_args *gemm)
{
    int64_t rows = howmany(gemm->m, GEMM_TILE), columns = howmany(gemm->n, GEMM_TILE);
    return (double)rows * (double)columns * (double)gemm->batch;
}

/* Cautious: a processor sums 4 terms a nanosecond, or fewer where fp64 is slow. */
static double reference_ns(const struct device *device, const struct gemm_args *gemm)
{
    int ratio = device_attribute(device, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
    int processors = device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    double rate = MAX(processors, 1) * 32.0 / MAX(ratio, 8);
    return tile_count(gemm) * GEMM_TILE * GEMM_TILE * (double)gemm->k / rate;
}

const char *shadow_reserve(struct device *device, const struct product *product)
{
    const struct gemm_args *gemm = &product->gemm;
    if ((double)gemm->m * (double)gemm->n * (double)gemm->batch > 0x1p48)
        return PAUSE_TOO_LARGE;
    uint64_t elements = (uint64_t)(gemm->m * gemm->n * gemm->batch);
    return pause_reserve(device, SCRATCH_SHADOW,
                         RESULTS_BYTES + elements * (sizeof(double) + sizeof(float)));
}

static const char *reference_run(struct device *device, struct gemm_args *gemm,
                                 uint64_t deadline_ns)
{
    if ((double)clock_ns() + reference_ns(device, gemm) > (double)deadline_ns)
        return PAUSE_TOO_LONG;
    uint64_t elements = (uint64_t)(gemm->m * gemm->n * gemm->batch);
    gemm->reference = device->scratch[SCRATCH_SHADOW].address + RESULTS_BYTES;
    gemm->magnitude = gemm->reference + elements * sizeof(double);
    CUresult result =
        device_launch(device, OWN_GEMM, (uint64_t)MIN(tile_count(gemm), MAX_BLOCKS), gemm);
    return pause_error(result ? result : cu.StreamSynchronize(device->stream));
}

static struct trace_check check_describe(const struct product *product)
{
    static const char *const types[] = {
        [ELEMENT_F32] = "fp32", [ELEMENT_F16] = "fp16", [ELEMENT_BF16] = "bf16"};
    static const char *const precisions[] = {[PRECISION_FP32] = "fp32",
                                             [PRECISION_TF32] = "tf32",
                                             [PRECISION_FAST_FP16] = "fast fp16",
                                             [PRECISION_FAST_BF16] = "fast bf16",
                                             [PRECISION_FP16] = "fp16"};
    static const char *const epilogues[][2] = {[ACTIVATION_NONE] = {NULL, "bias"},
                                               [ACTIVATION_RELU] = {"relu", "bias+relu"},
                                               [ACTIVATION_GELU] = {"gelu", "bias+gelu"}};
    const struct gemm_args *gemm = &product->gemm;
    return (struct trace_check){
        .step = steps_current()->index,
        .function = recorder_string(product->function),
        .input_type = recorder_string(types[gemm->a.type]),
        .output_type = recorder_string(types[product->d.type]),
        .compute_type = recorder_string(precisions[product->precision]),
        .epilogue = recorder_string(epilogues[gemm->activation][gemm->bias.address != 0]),
        .m = gemm->m,
        .n = gemm->n,
        .k = gemm->k,
        .batch = gemm->batch,
    };
}

const char *shadow_begin(struct device *device, const struct product *product, uint64_t call,
                         trace_id layer)
{
    if (product->unsupported)
        return product->unsupported;
    if (shadow_pending())
        return "another thread's product was being checked";
    struct gemm_args gemm = product->gemm;
    uint64_t deadline;
    const char *reason = pause_begin(device, &deadline);
    if (reason || (reason = factor_read(&gemm.alpha, device, product, product->alpha)) ||
        (reason = factor_read(&gemm.beta, device, product, product->beta)) ||
        (reason = operands_validate(device, &gemm, &product->d)) ||
        (reason = shadow_reserve(device, product)) ||
        (reason = reference_run(device, &gemm, deadline)))
        return reason;

    shadow.device = device;
    shadow.check = check_describe(product);
    shadow.check.call = call;
    shadow.check.layer = layer;
    shadow.compare = (struct compare_args){
        .output = product->d,
        .m = gemm.m,
        .n = gemm.n,
        .batch = gemm.batch,
        .reference = gemm.reference,
        .magnitude = gemm.magnitude,
        .slack = slack_of(product),
        .results = device->scratch[SCRATCH_SHADOW].address,
    };
    return NULL;
}

static void check_record(struct trace_check check, const struct comparison *total)
{
    uint64_t worst = total->nonfinite_wrong ? total->nonfinite_at : total->max_abs_at;
    if (worst != COMPARE_NOWHERE) {
        check.worst_row = worst % check.m;
        check.worst_column = worst / check.m % check.n;
        check.worst_batch = worst / check.m / check.n;
    }
    check.error_squares = total->error_squares;
    check.reference_squares = total->reference_squares;
    check.max_abs = total->max_abs;
    check.max_ulp = total->max_ulp;
    check.nans = total->nans;
    check.infs = total->infs;
    check.nonfinite_wrong = total->nonfinite_wrong;
    check.unequal = total->unequal;
    check.beyond_bound = total->beyond_bound;
    recorder_add(&(struct trace_record){.tag = TRACE_CHECK, .check = check});
}

static const char *output_compare(void)
{
    _Static_assert(RESULTS_BYTES <= DEVICE_MAILBOX_BYTES, "the results fit the mailbox");
    const struct compare_args *args = &shadow.compare;
    struct comparison *parts = shadow.device->mailbox;
    /* Another thread may have freed the output since. */
    const char *reason =
        matrix_validate(shadow.device, &args->output, args->m, args->n, args->batch);
    if (reason)
        return reason;
    CUresult result = device_launch(shadow.device, OWN_COMPARE, COMPARE_BLOCKS, &shadow.compare);
    if (result ||
        (result = device_copy(shadow.device, (uintptr_t)parts, args->results, RESULTS_BYTES)))
        return driver_error(result);
    for (int i = 1; i < COMPARE_BLOCKS; i++)
        comparison_merge(&parts[0], &parts[i]);
    check_record(shadow.check, &parts[0]);
    return NULL;
}

const char *shadow_finish(uint64_t call)
{
    if (shadow.check.call != call)
        return "the program needed the reference's memory";
    uint64_t deadline;
    const char *reason = pause_begin(shadow.device, &deadline);
    if (!reason)
        reason = output_compare();
    shadow_cancel(call);
    return reason;
}
