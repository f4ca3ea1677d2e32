#include "shim/hook/work.h"

#include "shim/examine/ab/shapes.h"
#include "shim/examine/examine.h"
#include "shim/hook/session.h"
#include "shim/program/captures.h"
#include "shim/program/discovery.h"
#include "shim/program/gate.h"
#include "shim/program/ranges.h"
#include "shim/program/recorder.h"
#include "shim/program/stacks.h"
#include "shim/program/steps.h"
#include "shim/program/streams.h"
#include "shim/program/table.h"
#include "shim/replay/window.h"
#include "shim/timing/activity.h"
#include "shim/whatif/tally.h"
#include "shim/whatif/unrolled.h"

#include <errno.h>

static PROCESS_STATE uint64_t last_launch, last_call;

/* The library call that this thread is in, if `id` is not 0. */
static THREAD_STATE struct {
    uint64_t id;
    struct naming naming;
    struct captured_product *kept; /* if it is being captured, or its launches need it */
    uint32_t shape;
    uint32_t kernels;
    bool shadowed;
    struct change *change;
    CUstream stream; /* these two are for the change */
    CUcontext context;
} library;

static void step_advance(const struct cue *cue, bool weight_returns)
{
    if (weight_returns || steps_loop_returns(cue)) {
        examine_step_end();
        tally_flush();
        steps_begin(cue);
    }
    steps_see(cue);
}

static struct naming step_place(struct cue cue, const struct sighting *sighting)
{
    cue.has_weights = sighting->tensors[0];
    step_advance(&cue, steps_weight_returns(sighting));
    return steps_see_weights(sighting);
}

/* A checkpoint may be mapped only while it is being uploaded, or may never be uploaded as it is. */
static void checkpoints_look(void)
{
    if (!weights_checkpoints() && steps_current()->index == 0)
        checkpoints_discover();
}

static struct naming kernel_place(const struct call *call, struct sighting *sighting)
{
    const struct launch *launch = &call->launch;
    checkpoints_look();
    *sighting = names_of_launch(call->device, launch);
    return step_place(
        (struct cue){.site = key_join((uintptr_t)launch->kernel, launch->origin.stack),
                     .signature = launch_signature(launch),
                     .shape = key_join((uintptr_t)launch->kernel, launch_blocks(launch)),
                     .blocks = launch_blocks(launch),
                     .name = launch->kernel ? launch->kernel->name : 0},
        sighting);
}

static bool address_is_host(uint64_t address)
{
    const struct allocation *allocation = allocations_find(address);
    unsigned type = CU_MEMORYTYPE_HOST;
    if (!allocation)
        cu.PointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    return allocation ? allocation->kind == MEMORY_HOST : type == CU_MEMORYTYPE_HOST;
}

static struct launch transfer_describe(const struct call *call)
{
    enum trace_launch_kind kind = call->kind == CALL_MEMSET ? TRACE_MEMSET : call->direction;
    if (call->source)
        kind = launch_direction(address_is_host(call->source), address_is_host(call->address));
    return (struct launch){.kind = kind,
                           .address = call->address,
                           .source = call->source,
                           .bytes = call->bytes,
                           .value = call->value,
                           .element_bytes = call->element_bytes};
}

static void transfer_place(const struct call *call)
{
    const struct launch *launch = &call->launch;
    uint64_t host = call->host ? (uintptr_t)call->host : launch_host_end(launch);
    struct allocation *staging = allocations_find(host);
    if (staging)
        staging->is_staging = true;
    if (launch->kind == TRACE_DOWNLOAD)
        steps_see_wait();
    else if (launch->kind == TRACE_UPLOAD && launch->bytes >= WEIGHT_SAMPLE_BYTES)
        checkpoints_discover();
}

static struct origin origin_here(void)
{
    return (struct origin){stacks_capture(), ranges_current(), library.kept};
}

static uint32_t kernel_shape(const struct launch *launch)
{
    return launch->kernel
               ? shapes_see(&(struct subject){.launch = launch, .layer = launch->naming.layer})
               : 0;
}

static void kernel_alter(struct call *call, const struct sighting *sighting)
{
    const struct launch *launch = &call->launch;
    struct target target = {
        .device = call->device,
        .stream = call->stream,
        .subject = {.launch = launch, .first_launch = launch->id, .layer = launch->naming.layer},
        .sighting = sighting};
    struct change *change = change_plan(&target);
    call->examined = examine_launch(call->device, launch, call->stream, change_alteration(change));
    call->change = change ? change_begin(change, &target) : NULL;
    call->is_substituted = call->change && call->change->alteration.replaces;
}

void work_launch_begin(struct call *call)
{
    struct launch *launch = &call->launch;
    if (call->kind == CALL_KERNEL)
        launch_init_kernel(launch, call->function, call->config, call->cooperative, call->params,
                           call->extra);
    else
        *launch = transfer_describe(call);
    launch->origin = origin_here();
    launch->call = library.id;
    if (call->captured)
        return;

    struct sighting sighting;
    if (library.id)
        launch->naming = library.naming;
    else if (launch->kind == TRACE_KERNEL)
        launch->naming = kernel_place(call, &sighting);
    else
        transfer_place(call);
    launch->id = ++last_launch;
    launch->shape = library.id ? library.shape : kernel_shape(launch);
    if (what_ifs_exist() && !library.id && launch->kind == TRACE_KERNEL)
        kernel_alter(call, &sighting);
    else
        call->examined = examine_launch(call->device, launch, call->stream, NULL);
    call->step = steps_current()->index;
    activity_ticket(TICKET_LAUNCH, launch->id, 0);
}

static void code_note(bool *has_run)
{
    if (!*has_run)
        steps_see_new_code();
    *has_run = true;
}

/* A node that was never captured has the stack and range of its graph's launch. */
static void launch_record(const struct call *call, const struct launch *launch, uint32_t stream,
                          uint32_t graph, bool altered)
{
    struct trace_record record = {.tag = TRACE_LAUNCH, .launch = launch_describe(launch)};
    if (!record.launch.stack)
        record.launch.stack = call->launch.origin.stack;
    if (!record.launch.range)
        record.launch.range = call->launch.origin.range;
    record.launch.step = call->step;
    record.launch.graph = graph;
    record.launch.altered = altered;
    record.launch.thread = gate_thread();
    record.launch.stream = stream;
    record.launch.device = call->device ? (uint32_t)call->device->ordinal : 0;
    recorder_add(&record);
    if (launch->kernel)
        code_note(&launch->kernel->has_run);
    activity_count_hooked(launch->kind == TRACE_KERNEL);
}

void work_launch_accepted(struct call *call)
{
    struct launch *launch = &call->launch;
    library.kernels += launch->kind == TRACE_KERNEL;
    if (call->captured) {
        captures_add(stream_captured_node(call->stream), launch);
        return;
    }
    bool altered = call->change ? change_end(call->change, call->stream, call->context, true)
                                : library.change && launch->kind == TRACE_KERNEL;
    call->change = NULL;
    launch_record(call, launch, streams_id(call->stream, call->context), 0, altered);
    if (launch->address)
        probes_overwritten(launch->address, launch->bytes, launch->kind == TRACE_UPLOAD);
    if (call->examined.is_windowed)
        window_add(launch);
}

/* A graph lies within one step, so a step begins at it if any of its nodes would begin one. It
 * opens as its first kernel with a weight does, or else as its first kernel. */
static void graph_place(struct call *call, struct graph *graph)
{
    struct cue cue = {.site = key_join(graph->id, 0)};
    cue.signature = cue.shape = cue.site;
    checkpoints_look();
    graph_name(graph, call->device);
    bool weight_returns = false;
    for (size_t rank = 0; rank < graph->count; rank++) {
        const struct graph_node *node = graph_node_at(graph, rank);
        if (!graph_node_runs(node) || !node->launch.kernel)
            continue;
        if (!cue.name || (!cue.has_weights && node->sighting.tensors[0])) {
            cue.name = node->launch.kernel->name;
            cue.blocks = launch_blocks(&node->launch);
        }
        weight_returns |= steps_weight_returns(&node->sighting);
        cue.has_weights |= node->sighting.tensors[0] != NULL;
    }
    cue.shape = key_join(cue.shape, cue.blocks);
    step_advance(&cue, weight_returns);
}

/* Each run of a captured product is a call of its own. */
static void nodes_number(const struct graph *graph)
{
    const struct captured_product *product = NULL;
    uint32_t kernels = 0, shape = 0;
    for (size_t rank = 0; rank < graph->count; rank++) {
        struct graph_node *node = graph_node_at(graph, rank);
        struct launch *launch = &node->launch;
        launch->id = ++last_launch;
        if (!graph_node_runs(node))
            continue;
        launch->naming = steps_see_weights(&node->sighting);
        if (launch->origin.product &&
            (launch->origin.product != product || kernels == launch->origin.product->kernels)) {
            product = launch->origin.product;
            kernels = 0;
            last_call++;
            shape = shapes_see(
                &(struct subject){.product = &product->product, .layer = launch->naming.layer});
        }
        launch->call = launch->origin.product ? last_call : 0;
        launch->shape = launch->origin.product ? shape : kernel_shape(launch);
        kernels += launch->origin.product && launch->kind == TRACE_KERNEL;
    }
}

/* Planning may pause the program too. */
static struct graph *graph_alter(struct call *call, const struct graph *graph)
{
    call->unrolled = unrolled_plan(graph, call->device, call->stream);
    struct graph *found = graphs_find(call->exec);
    if (call->unrolled && (!found || found->id != call->unrolled->graph))
        work_alteration_end(call);
    return found;
}

void work_graph_begin(struct call *call)
{
    if (call->captured)
        return;
    examine_barrier();
    call->launch.origin = origin_here();
    struct graph *graph = graphs_find(call->exec);
    if (graph)
        graph_place(call, graph);
    call->step = steps_current()->index;
    /* Other threads' calls may change the graph during a pause, so it is found anew after one. */
    graph = graphs_find(call->exec);
    call->launch.id = last_launch + 1;
    if (graph)
        nodes_number(graph);
    if (graph && what_ifs_exist())
        graph = graph_alter(call, graph);
    uint32_t count = graph ? (uint32_t)graph->count : 0;
    if (graph) {
        activity_expect(graph, call->launch.id);
        call->examined.is_windowed =
            examine_graph(call->device, graph, call->stream,
                          call->unrolled ? call->unrolled->alterations : NULL, &call->nodes);
    }
    activity_ticket(TICKET_GRAPH, call->launch.id, count);
}

/* Nodes that have been queued cannot be taken back, so a failure among them is the call's, and it
 * is not tried again. */
void work_graph_substitute(struct call *call)
{
    call->is_substituted = unrolled_run(call->unrolled);
    call->substitute_result = call->unrolled->result;
    call->retried |= call->is_substituted;
    if (!call->is_substituted)
        activity_ticket(TICKET_GRAPH, call->launch.id, (uint32_t)call->unrolled->count);
}

void work_alteration_end(struct call *call)
{
    if (call->change)
        change_end(call->change, call->stream, call->context, false);
    if (call->unrolled) {
        unrolled_end(call->unrolled, graphs_find(call->exec));
        streams_submitted(call->stream, call->context);
    }
    call->change = NULL;
    call->unrolled = NULL;
}

void work_graph_accepted(struct call *call)
{
    struct graph *graph = call->captured ? NULL : graphs_find(call->exec);
    uint32_t stream = streams_id(call->stream, call->context);
    for (size_t rank = 0; graph && rank < graph->count; rank++) {
        struct graph_node *node = graph_node_at(graph, rank);
        node->launch.id = call->launch.id + rank;
        if (graph_node_runs(node))
            launch_record(call, &node->launch, stream, graph->id,
                          call->is_substituted && rank < call->unrolled->count &&
                              call->unrolled->nodes[rank].is_altered);
    }
    if (graph) {
        code_note(&graph->has_run);
        graph->stream = stream;
    }
    for (size_t i = 0; call->examined.is_windowed && i < call->nodes.count; i++)
        window_add(&call->nodes.items[i]);
}

/* cuBLAS calls cuBLASLt, and only the outermost call counts. */
bool work_product_wanted(void)
{
    return !session_inside && !library.id;
}

static void product_alter(struct device *device, const struct product *product,
                          const struct sighting *sighting)
{
    struct target target = {
        .device = device,
        .stream = stream_explicit(product->stream, false),
        .subject = {.product = product, .call = library.id, .layer = library.naming.layer},
        .sighting = sighting};
    struct change *change = change_plan(&target);
    library.shadowed = examine_product(device, product, library.id, library.naming.layer,
                                       change_alteration(change));
    library.change = change ? change_begin(change, &target) : NULL;
    library.stream = target.stream;
    library.context = device ? device->context : NULL;
}

static void product_place(const struct product *product)
{
    const struct gemm *gemm = &product->gemm;
    const int64_t sizes[] = {gemm->m, gemm->n, gemm->k, gemm->batch};
    struct device *device = session_device();
    checkpoints_look();
    struct sighting sighting = names_of_product(device, gemm);
    struct cue cue = {.name = recorder_string(product->function)};
    cue.shape = XXH3_64bits_withSeed(sizes, sizeof sizes, cue.name);
    cue.site = key_join(cue.name, stacks_capture());
    cue.signature = key_join(key_join(cue.shape, product->d.address),
                             key_join(gemm->a.address, gemm->b.address));
    library.naming = step_place(cue, &sighting);
    library.shape =
        shapes_see(&(struct subject){.product = product, .layer = library.naming.layer});
    library.kept = examine_keeps_product(library.shape) ? captures_keep_product(product) : NULL;
    if (what_ifs_exist())
        product_alter(device, product, &sighting);
    else
        library.shadowed = examine_product(device, product, library.id, library.naming.layer, NULL);
}

bool work_product_begin(const struct product *product)
{
    int host_errno = errno;
    const struct gemm *gemm = &product->gemm;
    session_inside = true;
    bool running = session_running();
    if (running) {
        gate_enter();
        library.id = ++last_call;
        library.naming = (struct naming){0};
        library.kernels = library.shape = 0;
        library.shadowed = false;
        bool is_empty = gemm->m <= 0 || gemm->n <= 0 || gemm->k < 0 || gemm->batch <= 0;
        if (!is_empty && stream_is_capturing(stream_explicit(product->stream, false)))
            library.kept = captures_keep_product(product);
        else if (!is_empty)
            product_place(product);
        gate_leave();
    }
    session_inside = false;
    errno = host_errno;
    return running;
}

void work_product_end(bool accepted)
{
    if (library.shadowed || library.kept || library.change) {
        int host_errno = errno;
        session_inside = true;
        gate_enter();
        if (library.change)
            change_end(library.change, library.stream, library.context, accepted);
        if (library.kept)
            library.kept->kernels = library.kernels;
        if (library.shadowed)
            examine_product_end(library.id, library.naming.layer, accepted);
        gate_leave();
        session_inside = false;
        errno = host_errno;
    }
    library.id = 0;
    library.kept = NULL;
    library.change = NULL;
}
