/* Long loops, most of whose steps are only counted. A kernel takes as many milliseconds as it is
 * told to, and leaves a number that depends on all that ran before it. */
#include "tests/host/scenarios/gpu.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define TURNS 300
#define THREADS 4
#define ODD_TURN 200
#define REST_US 30000
#define POLL_US 1000
#define PASSING_THREADS 40
#define UPDATED_KERNELS 40
#define UPDATES_IN_A_TURN 100
#define UPDATING_TURNS 9
#define LONG_TURNS 5
#define LONG_TURN_MEMSETS 50100
#define RESETTING_US 600000

static bool fold(const struct standin_launch *launch)
{
    unsigned *x, milliseconds;
    memcpy(&x, launch->params, sizeof x);
    memcpy(&milliseconds, launch->params + sizeof x, sizeof milliseconds);
    *x = *x * 31 + milliseconds;
    standin_spend(milliseconds * 1000000ULL);
    return true;
}

static bool is_stalling;

static bool stall(const struct standin_launch *launch)
{
    (void)launch;
    return !is_stalling;
}

static const struct standin_kernel kernels[] = {{"first", fold, {8, 4}},
                                                {"second", fold, {8, 4}},
                                                {"rare", fold, {8, 4}},
                                                {"stall", stall, {8, 4}},
                                                {NULL}};

static void serving_start(void)
{
    static const struct standin_code code = {.kernels = kernels};
    gpu_start();
    standin_define(&code);
    CHECK(cuModuleLoadData(&module, scenario_cubin));
}

static void launch_early(const char *kernel, CUdeviceptr x, unsigned n, CUstream stream)
{
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, stream, &early, 1};
    CHECK(cuLaunchKernelEx(&config, function_named(kernel), (void *[]){&x, &n}, NULL));
}

static void turn_launch(CUdeviceptr x, unsigned second_ms, CUstream stream)
{
    launch("first", x, 10, stream);
    (variant_is("programmatic") ? launch_early : launch)("second", x, second_ms, stream);
    CHECK(cuMemsetD32Async(x + sizeof(unsigned), 0, 1, stream));
    if (variant_is("ambiguous"))
        launch("first", x, 10, stream);
}

static void *turns_run(void *buffer)
{
    CHECK(cuCtxSetCurrent(context));
    CUdeviceptr x = *(CUdeviceptr *)buffer;
    CUstream stream = variant_is("per_thread") ? CU_STREAM_PER_THREAD : stream_new();
    for (int turn = 0; turn < TURNS; turn++) {
        turn_launch(x, 30, stream);
        if (turn == ODD_TURN && variant_is("rare"))
            launch("rare", x, 1, stream);
        if (turn == ODD_TURN && variant_is("rejected")) {
            standin_fail_launch(0);
            unsigned n = 1;
            result("rejected", cuLaunchKernel(function_named("second"), 1, 1, 1, 1, 1, 1, 0, stream,
                                              (void *[]){&x, &n}, NULL));
        }
        if (!variant_is("unsynchronized"))
            CHECK(cuStreamSynchronize(stream));
        if (turn == ODD_TURN && variant_is("resting"))
            usleep(REST_US);
    }
    return NULL;
}

SCENARIO(serving)
{
    serving_start();
    CUdeviceptr x = buffer_new(BYTES);
    turns_run(&x);
    show("x", x, 1);
}

SCENARIO(serving_threads)
{
    serving_start();
    CUdeviceptr buffers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        buffers[i] = buffer_new(BYTES);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, turns_run, &buffers[i]));
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL));
    for (int i = 0; i < THREADS; i++)
        show("x", buffers[i], 1);
}

static CUgraph turn_capture(CUdeviceptr x, unsigned second_ms, CUstream stream)
{
    CUgraph graph;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    turn_launch(x, second_ms, stream);
    CHECK(cuStreamEndCapture(stream, &graph));
    return graph;
}

/* Has the second kernel take 50 ms, or not run. */
static void graph_change(CUgraphExec exec, CUgraph graph, CUdeviceptr x, CUstream stream)
{
    CUgraphNode nodes[2];
    CUDA_KERNEL_NODE_PARAMS params;
    CHECK(cuGraphGetNodes(graph, nodes, &(size_t){COUNT(nodes)}));
    CHECK(cuGraphKernelNodeGetParams(nodes[1], &params));
    params.kernelParams = (void *[]){&x, &(unsigned){50}};
    if (variant_is("node"))
        CHECK(cuGraphExecKernelNodeSetParams(exec, nodes[1], &params));
    if (variant_is("disabled"))
        CHECK(cuGraphNodeSetEnabled(exec, nodes[1], 0));
    if (variant_is("updated")) {
        CUgraph newer = turn_capture(x, 50, stream);
        if (variant_is("capturing"))
            CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        CHECK(cuGraphExecUpdate(exec, newer, &(CUgraphExecUpdateResultInfo){0}));
        if (variant_is("capturing"))
            CHECK(cuGraphDestroy(newer) || cuStreamEndCapture(stream, &newer));
        CHECK(cuGraphDestroy(newer));
    }
    if (variant_is("source"))
        CHECK(cuGraphRemoveDependencies_v2(graph, &nodes[0], &nodes[1], NULL, 1));
}

static void *allocation_fail(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    standin_set_capacity(MIB);
    result("allocation", cuMemAlloc(&(CUdeviceptr){0}, 2 * MIB));
    return unused;
}

static void thread_run(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, argument));
    CHECK(pthread_join(thread, NULL));
}

static void allocation_fail_beside(void)
{
    thread_run(allocation_fail, NULL);
}

/* With "streams", nothing but the driver keeps one launch of the graph after another. */
SCENARIO(serving_graph)
{
    serving_start();
    CUdeviceptr x = buffer_new(BYTES);
    CUstream streams[] = {stream_new(), stream_new()};
    CUgraph graph = turn_capture(x, 30, streams[0]);
    CUgraphExec exec;
    CHECK(cuGraphInstantiateWithFlags(
        &exec, graph, variant_is("device") ? CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH : 0));
    for (unsigned turn = 0; turn < TURNS; turn++) {
        if (turn == ODD_TURN)
            graph_change(exec, graph, x, streams[0]);
        if (turn == (ODD_TURN + TURNS) / 2 && variant_is("then_node")) {
            CUgraphNode first;
            CHECK(cuGraphGetNodes(graph, &first, &(size_t){1}));
            CHECK(cuGraphNodeSetEnabled(exec, first, 0));
        }
        if (turn == ODD_TURN && variant_is("starved"))
            standin_delay_next_launch(allocation_fail_beside);
        CUstream stream = streams[variant_is("streams") && turn / 3 % 2];
        CHECK(cuGraphLaunch(exec, stream));
        if (!variant_is("unsynchronized"))
            CHECK(cuStreamSynchronize(stream));
    }
    show("x", x, 1);
    CHECK(cuGraphExecDestroy(exec));
    CHECK(cuGraphDestroy(graph));
}

/* The context is made anew after every few turns. */
SCENARIO(serving_anew)
{
    for (int life = 0; life < 3; life++) {
        serving_start();
        CUdeviceptr x = buffer_new(BYTES);
        for (int turn = 0; turn < 5; turn++) {
            turn_launch(x, 30, NULL);
            CHECK(cuCtxSynchronize());
        }
        show("x", x, 1);
        CHECK(cuDevicePrimaryCtxReset(0));
    }
}

static CUgraphExec capture_instantiate(CUstream stream, CUgraph *graph)
{
    CUgraphExec exec;
    CHECK(cuStreamEndCapture(stream, graph));
    CHECK(cuGraphInstantiateWithFlags(&exec, *graph, 0));
    return exec;
}

/* One graph stands half done, while another is updated and run again and again. */
SCENARIO(serving_side_by_side)
{
    serving_start();
    CUdeviceptr x = buffer_new(BYTES), y = buffer_new(BYTES);
    CUstream slow_stream = stream_new(), stream = stream_new();
    CUgraph graph;
    CHECK(cuStreamBeginCapture(slow_stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch("first", x, 10, slow_stream);
    launch("stall", x, 0, slow_stream);
    CUgraphExec slow = capture_instantiate(slow_stream, &graph);
    CHECK(cuGraphDestroy(graph));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < UPDATED_KERNELS; i++)
        launch("second", y, 30, stream);
    CUgraphExec updated = capture_instantiate(stream, &graph);
    for (int turn = 0; turn < UPDATING_TURNS; turn++) {
        is_stalling = true;
        CHECK(cuGraphLaunch(slow, slow_stream));
        REQUIRE(cuStreamQuery(slow_stream) == CUDA_ERROR_NOT_READY);
        for (int i = 0; i < UPDATES_IN_A_TURN; i++) {
            CHECK(cuGraphExecUpdate(updated, graph, &(CUgraphExecUpdateResultInfo){0}));
            CHECK(cuGraphLaunch(updated, stream));
            CHECK(cuStreamSynchronize(stream));
        }
        is_stalling = false;
        CHECK(cuStreamSynchronize(slow_stream));
    }
    show("x", x, 1);
}

/* Its only wait is a copy that does not say which way it goes. No launch is as in the last turn. */
SCENARIO(serving_copies)
{
    serving_start();
    CUdeviceptr x = buffer_new(BYTES);
    unsigned answer;
    for (unsigned turn = 0; turn < TURNS; turn++) {
        launch("first", x, turn, NULL);
        launch("second", x, turn, NULL);
        CHECK(cuMemcpyAsync((uintptr_t)&answer, x, sizeof answer, NULL));
        if (turn == ODD_TURN && variant_is("resting")) {
            usleep(REST_US);
            CHECK(cuMemcpyAsync((uintptr_t)&answer, x, sizeof answer, NULL));
        }
    }
    show("x", x, 1);
}

static void *request_answer(void *buffer)
{
    CHECK(cuCtxSetCurrent(context));
    launch("first", *(CUdeviceptr *)buffer, 1, CU_STREAM_PER_THREAD);
    CHECK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    return NULL;
}

SCENARIO(serving_thread_per_request)
{
    serving_start();
    CUdeviceptr x = buffer_new(BYTES);
    for (int i = 0; i < PASSING_THREADS; i++) {
        thread_run(request_answer, &x);
        usleep(variant_is("resting") ? REST_US : 0);
    }
    show("x", x, 1);
}

/* Adds a byte to the file "ready", and waits for the other. */
static void file_await(const char *name)
{
    FILE *file = fopen("ready", "ae");
    REQUIRE(file && fputc('.', file) != EOF && fclose(file) == 0);
    while (access(name, F_OK))
        usleep(POLL_US);
}

/* Stops in the middle of one turn, and after a later one. */
SCENARIO(serving_haltingly)
{
    serving_start();
    CUdeviceptr x = buffer_new(BYTES);
    for (int turn = 0; turn < TURNS; turn++) {
        launch("first", x, 10, NULL);
        if (turn == ODD_TURN / 2)
            file_await("go");
        launch("second", x, 30, NULL);
        CHECK(cuCtxSynchronize());
        if (turn == ODD_TURN)
            file_await("on");
    }
}

/* Each turn is too long to be sampled to its end. The queries make the stand-in run its work. */
SCENARIO(serving_at_length)
{
    serving_start();
    CUdeviceptr x = buffer_new(BYTES);
    for (int turn = 0; turn < LONG_TURNS; turn++) {
        launch("first", x, 10, NULL);
        for (int i = 0; i < LONG_TURN_MEMSETS; i++)
            CHECK(cuMemsetD32Async(x + sizeof(unsigned), 0, 1, NULL) || cuStreamQuery(NULL));
        launch("second", x, 30, NULL);
        CHECK(cuCtxSynchronize());
    }
    show("x", x, 1);
}

/* Between two kernels runs a graph whose edges the driver does not tell. */
SCENARIO(serving_unreadable_graph)
{
    serving_start();
    standin_behave((struct standin_behaviour){.hides_edges = true});
    CUdeviceptr x = buffer_new(BYTES);
    CUstream stream = stream_new();
    CUgraphExec exec;
    CHECK(cuGraphInstantiateWithFlags(&exec, turn_capture(x, 30, stream), 0));
    for (int turn = 0; turn < TURNS; turn++) {
        launch("first", x, 10, stream);
        CHECK(cuGraphLaunch(exec, stream));
        launch("rare", x, 1, stream);
        CHECK(cuStreamSynchronize(stream));
    }
    show("x", x, 1);
}

/* Destroys its graph, and then its context, which takes long. */
SCENARIO(serving_until_reset)
{
    serving_start();
    standin_behave((struct standin_behaviour){.reset_us = RESETTING_US});
    CUstream stream = stream_new();
    CUgraph graph = turn_capture(buffer_new(BYTES), 30, stream);
    CUgraphExec exec;
    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuGraphExecDestroy(exec));
    CHECK(cuGraphDestroy(graph));
    CHECK(cuDevicePrimaryCtxReset(0));
}
