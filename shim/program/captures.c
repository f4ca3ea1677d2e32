#include "shim/program/captures.h"

#include "shim/program/floats.h"
#include "shim/program/table.h"

#include <stdlib.h>
#include <string.h>

#define MAX_CAPTURES (1u << 18)
#define MAX_PRODUCTS (1u << 16)

struct capture {
    uint64_t key;
    uint64_t contents; /* node handles are reused, and a node can be changed after capture */
    struct origin origin;
};

static PROCESS_STATE struct table by_node, by_trail, products;
static PROCESS_STATE bool has_left_out;

/* The library reads alpha and beta during the call, unless they are on the device. */
static void factor_keep(uint32_t *kept, const struct product *product, const void *factor)
{
    if (factor && !product->unsupported && !product->factors_on_device)
        memcpy(kept, factor, element_bytes(product->factor_type));
}

/* With no padding or address left in it that would tell equal products apart. */
static void product_pack(struct captured_product *packed, const struct product *product)
{
    memset(packed, 0, sizeof *packed);
    memcpy(&packed->product, product, sizeof *product);
    factor_keep(&packed->alpha, product, product->alpha);
    factor_keep(&packed->beta, product, product->beta);
    packed->product.stream = NULL;
    if (!product->factors_on_device)
        packed->product.alpha = packed->product.beta = NULL;
    packed->key = XXH3_64bits(packed, sizeof *packed);
}

void captures_copy_product(struct captured_product *copy, const struct product *product)
{
    product_pack(copy, product);
    if (!product->factors_on_device) {
        copy->product.alpha = &copy->alpha;
        copy->product.beta = &copy->beta;
    }
}

struct captured_product *captures_keep_product(const struct product *product)
{
    struct captured_product wanted;
    product_pack(&wanted, product);
    struct captured_product *kept =
        table_get_within(&products, wanted.key, sizeof *kept, MAX_PRODUCTS);
    if (kept && !kept->product.function)
        captures_copy_product(kept, product);
    return kept;
}

static uint64_t launch_contents(const struct launch *launch)
{
    if (launch->kind != TRACE_KERNEL)
        return key_join(launch->kind == TRACE_MEMSET, launch->bytes);
    return XXH3_64bits_withSeed(launch->words, launch->word_count * sizeof *launch->words,
                                launch->kernel ? launch->kernel->name_key : 0);
}

static void capture_put(struct table *table, uint64_t key, uint64_t contents, struct origin origin)
{
    if (table_count(table) > MAX_CAPTURES)
        table_clear(table);
    struct capture *capture = table_get(table, key, sizeof *capture);
    if (capture)
        *capture = (struct capture){key, contents, origin};
}

void captures_add(CUgraphNode node, const struct launch *launch)
{
    if (node)
        capture_put(&by_node, (uintptr_t)node, launch_contents(launch), launch->origin);
}

void captures_leave_out(void)
{
    has_left_out = true;
}

void captures_seal(CUgraph graph)
{
    bool is_whole = !has_left_out;
    has_left_out = false;
    if (!is_whole)
        return;
    size_t count = 0;
    CUgraphNode *nodes =
        cu.GraphGetNodes(graph, NULL, &count) ? NULL : calloc(count + 1, sizeof(CUgraphNode));
    if (!nodes || !count || cu.GraphGetNodes(graph, nodes, &count))
        count = 0;
    uint64_t trail = 0;
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type;
        const struct capture *capture = table_find(&by_node, (uintptr_t)nodes[i]);
        if (!capture || cu.GraphNodeGetType(nodes[i], &type) || type != CU_GRAPH_NODE_TYPE_KERNEL)
            continue;
        trail = key_join(trail, capture->contents);
        capture_put(&by_trail, trail, capture->contents, capture->origin);
    }
    free(nodes);
}

void captures_recall(CUgraphNode node, struct launch *launch, uint64_t *trail)
{
    uint64_t contents = launch_contents(launch);
    const struct capture *capture = table_find(&by_node, (uintptr_t)node);
    if (launch->kind == TRACE_KERNEL) {
        *trail = key_join(*trail, contents);
        if (!capture || capture->contents != contents)
            capture = table_find(&by_trail, *trail);
    }
    if (capture && capture->contents == contents)
        launch->origin = capture->origin;
}
