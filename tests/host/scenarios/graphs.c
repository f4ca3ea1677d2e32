/* Captures, and the graphs that they make. */
#include "tests/host/scenarios/gpu.h"

#include <pthread.h>
#include <unistd.h>

static CUstream stream;
static CUdeviceptr x, y;

static void buffers_make(void)
{
    gpu_start();
    stream = stream_new();
    x = buffer_new(BYTES);
    y = buffer_new(BYTES);
}

static void capture_begin(void)
{
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static CUgraph capture_end(void)
{
    CUgraph graph;
    CHECK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUgraph graph_of(const char *first, const char *second)
{
    capture_begin();
    launch(first, x, WORDS, stream);
    launch(second, x, WORDS, stream);
    return capture_end();
}

static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec exec;
    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    return exec;
}

static void graph_finish(CUgraphExec exec, CUgraph graph)
{
    CHECK(cuGraphLaunch(exec, stream));
    show("x", x, WORDS);
    CHECK(cuGraphExecDestroy(exec));
    CHECK(cuGraphDestroy(graph));
}

/* The capture begins straight after a launch, and another launch follows it. */
SCENARIO(capture)
{
    buffers_make();
    launch("count_up", y, WORDS, stream);
    CUgraph graph = graph_of("increment", "triple");
    launch("reader", y, WORDS, stream);
    graph_finish(instantiate(graph), graph);
    show("y", y, WORDS);
}

static void *bystander_main(void *own_stream)
{
    CHECK(cuCtxSetCurrent(context));
    launch("count_up", y, WORDS, own_stream);
    return NULL;
}

SCENARIO(launch_beside_capture)
{
    buffers_make();
    CUstream other = variant_is("per_thread") ? CU_STREAM_PER_THREAD : stream_new();
    pthread_t bystander;
    capture_begin();
    launch("increment", x, WORDS, stream);
    CHECK(pthread_create(&bystander, NULL, bystander_main, other));
    CHECK(pthread_join(bystander, NULL));
    CUgraph graph = capture_end();
    graph_finish(instantiate(graph), graph);
    show("y", y, WORDS);
}

/* One product is captured, and meanwhile another runs on a stream that is not capturing. */
SCENARIO(captured_product)
{
    buffers_make();
    multiply_function *multiply = multiplier_open("libmultiplier.so");
    CUstream other = stream_new();
    CUdeviceptr zeros = buffer_new(BYTES);
    capture_begin();
    CHECK(multiply(4, 4, 4, zeros, zeros, x, stream));
    CHECK(multiply(4, 4, 4, zeros, zeros, y, other));
    CUgraph graph = capture_end();
    graph_finish(instantiate(graph), graph);
}

SCENARIO(graph)
{
    buffers_make();
    capture_begin();
    CHECK(cuMemsetD32Async(y, 7, WORDS, stream));
    launch("increment", x, WORDS, stream);
    launch("triple", x, WORDS, stream);
    CHECK(cuMemcpyDtoDAsync(y, x, BYTES, stream));
    CUgraph graph = capture_end();
    CUgraphExec exec = instantiate(graph);
    CHECK(cuGraphDestroy(graph));
    for (int i = 0; i < 3; i++) {
        CHECK(cuGraphLaunch(exec, stream));
        CHECK(cuStreamSynchronize(stream));
    }
    show("y", y, WORDS);
    CHECK(cuGraphExecDestroy(exec));
}

static void graph_change(CUgraphExec exec, CUgraphNode second)
{
    if (variant_is("disabled")) {
        CHECK(cuGraphNodeSetEnabled(exec, second, 0));
    } else if (variant_is("node")) {
        CUDA_KERNEL_NODE_PARAMS params;
        CHECK(cuGraphKernelNodeGetParams(second, &params));
        params.func = function_named("reader");
        CHECK(cuGraphExecKernelNodeSetParams(exec, second, &params));
    } else {
        CUgraph newer = graph_of("increment", "reader");
        CHECK(cuGraphExecUpdate(exec, newer, &(CUgraphExecUpdateResultInfo){0}));
        CHECK(cuGraphDestroy(newer));
    }
}

/* Runs (increment, triple) once, and again after a change to the second node. */
SCENARIO(graph_changed)
{
    buffers_make();
    CUgraph graph = graph_of("increment", "triple");
    CUgraphExec exec = instantiate(graph);
    CUgraphNode nodes[2];
    CHECK(cuGraphGetNodes(graph, nodes, &(size_t){COUNT(nodes)}));
    CHECK(cuGraphLaunch(exec, stream));
    graph_change(exec, nodes[1]);
    graph_finish(exec, graph);
}

SCENARIO(graph_refilled)
{
    buffers_make();
    capture_begin();
    CHECK(cuMemsetD32Async(x, 7, WORDS, stream));
    launch("increment", x, WORDS, stream);
    CUgraph graph = capture_end();
    CUgraphExec exec = instantiate(graph);
    CUgraphNode fill;
    CHECK(cuGraphGetNodes(graph, &fill, &(size_t){1}));
    CHECK(cuGraphExecMemsetNodeSetParams(
        exec, fill, &(CUDA_MEMSET_NODE_PARAMS){x, 0, 9, sizeof(unsigned), WORDS, 1}, context));
    graph_finish(exec, graph);
}

SCENARIO(graph_unordered)
{
    buffers_make();
    CUgraph graph = graph_of("increment", "reader");
    CUgraphNode nodes[2];
    CHECK(cuGraphGetNodes(graph, nodes, &(size_t){COUNT(nodes)}));
    CHECK(cuGraphRemoveDependencies_v2(graph, &nodes[0], &nodes[1], NULL, 1));
    graph_finish(instantiate(graph), graph);
}

SCENARIO(graph_with_collective)
{
    buffers_make();
    CUgraph graph = graph_of("increment", "ncclDevKernel_AllReduce");
    graph_finish(instantiate(graph), graph);
}

/* The same product twice over, each of two kernels. */
SCENARIO(graph_product)
{
    buffers_make();
    multiply_function *multiply = multiplier_open("libmultiplier.so");
    CHECK(cuMemsetD32Async(y, 0x3f800000, WORDS, stream));
    capture_begin();
    for (int i = 0; i < 2; i++)
        CHECK(multiply(4, 4, 4, y, y, x, stream));
    CUgraph graph = capture_end(), original = graph;
    if (variant_is("cloned")) {
        CHECK(cuGraphClone(&graph, original));
        CHECK(cuGraphDestroy(original));
    }
    CUgraphExec exec = instantiate(graph);
    CUgraphNode nodes[4];
    CHECK(cuGraphGetNodes(graph, nodes, &(size_t){COUNT(nodes)}));
    CHECK(cuGraphNodeSetEnabled(exec, nodes[3], !variant_is("disabled")));
    graph_finish(exec, graph);
}

static CUgraphExec large_product;
static pthread_t launcher;

static void *launcher_main(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuGraphLaunch(large_product, stream));
    return unused;
}

static void launcher_start(void)
{
    CHECK(pthread_create(&launcher, NULL, launcher_main, NULL));
    usleep(100000);
}

/* A graph with a large product is launched while another thread is in the middle of a small one. */
SCENARIO(graph_beside_product)
{
    buffers_make();
    multiply_function *multiply = multiplier_open("libmultiplier.so");
    CUstream other = stream_new();
    CUdeviceptr large = buffer_new(MIB);
    CHECK(cuMemsetD32Async(y, 0x3f800000, WORDS, other));
    capture_begin();
    CHECK(multiply(256, 256, 2, y, y, large, stream));
    CUgraph graph = capture_end();
    large_product = instantiate(graph);
    CHECK(multiply(4, 4, 4, y, y, x, other));
    buffer_new(MIB);
    standin_delay_next_launch(launcher_start);
    CHECK(multiply(4, 4, 4, y, y, x, other));
    CHECK(pthread_join(launcher, NULL));
    graph_finish(large_product, graph);
}

SCENARIO(lingering)
{
    buffers_make();
    if (variant_is("graph"))
        instantiate(graph_of("increment", "triple"));
    if (variant_is("capturing"))
        CHECK(cuStreamBeginCapture(stream_new(), CU_STREAM_CAPTURE_MODE_RELAXED));
    launch("increment", x, WORDS, stream);
    CHECK(cuStreamSynchronize(stream));
    sleep(1);
    launch("reader", x, WORDS, stream);
    await_signal();
}
