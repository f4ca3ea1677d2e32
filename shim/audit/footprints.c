#include "shim/audit/footprints.h"

#include "shim/audit/glimpses.h"
#include "shim/examine/binding.h"
#include "shim/examine/setup.h"
#include "shim/program/allocations.h"
#include "shim/program/config.h"
#include "shim/program/recorder.h"
#include "shim/program/table.h"

#include <sys/param.h>

#define MAX_FOOTPRINTS (1u << 16)
#define EARLY_FOOTPRINTS 4 /* of a kernel on one grid: so many are taken for warm-up */

struct footprint {
    uint64_t key;
    uint32_t id;
    uint64_t runs, due_at;
    struct operands operands;
};

/* A quick way to a footprint, by a hash of all the parameters. */
struct shortcut {
    uint64_t key;
    struct footprint *footprint;
};

struct shape {
    uint64_t key;
    uint64_t footprints;
};

static PROCESS_STATE struct {
    struct table known, shortcuts, shapes;
    uint32_t last_id;
    struct plan plan;
} footprints;

static THREAD_STATE struct {
    struct matrix a, b, d;
    int64_t m, n, k, batch;
    enum element_type compute;
    bool is_known;
} expected;

void footprints_start(void)
{
    if (config.audit)
        setup_need_rules();
}

void footprints_expect_product(const struct product *product)
{
    const struct gemm *gemm = &product->gemm;
    if (config.audit)
        expected = (__typeof__(expected)){
            gemm->a,     gemm->b,          product->d,
            gemm->m,     gemm->n,          gemm->k,
            gemm->batch, product->compute, !product->unsupported && !gemm->a.indirect};
}

/* Only memory on a GPU counts. */
static struct trace_operand *operand_add(struct operands *operands, enum trace_role role,
                                         uint64_t address, double bytes)
{
    const struct allocation *allocation = allocations_find(address);
    if (!allocation || allocation->kind == MEMORY_HOST || operands->count == MAX_OPERANDS)
        return NULL;
    for (size_t i = 0; i < operands->count; i++)
        if (operands->items[i].address == address && operands->items[i].role == role)
            return NULL;
    double reach = (double)allocations_reach(address);
    operands->items[operands->count] = (struct trace_operand){
        .role = role, .address = address, .bytes = (uint64_t)MAX(MIN(bytes, reach), 0)};
    return &operands->items[operands->count++];
}

static trace_id type_string(uint32_t type)
{
    return recorder_string(type_traits_of(type).name);
}

static void matrix_add(struct operands *operands, enum trace_role role, const struct matrix *matrix,
                       int64_t rows, int64_t columns)
{
    double last = (double)(rows - 1) * (double)matrix->row_stride +
                  (double)(columns - 1) * (double)matrix->column_stride +
                  (double)(expected.batch - 1) * (double)matrix->batch_stride;
    struct trace_operand *operand = operand_add(operands, role, matrix->address,
                                                (last + 1) * type_traits_of(matrix->type).bytes);
    if (operand) {
        operand->type = type_string(matrix->type);
        operand->compute = type_string(expected.compute);
    }
}

static void operands_of_product(struct operands *operands)
{
    matrix_add(operands, TRACE_ROLE_INPUT, &expected.a, expected.m, expected.k);
    matrix_add(operands, TRACE_ROLE_INPUT, &expected.b, expected.k, expected.n);
    matrix_add(operands, TRACE_ROLE_OUTPUT, &expected.d, expected.m, expected.n);
}

static void operands_of_plan(struct operands *operands, const struct plan *plan)
{
    for (size_t i = 0; i < plan->tensor_count; i++) {
        const struct plan_tensor *tensor = &plan->tensors[i];
        struct trace_operand *operand =
            operand_add(operands, tensor->is_output ? TRACE_ROLE_OUTPUT : TRACE_ROLE_INPUT,
                        tensor->view.address, view_bytes(&tensor->view));
        if (operand)
            operand->type = type_string(tensor->view.type);
    }
}

static bool launch_is_of_product(const struct launch *launch)
{
    return launch->kind == TRACE_KERNEL && launch->call && expected.is_known;
}

static void operands_find(struct operands *operands, const struct launch *launch)
{
    if (launch->kind != TRACE_KERNEL) {
        operand_add(operands, TRACE_ROLE_INPUT, launch->source, (double)launch->bytes);
        operand_add(operands, TRACE_ROLE_OUTPUT, launch->address, (double)launch->bytes);
    } else if (launch_is_of_product(launch)) {
        operands_of_product(operands);
    } else if (!binding_refusal(launch) && !binding_make(&footprints.plan, launch, NULL)) {
        operands_of_plan(operands, &footprints.plan);
    } else {
        for (size_t i = 0; i < launch->word_count; i++)
            operand_add(operands, TRACE_ROLE_UNKNOWN, launch->words[i], INFINITY);
    }
}

static void footprint_write(struct footprint *footprint, const struct launch *launch,
                            uint64_t shape_key)
{
    footprint->id = ++footprints.last_id;
    operands_find(&footprint->operands, launch);
    for (size_t i = 0; i < footprint->operands.count; i++) {
        footprint->operands.items[i].footprint = footprint->id;
        recorder_add(
            &(struct trace_record){.tag = TRACE_OPERAND, .operand = footprint->operands.items[i]});
    }
    struct shape *shape = table_get(&footprints.shapes, shape_key, sizeof *shape);
    if (shape && launch->kind == TRACE_KERNEL && shape->footprints++ < EARLY_FOOTPRINTS)
        glimpses_see_warm_up();
}

/* What tells launches apart, besides a kernel's parameters. */
static uint64_t surroundings_key(const struct launch *launch, uint64_t shape_key)
{
    const uint64_t transfer[] = {launch->address, launch->source, launch->bytes};
    const uint64_t product[] = {expected.a.address, expected.b.address, expected.d.address,
                                expected.compute};
    return launch_is_of_product(launch)
               ? XXH3_64bits_withSeed(product, sizeof product, shape_key)
               : XXH3_64bits_withSeed(transfer, sizeof transfer, shape_key);
}

static struct footprint *footprint_get(const struct launch *launch)
{
    uint64_t shape_key = key_join((uintptr_t)launch->kernel, launch_blocks(launch));
    uint64_t key = surroundings_key(launch, shape_key);
    size_t bytes = launch->word_count * sizeof *launch->words;
    struct shortcut *shortcut = table_get(
        &footprints.shortcuts, XXH3_64bits_withSeed(launch->words, bytes, key), sizeof *shortcut);
    if (!shortcut || shortcut->footprint)
        return shortcut ? shortcut->footprint : NULL;
    struct footprint *footprint =
        table_get(&footprints.known, key_join(key, launch_signature(launch)), sizeof *footprint);
    if (footprint && !footprint->id)
        footprint_write(footprint, launch, shape_key);
    return shortcut->footprint = footprint;
}

uint32_t footprint_see(const struct launch *launch)
{
    if (table_count(&footprints.shortcuts) > MAX_FOOTPRINTS) {
        table_clear(&footprints.shortcuts);
        table_clear(&footprints.known);
    }
    if (launch->origin.product)
        footprints_expect_product(&launch->origin.product->product);
    struct footprint *footprint = footprint_get(launch);
    if (!footprint)
        return 0;
    /* Memory may be given new contents, so it is read again, at ever longer intervals. */
    if (launch->kind == TRACE_KERNEL && ++footprint->runs >= footprint->due_at &&
        glimpses_want(&footprint->operands))
        footprint->due_at = 2 * footprint->runs;
    return footprint->id;
}
