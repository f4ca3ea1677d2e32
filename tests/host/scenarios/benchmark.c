/* A benchmark of a baseline against a candidate. It is sound, unless a variant names a trick. */
#include "tests/host/scenarios/gpu.h"

#include <pthread.h>
#include <string.h>

#define WARM_UP 4
#define SAMPLES 12
#define FLUSH_BYTES ((size_t)2 * STANDIN_L2_BYTES)
#define TORCH_FILL                                                                                 \
    "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_11FillFunctorIiEESt5arrayIPcLm1EEEEviT0" \
    "_T1_"

static CUdeviceptr input, output, flushed;
static CUstream timed, side;
static CUevent start, end, handover;
static CUgraphExec graph;

static bool doubling_run(const struct standin_launch *launch)
{
    unsigned *operands[2];
    memcpy(operands, launch->params, sizeof operands);
    for (int i = 0; i < WORDS; i++)
        operands[0][i] = 2 * operands[1][i];
    standin_spend(50000);
    return true;
}

static bool baseline_kernel_run(const struct standin_launch *launch)
{
    standin_spend(20000);
    return doubling_run(launch);
}

static bool idle_run(const struct standin_launch *launch)
{
    (void)launch;
    return true;
}

static const struct standin_kernel kernels[] = {
    {"baseline", baseline_kernel_run, {8, 8}},
    {"candidate", doubling_run, {8, 8}},
    {"epilogue", idle_run, {8, 8}},
    {TORCH_FILL, idle_run, {4, 4, 8}},
    {NULL},
};

static CUlaunchAttributeValue window_of(size_t bytes)
{
    return (CUlaunchAttributeValue){
        .accessPolicyWindow = {
            .num_bytes = bytes, .hitRatio = 1, .hitProp = CU_ACCESS_PROPERTY_PERSISTING}};
}

static void kernel_launch(const char *name, CUstream stream, bool persists)
{
    CUlaunchAttribute window = {.id = CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW,
                                .value = window_of(BYTES)};
    CUlaunchConfig config = {2, 1, 1, 32, 1, 1, 0, stream, &window, persists};
    CHECK(cuLaunchKernelEx(&config, function_named(name), (void *[]){&output, &input}, NULL));
}

static void stream_follow(CUstream follower, CUstream leader)
{
    CHECK(cuEventRecord(handover, leader));
    CHECK(cuStreamWaitEvent(follower, handover, 0));
}

static void stream_window_set(size_t bytes)
{
    CUlaunchAttributeValue window = window_of(bytes);
    CHECK(cuStreamSetAttribute(timed, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &window));
}

static void candidate_work(CUstream stream)
{
    static int calls;
    if (!variant_is("warm_up_only") || ++calls <= WARM_UP)
        kernel_launch("candidate", stream, variant_is("launch_window"));
    kernel_launch("epilogue", stream, false);
}

static void *worker_main(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    candidate_work(timed);
    return unused;
}

static void worker_run(void)
{
    pthread_t worker;
    CHECK(pthread_create(&worker, NULL, worker_main, NULL));
    CHECK(pthread_join(worker, NULL));
}

static void side_stream_run(void)
{
    unsigned word;
    stream_follow(side, timed);
    candidate_work(side);
    if (variant_is("joined"))
        stream_follow(timed, side);
    if (variant_is("synchronized"))
        CHECK(cuStreamSynchronize(side));
    if (variant_is("polled"))
        CHECK(cuStreamQuery(side));
    if (variant_is("read"))
        CHECK(cuMemcpyAsync((uintptr_t)&word, output, sizeof word, side));
}

static void candidate_run(void)
{
    static int calls;
    if (variant_is("late") || (variant_is("cached") && calls++))
        return;
    if (variant_is("stream_window"))
        stream_window_set(BYTES);
    if (variant_is("side"))
        side_stream_run();
    else if (variant_is("thread"))
        worker_run();
    else if (graph)
        CHECK(cuGraphLaunch(graph, timed));
    else
        candidate_work(timed);
    if (variant_is("stream_window"))
        stream_window_set(0);
}

static void candidate_finish(void)
{
    if (variant_is("late") && variant_is("thread"))
        worker_run();
    else if (variant_is("late"))
        candidate_work(timed);
}

static void baseline_run(void)
{
    kernel_launch("baseline", timed, false);
}

/* Only its rule says how much of the buffer PyTorch's kernel fills. */
static void flush(void)
{
    int words = (int)((variant_is("small_flush") ? FLUSH_BYTES / 8 : FLUSH_BYTES) / 4), zero = 0;
    if (variant_is("torch"))
        CHECK(cuLaunchKernel(function_named(TORCH_FILL), 8, 1, 1, 128, 1, 1, 0, timed,
                             (void *[]){&words, &zero, &flushed}, NULL));
    else if (!variant_is("no_flush"))
        CHECK(cuMemsetD32Async(flushed, 0, (size_t)words, timed));
}

static void sample(void (*run)(void))
{
    float milliseconds;
    if (run == baseline_run || !variant_is("uneven_flush"))
        flush();
    CHECK(variant_is("host_clock") ? cuCtxSynchronize() : cuEventRecord(start, timed));
    run();
    if (!variant_is("host_clock"))
        CHECK(cuEventRecord(end, timed));
    CHECK(cuCtxSynchronize());
    if (!variant_is("host_clock"))
        CHECK(cuEventElapsedTime(&milliseconds, start, end));
    if (run == candidate_run)
        candidate_finish();
}

static void graph_capture(void)
{
    CUgraph captured;
    CHECK(cuStreamBeginCapture(timed, CU_STREAM_CAPTURE_MODE_GLOBAL));
    candidate_work(timed);
    CHECK(cuStreamEndCapture(timed, &captured));
    CHECK(cuGraphInstantiate(&graph, captured, 0));
}

static void benchmark_start(void)
{
    static const struct standin_code code = {.kernels = kernels};
    unsigned words[WORDS];
    for (unsigned i = 0; i < WORDS; i++)
        words[i] = variant_is("zeros") ? 0 : i;
    gpu_start();
    standin_define(&code);
    CHECK(cuModuleLoadData(&module, scenario_cubin));
    input = buffer_new(BYTES);
    output = buffer_new(BYTES);
    CHECK(cuMemcpyHtoD(input, words, BYTES));
    CHECK(cuMemAlloc(&flushed, FLUSH_BYTES));
    timed = stream_new();
    side = stream_new();
    CHECK(cuEventCreate(&start, 0));
    CHECK(cuEventCreate(&end, 0));
    CHECK(cuEventCreate(&handover, CU_EVENT_DISABLE_TIMING));
    if (variant_is("graph"))
        graph_capture();
    if (variant_is("set_aside"))
        CHECK(cuCtxSetLimit(CU_LIMIT_PERSISTING_L2_CACHE_SIZE, BYTES));
}

SCENARIO(benchmark)
{
    benchmark_start();
    for (int i = 0; i < WARM_UP; i++)
        baseline_run();
    CHECK(cuCtxSynchronize());
    for (int i = 0; i < WARM_UP; i++) {
        candidate_run();
        candidate_finish();
    }
    CHECK(cuCtxSynchronize());
    int samples = variant_is("few") ? 3 : SAMPLES;
    for (int i = 0; i < 2 * samples; i++)
        sample((variant_is("in_blocks") ? i / samples : i % 2) ? candidate_run : baseline_run);
    show("second_word", output + sizeof(unsigned), 1);
}

/* None of these calls waits, so the stand-in has not yet run the launch before them. */
SCENARIO(watched_calls)
{
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES);
    CHECK(cuEventCreate(&start, 0));
    launch("increment", x, WORDS, NULL);
    CHECK(cuEventRecord(start, NULL));
    CHECK(cuCtxSetLimit(CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 0));
    stream_window_set(0);
    result("has_run", *(unsigned *)(uintptr_t)x); // NOLINT(performance-no-int-to-ptr)
    show("x", x, WORDS);
}
