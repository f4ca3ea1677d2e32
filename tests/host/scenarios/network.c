/* A tiny fp32 model whose errors can be worked out by hand. Each step is
 *
 *     t = first x;  t *= early;  u = rms_norm(t);  cache[step] = u;  y = u + cache[step - 1];
 *     y *= late;  logits = head y
 *
 * where the two gains should be 1, and the variants "early" and "late" make one 1.25. With
 * "raw_cache" the cache gets t. The other variants do something awkward in the middle of a step. */
#include "tests/host/scenarios/network.h"

#include "tests/host/checkpoint_writer.h"
#include "tests/host/scenarios/gpu.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define WIDTH 64
#define ROW_BYTES (WIDTH * sizeof(float))
#define STEPS 7
#define WRONG_GAIN 1.25F
#define CAST_GAIN 1.1F
#define LAST_EXPERT 6
#define SLOW_US 130000
#define SLOW_STEPS 4

struct arguments {
    float *y;
    const float *x, *other;
    float gain;
};

enum row {
    ROW_X,
    ROW_T,
    ROW_U,
    ROW_Y,
    ROW_LOGITS,
    ROW_COUNTS,
    ROW_SIDE,
    ROW_CACHE,
    ROWS = ROW_CACHE + STEPS + 1
};

static CUdeviceptr first, head, master, memory;
static CUmodule network;
static CUfunction counter;
static CUstream stream;
static multiply_function *multiply;
static float *staging;
static int slow_countdown; /* with "slow": this run of a right amplify in the step is slow */

static bool amplify(const struct standin_launch *launch)
{
    const struct arguments *given = (const void *)launch->params;
    if (given->gain == 1 && --slow_countdown == 0)
        usleep(SLOW_US);
    for (int i = 0; i < WIDTH; i++)
        given->y[i] = given->x[i] * given->gain;
    return true;
}

static bool pass_on(const struct standin_launch *launch)
{
    const struct arguments *given = (const void *)launch->params;
    memmove(given->y, given->x, ROW_BYTES);
    return true;
}

static bool normalize(const struct standin_launch *launch)
{
    const struct arguments *given = (const void *)launch->params;
    double squares = 0, root = 1;
    REQUIRE(launch->attribute_count == variant_is("clustered"));
    for (int i = 0; i < WIDTH; i++)
        squares += (double)given->x[i] * given->x[i] / WIDTH;
    for (int i = 0; i < 64; i++)
        root = (root + squares / root) / 2;
    for (int i = 0; i < WIDTH; i++)
        given->y[i] = (float)(given->x[i] / root);
    return true;
}

static bool combine(const struct standin_launch *launch)
{
    const struct arguments *given = (const void *)launch->params;
    for (int i = 0; i < WIDTH; i++)
        given->y[i] = given->x[i] + given->other[i];
    return true;
}

/* All of a matrix. */
static bool cast(const struct standin_launch *launch)
{
    const struct arguments *given = (const void *)launch->params;
    for (int i = 0; i < WIDTH * WIDTH; i++)
        given->y[i] = given->x[i] * given->gain;
    return true;
}

static bool route(const struct standin_launch *launch)
{
    const struct arguments *given = (const void *)launch->params;
    for (int i = 0; i < WIDTH; i++)
        memcpy(&given->y[i], &(int){LAST_EXPERT}, sizeof(int));
    return true;
}

/* Another number at every run. */
static bool wander(const struct standin_launch *launch)
{
    static float runs;
    const struct arguments *given = (const void *)launch->params;
    *given->y = ++runs;
    return true;
}

/* It faults on a bad index. */
static bool gather(const struct standin_launch *launch)
{
    const struct arguments *given = (const void *)launch->params;
    int experts[WIDTH];
    memcpy(experts, given->x, sizeof experts);
    for (int i = 0; i < WIDTH; i++)
        REQUIRE(experts[i] <= LAST_EXPERT);
    return true;
}

// clang-format off
#define ENTRY(name) {#name, name, {8, 8, 8, 4}}
// clang-format on

static const struct standin_kernel kernels[] = {
    ENTRY(amplify), ENTRY(pass_on), ENTRY(normalize),
    ENTRY(combine), ENTRY(cast),    ENTRY(route),
    ENTRY(gather),  ENTRY(wander),  {"copy_ints", pass_on, {8, 8, 8, 4}},
    {NULL}};

static CUdeviceptr row_at(int row)
{
    return memory + (size_t)row * ROW_BYTES;
}

static void kernel_launch(const char *kernel, CUdeviceptr y, CUdeviceptr x, CUdeviceptr z,
                          float gain)
{
    CUfunction function;
    CHECK(cuModuleGetFunction(&function, network, kernel));
    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                 .value.clusterDim = {1, 1, 1}};
    CUlaunchConfig config = {1, 1, 1, WIDTH, 1, 1, 0, stream, &cluster, variant_is("clustered")};
    CHECK(cuLaunchKernelEx(&config, function, (void *[]){&y, &x, &z, &gain}, NULL));
}

static void rows_launch(const char *kernel, int to, int from, int other, float gain)
{
    kernel_launch(kernel, row_at(to), row_at(from), row_at(other), gain);
}

static void numbers_make(float *values, size_t count)
{
    static uint32_t state = 1;
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        values[i] = ((float)(state >> 8) * 0x1p-24F - 0.5F) / 4;
    }
}

static void network_load(void)
{
    static const struct standin_code code = {kernels, "counter", sizeof(unsigned)};
    static float values[2][WIDTH * WIDTH];
    gpu_start();
    multiply = multiplier_open("libmultiplier.so");
    standin_define(&code);
    CHECK(cuModuleLoadData(&network, scenario_cubin));
    counter = function_named("count_up");
    stream = stream_new();
    numbers_make(values[0], COUNT(values[0]));
    numbers_make(values[1], COUNT(values[1]));
    float unscaled[WIDTH * WIDTH];
    memcpy(unscaled, values[1], sizeof unscaled);
    for (size_t i = 0; i < COUNT(unscaled); i++)
        values[1][i] *= CAST_GAIN;
    struct stored stored[] = {{"blk.0.first.weight", WIDTH, WIDTH, values[0]},
                              {"head.weight", WIDTH, WIDTH, values[1]}};
    REQUIRE(checkpoint_write("m.safetensors", stored, COUNT(stored)));
    CHECK(cuMemHostAlloc((void **)&staging, ROW_BYTES, 0));
    numbers_make(staging, WIDTH);
    CHECK(cuMemcpyHtoD(master = buffer_new(sizeof unscaled), unscaled, sizeof unscaled));
    CHECK(cuMemcpyHtoD(first = buffer_new(sizeof values[0]), values[0], sizeof values[0]));
    CHECK(cuMemcpyHtoD(head = buffer_new(sizeof values[1]), values[1], sizeof values[1]));
    CHECK(cuMemcpyHtoD(memory = buffer_new(ROWS * ROW_BYTES), staging, ROW_BYTES));
}

static void *bystander_main(void *multiplies)
{
    CHECK(cuCtxSetCurrent(context));
    if (multiplies)
        CHECK(multiply(8, 1, 8, row_at(ROW_X), row_at(ROW_X), row_at(ROW_SIDE), stream));
    else
        launch("increment", row_at(ROW_COUNTS), 1, stream);
    return NULL;
}

static void bystander_run(bool multiplies)
{
    pthread_t bystander;
    CHECK(pthread_create(&bystander, NULL, bystander_main, multiplies ? &bystander : NULL));
    CHECK(pthread_join(bystander, NULL));
}

static void callback(void *unused)
{
    (void)unused;
}

static void trouble_make(int step)
{
    if (variant_is("upload")) {
        staging[0] = (float)step;
        CHECK(cuMemcpyAsync(row_at(ROW_CACHE + step), (uintptr_t)staging, ROW_BYTES, stream));
    }
    if (variant_is("download"))
        CHECK(cuMemcpyAsync((uintptr_t)staging, row_at(ROW_U), ROW_BYTES, stream));
    if (variant_is("wait"))
        CHECK(cuStreamSynchronize(stream));
    if (variant_is("allocate") && step < 3)
        buffer_new(BYTES);
    if (variant_is("free"))
        CHECK(cuMemFree(buffer_new(BYTES)));
    if (variant_is("collective"))
        launch("ncclDevKernel_AllReduce", row_at(ROW_COUNTS), 1, stream);
    if (variant_is("callback"))
        CHECK(cuLaunchHostFunc(stream, callback, NULL));
    if (variant_is("second_stream"))
        launch("increment", row_at(ROW_COUNTS) + sizeof(unsigned), 1, NULL);
    if (variant_is("thread"))
        bystander_run(false);
    if (variant_is("indices")) {
        rows_launch("route", ROW_T, ROW_U, ROW_U, 0);
        rows_launch("copy_ints", ROW_Y, ROW_T, ROW_T, 0);
        rows_launch("gather", ROW_Y, ROW_Y, ROW_Y, 0);
    }
    if (variant_is("restless") || variant_is("restless_aside"))
        rows_launch("wander", variant_is("restless") ? ROW_U : ROW_SIDE, ROW_U, ROW_U, 0);
    if (variant_is("cast"))
        kernel_launch("cast", head, master, master, CAST_GAIN);
    if (variant_is("new_module") || variant_is("new_variable")) {
        standin_define(&scenario_code);
        CHECK(cuModuleLoadData(&module, scenario_cubin));
        launch(variant_is("new_module") ? "increment" : "count_up", row_at(ROW_COUNTS), 1, stream);
    }
}

static void forward(int step)
{
    CHECK(multiply(WIDTH, 1, WIDTH, first, row_at(ROW_X), row_at(ROW_T), stream));
    rows_launch("amplify", ROW_T, ROW_T, ROW_T, variant_is("early") ? WRONG_GAIN : 1);
    rows_launch("normalize", ROW_U, ROW_T, ROW_T, 0);
    rows_launch("pass_on", ROW_CACHE + step + 1, variant_is("raw_cache") ? ROW_T : ROW_U, ROW_U, 0);
    launch_function(counter, row_at(ROW_COUNTS) + ROW_BYTES / 2, 1, stream);
    trouble_make(step);
    CHECK(cuMemsetD8Async(row_at(ROW_T), 0, ROW_BYTES, stream));
    rows_launch("combine", ROW_Y, ROW_U, ROW_CACHE + step, 0);
    rows_launch("amplify", ROW_Y, ROW_Y, ROW_Y, variant_is("late") ? WRONG_GAIN : 1);
    CHECK(cuMemsetD8Async(row_at(ROW_LOGITS), 0, ROW_BYTES, stream));
    CHECK(multiply(WIDTH, 1, WIDTH, head, row_at(ROW_Y), row_at(ROW_LOGITS), stream));
}

static void hash_show(const char *label, CUdeviceptr address, size_t count)
{
    static uint32_t words[WIDTH * WIDTH];
    uint32_t hash = 0;
    CHECK(cuCtxSynchronize());
    CHECK(cuMemcpyDtoH(words, address, count * sizeof *words));
    for (size_t i = 0; i < count; i++)
        hash = hash * 31 + words[i];
    result(label, hash);
}

static void rest(void)
{
    measure("device_bytes", ".resting", (int64_t)standin_counters().device_bytes);
    close(creat("resting", 0600));
    while (variant_is("resting") && access("go", F_OK) != 0)
        usleep(1000);
}

SCENARIO(network)
{
    CUgraph graph;
    CUgraphExec exec = NULL;
    network_load();
    if (variant_is("pinned"))
        CHECK(cuMemHostAlloc(&(void *){0}, 64 * MIB, 0));
    int steps = variant_is("long") || variant_is("resting") ? LONG_STEPS : STEPS;
    for (int count = 0; count < steps; count++) {
        int step = count % STEPS;
        if (count == STEPS_BEFORE_REST)
            rest();
        bool is_slow = variant_is("slow") && count >= STEPS_BEFORE_REST &&
                       count < STEPS_BEFORE_REST + SLOW_STEPS;
        slow_countdown = is_slow ? 1 + variant_is("graph") : 0;
        if (variant_is("graph") && count == 1) {
            CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
            forward(step);
            CHECK(cuStreamEndCapture(stream, &graph));
            CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
        }
        if (exec)
            CHECK(cuGraphLaunch(exec, stream));
        else
            forward(step);
        if (variant_is("late_thread") && step == 2)
            bystander_run(true);
        hash_show("memory", memory, (size_t)ROWS * WIDTH);
        hash_show("head", head, (size_t)WIDTH * WIDTH);
        if (variant_is("new_streams")) {
            CHECK(cuStreamDestroy(stream));
            stream = stream_new();
        }
    }
    measure("device_bytes", ".end", (int64_t)standin_counters().device_bytes);
}
