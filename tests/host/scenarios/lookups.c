/* Finding the driver as the CUDA runtime does: opened with RTLD_LOCAL, and asked for by name. */
#include "tests/host/scenarios/scenario.h"
#include "tests/standin/standin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static void *driver;
static __typeof__(cuGetProcAddress) *get_address;
static int64_t runs;

static void *address_of(const char *name, int version)
{
    void *function = NULL;
    CHECK(get_address(name, &function, version,
                      variant_is("per_thread") ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                               : CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                      NULL));
    return function;
}

static void driver_open(void)
{
    driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    REQUIRE(driver);
    get_address = library_symbol(driver, "cuGetProcAddress_v2");
    get_address = address_of("cuGetProcAddress", 12000);
}

static void *function_find(const char *name, bool has_twin)
{
    char symbol[64];
    snprintf(symbol, sizeof symbol, "%s%s", name,
             has_twin && variant_is("per_thread") ? "_ptsz" : "");
    return variant_is("dlsym") ? library_symbol(driver, symbol) : address_of(name, 12040);
}

#define PLAIN(name) ((__typeof__(name) *)function_find(#name, false))
#define STREAMED(name) ((__typeof__(name) *)function_find(#name, true))
#define STANDIN(name) ((__typeof__(name) *)library_symbol(driver, #name))

static bool count_run(const struct standin_launch *launch)
{
    (void)launch;
    runs++;
    return true;
}

static CUfunction kernel_load(void)
{
    static const struct standin_kernel kernels[] = {{"count_run", count_run, {0}}, {NULL}};
    static const struct standin_code code = {.kernels = kernels};
    CUcontext context;
    CUmodule module;
    CUfunction function;
    CHECK(PLAIN(cuInit)(0));
    CHECK(PLAIN(cuDevicePrimaryCtxRetain)(&context, 0));
    CHECK(PLAIN(cuCtxSetCurrent)(context));
    STANDIN(standin_define)(&code);
    CHECK(PLAIN(cuModuleLoadData)(&module, "not a cubin"));
    CHECK(PLAIN(cuModuleGetFunction)(&function, module, kernels[0].name));
    return function;
}

/* The synchronize covers the launches only if they all went to the same default stream. */
SCENARIO(looked_up)
{
    driver_open();
    CUfunction function = kernel_load();
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, .hStream = NULL};
    CHECK(STREAMED(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    CHECK(STREAMED(cuLaunchKernelEx)(&config, function, NULL, NULL));
    CHECK(STREAMED(cuLaunchCooperativeKernel)(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL));
    CHECK(STREAMED(cuStreamSynchronize)(NULL));
    result("runs", runs);
    result("per_thread_launches", (int64_t)STANDIN(standin_counters)().per_thread_launches);
}

static bool is_the_drivers(void *function)
{
    Dl_info info;
    return dladdr(function, &info) && strstr(info.dli_fname, "libcuda.so");
}

SCENARIO(other_versions)
{
    driver_open();
    kernel_load();
    CUresult (*old_alloc)(unsigned *, unsigned) = address_of("cuMemAlloc", 2000);
    CUresult (*new_launch)(double *, double) = address_of("cuLaunchKernel", STANDIN_FUTURE_VERSION);
    result("old_untouched", is_the_drivers(old_alloc));
    result("old_symbol_untouched", is_the_drivers(library_symbol(driver, "cuMemAlloc")));
    result("new_untouched", is_the_drivers(new_launch));
    result("too_old_found", address_of("cuLaunchKernelEx", 9000) != NULL);
    result("unknown_found", address_of("cuNoSuchFunction", 12040) != NULL);
    unsigned address = 0;
    double answer = 0;
    old_alloc(&address, 5);
    new_launch(&answer, 21);
    result("old_answer", address);
    result("new_answer", (int64_t)answer);
}
