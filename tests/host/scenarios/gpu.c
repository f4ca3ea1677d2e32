#include "tests/host/scenarios/gpu.h"

#include <stdlib.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        ".globl scenario_cubin\n"
        "scenario_cubin: .incbin \"" SCENARIO_CUBIN "\"\n"
        ".popsection");

CUcontext context;
CUmodule module;
static pid_t starter;

/* A destructor, so that it also sees what the shim does at exit. */
__attribute__((destructor)) static void counters_measure(void)
{
    if (starter != getpid())
        return;
    struct standin_counters counters = standin_counters();
#define MEASURE(field) measure(#field, "", (int64_t)counters.field)
    MEASURE(capture_violations);
    MEASURE(bad_accesses);
    MEASURE(stale_handles);
    MEASURE(shared_restores);
    MEASURE(split_edges);
    MEASURE(per_thread_launches);
    MEASURE(failed_allocations);
    MEASURE(events);
    MEASURE(peak_device_bytes);
    MEASURE(peak_pinned_bytes);
    kernels_measure();
}

void gpu_start(void)
{
    CHECK(cuInit(0));
    starter = getpid();
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    standin_define(&scenario_code);
    CHECK(cuModuleLoadData(&module, scenario_cubin));
}

CUfunction function_named(const char *name)
{
    CUfunction function;
    CHECK(cuModuleGetFunction(&function, module, name));
    return function;
}

CUstream stream_new(void)
{
    CUstream stream;
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

CUdeviceptr buffer_zero(CUdeviceptr buffer, size_t bytes)
{
    void *zeros = calloc(1, bytes);
    REQUIRE(zeros);
    CHECK(cuMemcpyHtoD(buffer, zeros, bytes));
    free(zeros);
    return buffer;
}

CUdeviceptr buffer_new(size_t bytes)
{
    CUdeviceptr buffer;
    CHECK(cuMemAlloc(&buffer, bytes));
    return buffer_zero(buffer, bytes);
}

void launch_function(CUfunction function, CUdeviceptr x, unsigned n, CUstream stream)
{
    CHECK(cuLaunchKernel(function, 2, 1, 1, 32, 1, 1, 0, stream, (void *[]){&x, &n}, NULL));
}

void launch(const char *kernel, CUdeviceptr x, unsigned n, CUstream stream)
{
    launch_function(function_named(kernel), x, n, stream);
}

multiply_function *multiplier_open(const char *file)
{
    return library_symbol(library_open(file), "multiply");
}

void show(const char *label, CUdeviceptr x, size_t words)
{
    unsigned *copy = calloc(words, sizeof *copy);
    REQUIRE(copy);
    CHECK(cuCtxSynchronize());
    CHECK(cuMemcpyDtoH(copy, x, words * sizeof *copy));
    int64_t value = copy[0];
    for (size_t i = 0; i < words; i++)
        if (copy[i] != copy[0])
            value = -1;
    free(copy);
    result(label, value);
}

void simple_job(const char *kernel, int launches)
{
    if (!module)
        gpu_start();
    CUdeviceptr x = buffer_new(BYTES);
    for (int i = 0; i < launches; i++)
        launch(kernel, x, WORDS, NULL);
    show("x", x, WORDS);
}
