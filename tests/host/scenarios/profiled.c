/* Steps of two kernels, eager or with "graph" as a graph. */
#include "tests/host/scenarios/gpu.h"

#include <stdio.h>
#include <stdlib.h>

static CUdeviceptr x;
static CUstream stream;
static CUfunction kernels[2];
static CUgraphExec exec;

static void step_give(void)
{
    for (size_t i = 0; i < COUNT(kernels); i++)
        launch_function(kernels[i], x, 1, stream);
}

static void steps_prepare(void)
{
    gpu_start();
    x = buffer_new(BYTES);
    stream = stream_new();
    kernels[0] = function_named("increment");
    kernels[1] = function_named("triple");
    if (variant_is("graph")) {
        CUgraph graph;
        CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        step_give();
        CHECK(cuStreamEndCapture(stream, &graph));
        CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    }
}

static void steps_run(long count)
{
    for (long step = 0; step < count; step++) {
        if (exec)
            CHECK(cuGraphLaunch(exec, stream));
        else
            step_give();
        CHECK(cuStreamSynchronize(stream));
    }
}

/* Five steps, five under the program's own profiler, and five more. With "first" that starts before
 * CUDA does. */
SCENARIO(profiled)
{
    void *profiler = library_open("libprofiler.so");
    bool (*start)(void) = library_symbol(profiler, "profiler_start");
    size_t (*stop)(void) = library_symbol(profiler, "profiler_stop");
    if (variant_is("first"))
        result("subscribed", start());
    steps_prepare();
    steps_run(5);
    if (!variant_is("first"))
        result("subscribed", start());
    steps_run(5);
    result("seen", (int64_t)stop());
    steps_run(5);
    show("x", x, 1);
}

static void resident_measure(const char *when)
{
    char line[128] = "", *rest;
    FILE *file = fopen("/proc/self/statm", "re");
    REQUIRE(file && fgets(line, sizeof line, file));
    fclose(file);
    strtol(line, &rest, 10);
    measure("resident_pages", when, strtol(rest, NULL, 10));
}

/* As many steps as STEPS says. */
SCENARIO(many_steps)
{
    const char *steps = getenv("STEPS");
    REQUIRE(steps);
    long tenth = strtol(steps, NULL, 10) / 10;
    steps_prepare();
    steps_run(tenth);
    resident_measure(".early");
    steps_run(9 * tenth);
    resident_measure(".late");
    show("x", x, 1);
}
