/* A model that has run for so long that its steps are only counted. Variants say how it launches,
 * and what it does in the middle of one late step. */
#include "tests/host/checkpoint_writer.h"
#include "tests/host/scenarios/gpu.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LAYERS 3
#define SIDE 32
#define STEPS 300
#define ODD_STEP 200

static struct {
    CUdeviceptr weights[LAYERS], x;
    CUstream stream;
    CUlibrary library;
    CUfunction reader, worker;
    char *page_end; /* nothing after it can be read */
} model;

static CUfunction handle_named(const char *name)
{
    CUkernel kernel;
    if (!variant_is("kernel_handles"))
        return function_named(name);
    CHECK(cuLibraryGetKernel(&kernel, model.library, name));
    return (CUfunction)kernel;
}

static void code_load(const char *worker)
{
    CHECK(variant_is("kernel_handles")
              ? cuLibraryLoadData(&model.library, scenario_cubin, NULL, NULL, 0, NULL, NULL, 0)
              : cuModuleLoadData(&module, scenario_cubin));
    model.reader = handle_named("reader");
    model.worker = handle_named(worker);
}

static void model_load(void)
{
    static float values[LAYERS][SIDE * SIDE];
    struct stored stored[LAYERS];
    for (int layer = 0; layer < LAYERS; layer++) {
        stored[layer] = (struct stored){"", SIDE, SIDE, values[layer]};
        snprintf(stored[layer].name, sizeof stored[layer].name, "layers.%d.proj.weight", layer);
        for (int i = 0; i < SIDE * SIDE; i++)
            values[layer][i] = (float)((layer * 37 + i) % 128);
    }
    REQUIRE(checkpoint_write("model.safetensors", stored, LAYERS));
    REQUIRE(fopen("model.safetensors", "re"));
    gpu_start();
    for (int layer = 0; layer < LAYERS; layer++) {
        CHECK(cuMemAlloc(&model.weights[layer], sizeof values[layer]));
        CHECK(cuMemcpyHtoD(model.weights[layer], values[layer], sizeof values[layer]));
    }
    model.x = buffer_new(BYTES);
    model.stream = stream_new();
    code_load("increment");
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(pages, page, PROT_READ | PROT_WRITE));
    model.page_end = pages + page;
}

static CUresult packed_launch(CUfunction function, CUdeviceptr x, unsigned n)
{
    size_t size = sizeof x + sizeof n;
    char *buffer = model.page_end - size;
    memcpy(buffer, &x, sizeof x);
    memcpy(buffer + sizeof x, &n, sizeof n);
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER, buffer,
                     CU_LAUNCH_PARAM_END};
    return cuLaunchKernel(function, 2, 1, 1, 1, 1, 1, 0, model.stream, NULL, extra);
}

static void kernel_launch(CUfunction function, CUdeviceptr x)
{
    unsigned n = 1;
    CUlaunchAttribute attributes[] = {
        {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {2, 1, 1}},
        {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
         .value.programmaticStreamSerializationAllowed = 1},
    };
    CUlaunchConfig config = {2, 1, 1, 1, 1, 1, 0, model.stream, attributes, COUNT(attributes)};
    errno = EDOM;
    if (variant_is("packed"))
        CHECK(packed_launch(function, x, n));
    else if (variant_is("attributes"))
        CHECK(cuLaunchKernelEx(&config, function, (void *[]){&x, &n}, NULL));
    else
        launch_function(function, x, n, model.stream);
    REQUIRE(errno == EDOM);
}

static void code_reload(void)
{
    CUfunction before = model.worker;
    CHECK(cuCtxSynchronize());
    CHECK(variant_is("kernel_handles") ? cuLibraryUnload(model.library) : cuModuleUnload(module));
    code_load("triple");
    result("reused", model.worker == before);
}

static void calls_fail(void)
{
    result("no_arguments",
           cuLaunchKernel(model.reader, 2, 1, 1, 1, 1, 1, 0, model.stream, NULL, NULL));
    result("no_config", cuLaunchKernelEx(NULL, model.reader, NULL, NULL));
}

/* The graph is never run. */
static void layer_capture(void)
{
    CUgraph graph;
    CHECK(cuStreamBeginCapture(model.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    kernel_launch(model.reader, model.weights[0]);
    kernel_launch(model.worker, model.x);
    CHECK(cuStreamEndCapture(model.stream, &graph));
}

/* CUDA is of no use to the child. */
static void child_run(void)
{
    int status;
    pid_t child = fork();
    if (!child)
        exit(packed_launch(model.reader, model.weights[0], 1) == CUDA_SUCCESS);
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void odd_thing_do(void)
{
    if (variant_is("reloads"))
        code_reload();
    if (variant_is("fails"))
        calls_fail();
    if (variant_is("captures"))
        layer_capture();
    if (variant_is("forks"))
        child_run();
    if (variant_is("closes"))
        closefrom(STDERR_FILENO + 1);
}

SCENARIO(counted)
{
    model_load();
    for (int step = 0; step < STEPS; step++) {
        for (int layer = 0; layer < LAYERS; layer++) {
            if (step == ODD_STEP && layer == 1)
                odd_thing_do();
            kernel_launch(model.reader, model.weights[layer]);
            kernel_launch(model.worker, model.x);
        }
        if (variant_is("null_params"))
            CHECK(cuLaunchKernel(handle_named("no_parameters"), 1, 1, 1, 1, 1, 1, 0, model.stream,
                                 NULL, NULL));
        CHECK(cuStreamSynchronize(model.stream));
    }
    result("kernels", STEPS * (2L * LAYERS + variant_is("null_params")));
    result("steps", STEPS);
    show("x", model.x, 1);
}
