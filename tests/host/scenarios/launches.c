/* Ways to name a kernel and pass its arguments, and kernels that carry state. */
#include "tests/host/scenarios/gpu.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

SCENARIO(simple)
{
    simple_job("increment", 1);
}

SCENARIO(errno_kept)
{
    CUdeviceptr x;
    unsigned word = 0;
#define KEPT(call) (errno = EDOM, (call), result(#call, errno))
    KEPT(gpu_start());
    KEPT(cuMemAlloc(&x, BYTES));
    KEPT(cuMemcpyHtoD(x, &word, sizeof word));
    KEPT(launch("increment", x, 1, NULL));
    KEPT(cuCtxSynchronize());
    KEPT(cuMemFree(x));
}

/* What cuda.h makes of these calls in a program that is built for the per-thread default stream. */
__typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;
__typeof__(cuStreamSynchronize) cuStreamSynchronize_ptsz;

SCENARIO(per_thread)
{
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES);
    CHECK(cuLaunchKernel_ptsz(function_named("increment"), 1, 1, 1, 1, 1, 1, 0, NULL,
                              (void *[]){&x, &(unsigned){WORDS}}, NULL));
    CHECK(cuStreamSynchronize_ptsz(NULL));
    show("x", x, WORDS);
}

/* Handles */

static CUfunction kernel_handle(CUlibrary *library, const char *name)
{
    CUkernel kernel;
    CHECK(cuLibraryLoadData(library, scenario_cubin, NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&kernel, *library, name));
    return (CUfunction)kernel;
}

SCENARIO(kernel_handle)
{
    gpu_start();
    CUlibrary library;
    CUfunction count_up = kernel_handle(&library, "count_up");
    CUdeviceptr x = buffer_new(BYTES);
    for (int i = 0; i < 2; i++) {
        launch_function(count_up, x, WORDS, NULL);
        show(i ? "second" : "first", x, WORDS);
    }
}

SCENARIO(library_handle_reused)
{
    gpu_start();
    CUlibrary library;
    CUdeviceptr x = buffer_new(BYTES);
    CUfunction first = kernel_handle(&library, "increment");
    launch_function(first, x, WORDS, NULL);
    CHECK(cuLibraryUnload(library));
    CUfunction second = kernel_handle(&library, "triple");
    launch_function(second, x, WORDS, NULL);
    result("reused", first == second);
    show("x", x, WORDS);
}

SCENARIO(module_handle_reused)
{
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES);
    CUfunction first = function_named("increment");
    launch_function(first, x, WORDS, NULL);
    CHECK(cuModuleUnload(module));
    CHECK(cuModuleLoadData(&module, scenario_cubin));
    launch("triple", x, WORDS, NULL);
    result("reused", first == function_named("triple"));
    show("x", x, WORDS);
}

/* Arguments */

SCENARIO(null_params)
{
    gpu_start();
    CUdeviceptr counter;
    CHECK(cuLaunchKernel(function_named("no_parameters"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    CHECK(cuModuleGetGlobal(&counter, NULL, module, "counter"));
    show("counter", counter, 1);
}

/* The buffer ends where a page does, and is gone as soon as the call returns. */
SCENARIO(packed_extra)
{
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES);
    unsigned n = WORDS;
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = sizeof x + sizeof n;
    char *pages = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(pages, page, PROT_READ | PROT_WRITE));
    char *buffer = pages + page - size;
    memcpy(buffer, &x, sizeof x);
    memcpy(buffer + sizeof x, &n, sizeof n);
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER, buffer,
                     CU_LAUNCH_PARAM_END};
    CHECK(cuLaunchKernel(function_named("increment"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra));
    CHECK(mprotect(pages, page, PROT_NONE));
    show("x", x, WORDS);
}

SCENARIO(attributes)
{
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES);
    unsigned n = WORDS;
    static CUlaunchAttribute attributes[] = {
        {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {2, 1, 1}},
        {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
         .value.programmaticStreamSerializationAllowed = 1},
    };
    CUlaunchConfig config = {8, 4, 2, 32, 3, 1, 1024, NULL, attributes, COUNT(attributes)};
    CHECK(cuLaunchKernelEx(&config, function_named("increment"), (void *[]){&x, &n}, NULL));
    memset(attributes, 0, sizeof attributes);
    CHECK(cuLaunchCooperativeKernel(function_named("triple"), 2, 1, 1, 32, 1, 1, 0, NULL,
                                    (void *[]){&x, &n}));
    show("x", x, WORDS);
}

SCENARIO(failing_calls)
{
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES);
    CUfunction triple = function_named("triple");
    void *params[] = {&x, &(unsigned){WORDS}};
    launch("increment", x, WORDS, NULL);
    result("no_function", cuLaunchKernel(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, params, NULL));
    result("no_arguments", cuLaunchKernel(triple, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    result("empty_grid", cuLaunchKernel(triple, 0, 1, 1, 1, 1, 1, 0, NULL, params, NULL));
    result("no_config", cuLaunchKernelEx(NULL, triple, params, NULL));
    result("no_pointer", cuMemAlloc(NULL, BYTES));
    show("x", x, WORDS);
}

/* State */

SCENARIO(chain)
{
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES), y = buffer_new(BYTES);
    CUstream stream = stream_new();
    launch("increment", x, WORDS, stream);
    CHECK(cuMemcpyDtoDAsync(y, x, BYTES, stream));
    CHECK(cuMemsetD32Async(x, 5, WORDS, stream));
    launch("triple", x, WORDS, stream);
    launch("reader", y, WORDS, stream);
    show("x", x, WORDS);
    show("y", y, WORDS);
}

SCENARIO(device_global)
{
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES), counter;
    for (int i = 0; i < 3; i++) {
        launch("count_up", x, WORDS, NULL);
        CHECK(cuCtxSynchronize());
    }
    CHECK(cuModuleGetGlobal(&counter, NULL, module, "counter"));
    show("x", x, WORDS);
    show("counter", counter, 1);
}

SCENARIO(pointer_table)
{
    gpu_start();
    CUdeviceptr table = buffer_new(BYTES), x;
    CHECK(variant_is("managed") ? cuMemAllocManaged(&x, BYTES, CU_MEM_ATTACH_GLOBAL)
                                : cuMemAlloc(&x, BYTES));
    buffer_zero(x, BYTES);
    CHECK(cuMemcpyHtoD(table, &x, sizeof x));
    launch("through_table", table, WORDS, NULL);
    show("x", x, WORDS);
}

/* The window as a whole leaves the managed buffer as it found it. */
SCENARIO(hidden_round_trip)
{
    gpu_start();
    CUdeviceptr table = buffer_new(BYTES), x;
    CHECK(cuMemAllocManaged(&x, BYTES, CU_MEM_ATTACH_GLOBAL));
    buffer_zero(x, BYTES);
    CHECK(cuMemcpyHtoD(table, &x, sizeof x));
    launch("through_table", table, WORDS, NULL);
    launch("back_through_table", table, WORDS, NULL);
    show("x", x, WORDS);
}

SCENARIO(noisy)
{
    simple_job("noisy", 1);
}

SCENARIO(chatty)
{
    simple_job("chatty", 1);
}

SCENARIO(unlisted)
{
    simple_job("unlisted", 1);
}
