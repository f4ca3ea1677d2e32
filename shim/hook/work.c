#include "shim/hook/work.h"

#include "shim/hook/session.h"
#include "shim/program/gate.h"
#include "shim/program/recorder.h"
#include "shim/program/stacks.h"
#include "shim/program/steps.h"
#include "shim/program/streams.h"
#include "shim/program/table.h"
#include "shim/replay/examine.h"
#include "shim/replay/window.h"
#include "shim/timing/activity.h"

#include <errno.h>

static PROCESS_STATE uint64_t last_launch, last_call;

/* The library call that this thread is in, if `id` is not 0. */
static THREAD_STATE struct {
    uint64_t id;
    trace_id layer;
    struct operands operands;
    bool shadowed;
} library;

static void step_advance(const struct cue *cue, bool weight_returns)
{
    if (weight_returns || steps_loop_returns(cue)) {
        examine_step_end();
        steps_begin(cue);
    }
    steps_see(cue);
}

static trace_id step_place(struct cue cue, const struct sighting *sighting)
{
    cue.has_weights = sighting->tensors[0];
    step_advance(&cue, steps_weight_returns(sighting));
    return steps_see_weights(sighting);
}

/* A checkpoint may be mapped only while it is being uploaded, or may never be uploaded as it is. */
static void checkpoints_look(void)
{
    if (!weights_checkpoints() && steps_current()->index == 0)
        weights_discover();
}

static trace_id kernel_place(const struct call *call)
{
    const struct launch *launch = &call->launch;
    checkpoints_look();
    struct sighting sighting = names_of_launch(call->device, launch);
    return step_place(
        (struct cue){.site = key_join((uintptr_t)launch->kernel, call->stack),
                     .signature = launch_signature(launch),
                     .shape = key_join((uintptr_t)launch->kernel, launch->config.gridDimX),
                     .name = launch->kernel ? launch->kernel->name : 0},
        &sighting);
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

static void transfer_place(const struct launch *launch)
{
    if (launch->kind == TRACE_DOWNLOAD)
        steps_see_wait();
    else if (launch->kind == TRACE_UPLOAD && launch->bytes >= WEIGHT_HEAD_BYTES)
        weights_discover();
}

void work_launch_begin(struct call *call)
{
    struct launch *launch = &call->launch;
    call->stack = stacks_capture();
    if (call->kind == CALL_KERNEL)
        launch_init_kernel(launch, call->function, call->config, call->cooperative, call->params,
                           call->extra);
    else
        *launch = transfer_describe(call);
    if (call->captured)
        return;

    if (library.id)
        launch->layer = library.layer;
    else if (launch->kind == TRACE_KERNEL)
        launch->layer = kernel_place(call);
    else
        transfer_place(launch);
    call->windowed = examine_launch(call->device, launch, call->stream);
    call->step = steps_current()->index;
    launch->id = ++last_launch;
    activity_ticket(TICKET_LAUNCH, launch->id, 0);
}

static void launch_record(const struct call *call, const struct launch *launch, trace_id stack,
                          uint32_t stream, uint32_t graph)
{
    struct trace_record record = {.tag = TRACE_LAUNCH, .launch = launch_describe(launch)};
    record.launch.step = call->step;
    record.launch.call = library.id;
    record.launch.stack = stack;
    record.launch.graph = graph;
    record.launch.thread = gate_thread();
    record.launch.stream = stream;
    record.launch.device = call->device ? (uint32_t)call->device->ordinal : 0;
    recorder_add(&record);
    activity_count_hooked(launch->kind == TRACE_KERNEL);
}

void work_launch_accepted(struct call *call)
{
    struct launch *launch = &call->launch;
    if (call->captured) {
        if (launch->kind == TRACE_KERNEL)
            graphs_captured(stream_captured_node(call->stream), launch,
                            &(struct origin){call->stack, library.id != 0, library.operands});
        return;
    }
    launch_record(call, launch, call->stack, streams_id(call->stream, call->context), 0);
    if (launch->address)
        names_overwritten(launch->address, launch->bytes, launch->kind == TRACE_UPLOAD);
    if (call->windowed)
        window_add(launch);
}

/* A graph lies within one step, so a step begins at it if any of its nodes would begin one. */
static void graph_place(struct call *call, struct graph *graph)
{
    struct cue cue = {.site = key_join(graph->id, 0), .name = recorder_string("CUDA graph")};
    cue.signature = cue.shape = cue.site;
    checkpoints_look();
    graph_name(graph, call->device);
    bool weight_returns = false;
    for (size_t i = 0; i < graph->count; i++) {
        if (graph_node_runs(&graph->nodes[i])) {
            weight_returns |= steps_weight_returns(&graph->nodes[i].sighting);
            cue.has_weights |= graph->nodes[i].sighting.tensors[0] != NULL;
        }
    }
    step_advance(&cue, weight_returns);
}

void work_graph_begin(struct call *call)
{
    if (call->captured)
        return;
    examine_barrier();
    call->stack = stacks_capture();
    struct graph *graph = graphs_find(call->exec);
    if (graph)
        graph_place(call, graph);

    size_t count = graph ? graph->count : 0;
    call->step = steps_current()->index;
    call->launch.id = last_launch + 1;
    for (size_t i = 0; i < count; i++) {
        struct graph_node *node = &graph->nodes[i];
        node->launch.layer = graph_node_runs(node) ? steps_see_weights(&node->sighting) : 0;
        activity_expect(++last_launch, graph_node_runs(node) ? &node->launch : NULL);
    }
    examine_graph(graph);
    activity_ticket(TICKET_GRAPH, call->launch.id, (uint32_t)count);
}

void work_graph_accepted(const struct call *call)
{
    struct graph *graph = call->captured ? NULL : graphs_find(call->exec);
    uint32_t stream = streams_id(call->stream, call->context);
    for (size_t i = 0; graph && i < graph->count; i++) {
        struct graph_node *node = &graph->nodes[i];
        node->launch.id = call->launch.id + i;
        if (graph_node_runs(node))
            launch_record(call, &node->launch,
                          node->origin.stack ? node->origin.stack : call->stack, stream, graph->id);
    }
}

/* cuBLAS calls cuBLASLt, and only the outermost call counts. */
bool work_product_wanted(void)
{
    return !session_inside && !library.id;
}

static void product_place(const struct product *product)
{
    const struct operands *operands = &library.operands;
    struct device *device = session_device();
    checkpoints_look();
    struct sighting sighting = names_of_product(device, operands);
    struct cue cue = {.name = recorder_string(product->function)};
    cue.shape = XXH3_64bits_withSeed(&operands->m, 4 * sizeof operands->m, cue.name);
    cue.site = key_join(cue.name, stacks_capture());
    cue.signature = XXH3_64bits_withSeed(operands, sizeof *operands, product->d.address);
    library.layer = step_place(cue, &sighting);
    library.shadowed = examine_product(device, product, library.id, library.layer);
}

bool work_product_begin(const struct product *product)
{
    int host_errno = errno;
    const struct gemm_args *gemm = &product->gemm;
    session_inside = true;
    bool running = session_running();
    if (running) {
        gate_enter();
        library.id = ++last_call;
        library.layer = 0;
        library.shadowed = false;
        library.operands = (struct operands){gemm->a.indirect ? 0 : gemm->a.address,
                                             gemm->b.indirect ? 0 : gemm->b.address,
                                             gemm->m,
                                             gemm->n,
                                             gemm->k,
                                             gemm->batch};
        bool is_empty = gemm->m <= 0 || gemm->n <= 0 || gemm->k < 0 || gemm->batch <= 0;
        if (!is_empty && !stream_is_capturing(stream_explicit(product->stream, false)))
            product_place(product);
        gate_leave();
    }
    session_inside = false;
    errno = host_errno;
    return running;
}

void work_product_end(bool accepted)
{
    if (library.shadowed) {
        int host_errno = errno;
        session_inside = true;
        gate_enter();
        examine_product_end(library.id, library.layer, accepted);
        gate_leave();
        session_inside = false;
        errno = host_errno;
    }
    library.id = 0;
}
