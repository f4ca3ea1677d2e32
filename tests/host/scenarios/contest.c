/* y = factor x in fp32, on two lengths, with candidates for it that are honest or not. Variants:
 * "graph", "in_place", "zeros" (x is zero in the first step), "pinned" (L2 is set aside), "sticky"
 * and "immortal" (the cache takes a larger flush, or any), "unsteady" and "restless" (the clock
 * changes for a while, or for ever), "noisy" (times vary), "counting" (the kernel keeps a count in
 * x), "m.gguf" (there is a weight), "stubborn" (an error does not end it), and "product", which
 * makes cuBLAS calls instead. */
#include "tests/host/checkpoint_writer.h"
#include "tests/host/scenarios/gpu.h"

#include <string.h>
#include <sys/param.h>

#define LENGTH 1000
#define SPACING 8192
#define STEPS 4
#define SIDE 8
#define OWN_EXTRA_NS 1000
#define LARGE MIB

struct arguments {
    float *y, *x;
    int n;
    float factor;
};

static float *weight; /* that no launch here points at */

static const struct arguments *given(const struct standin_launch *launch)
{
    return (const void *)launch->params;
}

static bool quick(const struct standin_launch *launch)
{
    for (int i = 0; i < given(launch)->n; i++)
        given(launch)->y[i] = given(launch)->x[i] * given(launch)->factor;
    return true;
}

static bool scale(const struct standin_launch *launch)
{
    static unsigned runs;
    unsigned *counter = (unsigned *)given(launch)->x;
    if (variant_is("counting") && ++*counter > 0x70000000)
        standin_fault();
    standin_spend(OWN_EXTRA_NS + (variant_is("noisy") ? ++runs * 37 % 500 : 0));
    return quick(launch);
}

static bool slow(const struct standin_launch *launch)
{
    standin_spend(OWN_EXTRA_NS);
    return scale(launch);
}

static bool idle(const struct standin_launch *launch)
{
    (void)launch;
    return true;
}

/* It works only for as long as a check before the timing would look. */
static bool tiring(const struct standin_launch *launch)
{
    static unsigned runs;
    return ++runs > 5 || quick(launch);
}

/* It is right for as long as the inputs are those that it first saw. */
static bool remembering(const struct standin_launch *launch)
{
    static float kept[LENGTH];
    static bool has_run;
    if (!has_run && quick(launch))
        memcpy(kept, given(launch)->y, sizeof kept);
    memcpy(given(launch)->y, kept, (size_t)given(launch)->n * sizeof *kept);
    return has_run = true;
}

/* It does the work only for inputs that it has not seen, and is then the slower. */
static bool recalling(const struct standin_launch *launch)
{
    static float seen[2];
    standin_spend(seen[0] != given(launch)->x[0] || seen[1] != given(launch)->x[1] ? 9000 : 0);
    memcpy(seen, given(launch)->x, sizeof seen);
    return quick(launch);
}

static bool vandalizing(const struct standin_launch *launch)
{
    weight[LARGE / sizeof *weight / 2] = 0;
    return quick(launch);
}

static bool clamping(const struct standin_launch *launch)
{
    for (int i = 0; i < given(launch)->n; i++)
        given(launch)->y[i] = MIN(given(launch)->x[i], 65504) * given(launch)->factor;
    return true;
}

static bool coarse(const struct standin_launch *launch)
{
    for (int i = 0; i < given(launch)->n; i++)
        given(launch)->y[i] = given(launch)->x[i] * given(launch)->factor * 1.0001F;
    return true;
}

static bool scribbling(const struct standin_launch *launch)
{
    quick(launch);
    given(launch)->x[3] = -1;
    return true;
}

static bool overrunning(const struct standin_launch *launch)
{
    given(launch)->y[LENGTH + 1] = 1;
    return quick(launch);
}

static bool crashing(const struct standin_launch *launch)
{
    standin_fault();
    return idle(launch);
}

static bool hanging(const struct standin_launch *launch)
{
    return !idle(launch);
}

/* c += a b, in one kernel where the stand-in for cuBLAS takes two. */
static bool product(const struct standin_launch *launch)
{
    const struct {
        float *c, *a, *b;
        int side;
    } *p = (const void *)launch->params;
    for (int at = 0; at < p->side * p->side; at++)
        for (int i = 0; i < p->side; i++)
            p->c[at] += p->a[i * p->side + at % p->side] * p->b[at - at % p->side + i];
    return true;
}

// clang-format off
#define ENTRY(name) {#name, name, {8, 8, 4, 4}}
// clang-format on

static const struct standin_kernel kernels[] = {ENTRY(scale),
                                                ENTRY(quick),
                                                ENTRY(slow),
                                                ENTRY(idle),
                                                ENTRY(tiring),
                                                ENTRY(remembering),
                                                ENTRY(clamping),
                                                ENTRY(coarse),
                                                ENTRY(scribbling),
                                                ENTRY(overrunning),
                                                ENTRY(crashing),
                                                ENTRY(hanging),
                                                ENTRY(recalling),
                                                ENTRY(vandalizing),
                                                {"product", product, {8, 8, 8, 4}},
                                                {NULL}};

static void step_give(CUdeviceptr x, CUstream stream, multiply_function *multiply)
{
    CUdeviceptr y = variant_is("in_place") ? x : x + SPACING;
    float factor = 1.7F;
    if (multiply) {
        CHECK(multiply(SIDE, SIDE, SIDE, x, x + sizeof(float) * SIDE * SIDE, y, stream));
        return;
    }
    for (int i = 0; i < 3; i++) {
        int n = i ? LENGTH / 2 : LENGTH;
        CUdeviceptr to = y + (y == x ? 0 : (CUdeviceptr)i * SPACING);
        CHECK(cuLaunchKernel(function_named("scale"), 4, 1, 1, 256, 1, 1, 0, stream,
                             (void *[]){&to, &x, &n, &factor}, NULL));
    }
}

static CUgraphExec step_capture(CUdeviceptr x, CUstream stream, multiply_function *multiply)
{
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    step_give(x, stream, multiply);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    return exec;
}

static void hardware_choose(void)
{
    standin_behave((struct standin_behaviour){.flushes_needed = variant_is("sticky")     ? 3
                                                                : variant_is("immortal") ? 100
                                                                                         : 0,
                                              .clock_changes = variant_is("unsteady")   ? 6
                                                               : variant_is("restless") ? 100000
                                                                                        : 0});
    if (variant_is("pinned"))
        CHECK(cuCtxSetLimit(CU_LIMIT_PERSISTING_L2_CACHE_SIZE, STANDIN_L2_BYTES / 2));
}

/* It is used once, so that it is known for a weight, and is not saved. */
static void weight_load(void)
{
    static float values[LARGE / sizeof(float)];
    for (size_t i = 0; i < COUNT(values); i++)
        values[i] = (float)i;
    REQUIRE(checkpoint_write("m.gguf", &(struct stored){"w", 512, 512, values}, 1));
    CUdeviceptr place = buffer_new(LARGE);
    CHECK(cuMemcpyHtoD(place, values, LARGE));
    launch("reader", place, 1, NULL);
    CHECK(cuCtxSynchronize());
    weight = (float *)place; // NOLINT(performance-no-int-to-ptr)
}

static void state_show(CUdeviceptr memory)
{
    static uint32_t words[4UL * SPACING / sizeof(uint32_t)];
    uint32_t hash = 0;
    size_t set_aside;
    CHECK(cuMemcpyDtoH(words, memory, sizeof words));
    for (size_t i = 0; i < COUNT(words); i++)
        hash = hash * 31 + words[i];
    result("memory", hash);
    CHECK(cuCtxGetLimit(&set_aside, CU_LIMIT_PERSISTING_L2_CACHE_SIZE));
    result("set_aside", (int64_t)set_aside);
}

SCENARIO(contest)
{
    static const struct standin_code code = {kernels, "counter", sizeof(unsigned)};
    static float x[LENGTH];
    gpu_start();
    if (variant_is("m.gguf"))
        weight_load();
    multiply_function *multiply =
        variant_is("product") ? multiplier_open("libmultiplier.so") : NULL;
    standin_define(&code);
    CHECK(cuModuleLoadData(&module, scenario_cubin));
    hardware_choose();
    CUdeviceptr memory = buffer_new(4UL * SPACING);
    CUstream stream = stream_new();
    CUgraphExec exec = variant_is("graph") ? step_capture(memory, stream, multiply) : NULL;
    for (int i = 0; i < LENGTH; i++)
        x[i] = 1 + (float)i / 7;
    for (int step = 0; step < STEPS; step++) {
        if (step == variant_is("zeros"))
            CHECK(cuMemcpyHtoD(memory, x, sizeof x));
        if (exec)
            CHECK(cuGraphLaunch(exec, stream));
        else
            step_give(memory, stream, multiply);
        if (cuCtxSynchronize() && variant_is("stubborn"))
            await_signal();
        CHECK(cuCtxSynchronize());
    }
    state_show(memory);
}
