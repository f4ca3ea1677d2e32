/* kshim's own kernels, on the CPU. The reference product knows only fp32 with no epilogue, which
 * is enough to drive the host side of a shadow check. */
#include "tests/standin/internal.h"

#include "kernels/compare.h"
#include "kernels/flush.h"
#include "kernels/gemm.h"
#include "kernels/pages.h"

#include <float.h>
#include <math.h>
#include <string.h>

bool cache_is_cold;

static uint64_t checksum(const unsigned char *bytes, size_t count)
{
    uint64_t sum = 0;
    for (size_t at = 0; at < count; at += sizeof sum) {
        uint64_t word = 0;
        if (count - at >= sizeof word)
            memcpy(&word, bytes + at, sizeof word);
        else
            memcpy(&word, bytes + at, count - at);
        sum = (sum ^ sum >> 32 ^ word) * 0x9e3779b97f4a7c15 + 1;
    }
    return sum;
}

static bool pages_sum(const struct standin_launch *launch)
{
    const struct pages_args *args = (const void *)launch->params;
    struct page *pages = memory_at(args->pages, launch->grid[0] * sizeof *pages);
    for (unsigned i = 0; pages && i < launch->grid[0]; i++) {
        const void *live = memory_at(pages[i].address[PAGE_LIVE], pages[i].bytes);
        if (live)
            pages[i].sum[PAGE_LIVE] = checksum(live, pages[i].bytes);
    }
    return true;
}

static void page_copy(struct page *page, const struct pages_args *args)
{
    if (args->changed_only && page->sum[PAGE_LIVE] == page->sum[args->saved])
        return;
    if (args->save)
        page->sum[args->saved] = page->sum[PAGE_LIVE];
    if (!page->address[args->saved])
        return;
    void *live = memory_at(page->address[PAGE_LIVE], page->bytes);
    void *image = memory_at(page->address[args->saved], page->bytes);
    counters.shared_restores += !args->save && memory_is_shared(page->address[PAGE_LIVE]);
    if (live && image)
        memcpy(args->save ? image : live, args->save ? live : image, page->bytes);
}

static bool pages_copy(const struct standin_launch *launch)
{
    const struct pages_args *args = (const void *)launch->params;
    struct page *pages = memory_at(args->pages, launch->grid[0] * sizeof *pages);
    for (unsigned i = 0; pages && i < launch->grid[0]; i++)
        page_copy(&pages[i], args);
    return true;
}

static bool flush(const struct standin_launch *launch)
{
    const struct flush_args *args = (const void *)launch->params;
    cache_is_cold = memory_at(args->address, args->bytes) && args->bytes >= 2ull * STANDIN_L2_BYTES;
    return true;
}

static double matrix_load(const struct matrix *x, int64_t batch, int64_t row, int64_t column)
{
    int64_t at = row * x->row_stride + column * x->column_stride + batch * x->batch_stride;
    const float *element = memory_at(x->address + at * sizeof *element, sizeof *element);
    return element && x->type == ELEMENT_F32 && !x->indirect ? *element : NAN;
}

static bool gemm(const struct standin_launch *launch)
{
    const struct gemm_args *args = (const void *)launch->params;
    int64_t count = args->m * args->n * args->batch;
    double *reference = memory_at(args->reference, count * sizeof *reference);
    float *magnitude = memory_at(args->magnitude, count * sizeof *magnitude);
    for (int64_t at = 0; reference && magnitude && at < count; at++) {
        int64_t row = at % args->m, column = at / args->m % args->n, batch = at / args->m / args->n;
        double sum = args->beta != 0 ? args->beta * matrix_load(&args->c, batch, row, column) : 0;
        double size = fabs(sum);
        for (int64_t i = 0; i < args->k; i++) {
            double term = args->alpha * matrix_load(&args->a, batch, row, i) *
                          matrix_load(&args->b, batch, i, column);
            sum += term;
            size += fabs(term);
        }
        reference[at] = sum;
        magnitude[at] = (float)size;
    }
    return true;
}

static struct comparison element_compare(double output, double reference, double slack, int64_t at)
{
    double error = fabs(output - reference), ulp = fmax(fabs(reference) * FLT_EPSILON, FLT_MIN);
    return (struct comparison){
        .error_squares = error * error,
        .reference_squares = reference * reference,
        .max_abs = error,
        .max_ulp = error / ulp,
        .max_abs_at = at,
        .nonfinite_at = COMPARE_NOWHERE,
        .unequal = output != (float)reference,
        .beyond_bound = error > ulp + slack,
    };
}

static bool compare(const struct standin_launch *launch)
{
    const struct compare_args *args = (const void *)launch->params;
    int64_t count = args->m * args->n * args->batch;
    const double *reference = memory_at(args->reference, count * sizeof *reference);
    const float *magnitude = memory_at(args->magnitude, count * sizeof *magnitude);
    struct comparison *results = memory_at(args->results, COMPARE_BLOCKS * sizeof *results);
    if (!reference || !magnitude || !results)
        return true;
    for (int i = 0; i < COMPARE_BLOCKS; i++)
        results[i] =
            (struct comparison){.max_abs_at = COMPARE_NOWHERE, .nonfinite_at = COMPARE_NOWHERE};
    for (int64_t at = 0; at < count; at++) {
        double output = matrix_load(&args->output, at / args->m / args->n, at % args->m,
                                    at / args->m % args->n);
        struct comparison one =
            element_compare(output, reference[at], args->slack * magnitude[at], at);
        comparison_merge(&results[at % COMPARE_BLOCKS], &one);
    }
    return true;
}

static const struct standin_kernel own_kernels[] = {
    {"kshim_pages_sum", pages_sum, {sizeof(struct pages_args)}},
    {"kshim_pages_copy", pages_copy, {sizeof(struct pages_args)}},
    {"kshim_flush", flush, {sizeof(struct flush_args)}},
    {"kshim_gemm", gemm, {sizeof(struct gemm_args)}},
    {"kshim_compare", compare, {sizeof(struct compare_args)}},
    {NULL},
};

_Static_assert(sizeof(struct gemm_args) <= sizeof((struct standin_launch *)0)->params,
               "the largest parameter fits in a launch");

const struct standin_code own_code = {.kernels = own_kernels};
