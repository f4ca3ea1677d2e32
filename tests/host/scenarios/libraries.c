/* Other libraries in the same process: zstd, the C++ runtime, cuBLAS and CUPTI. */
#include "tests/host/scenarios/gpu.h"

#include <cupti.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#define SIDE 8

static void owner_print(void *handle, const char *name)
{
    Dl_info info;
    void *symbol = dlsym(handle, name);
    printf("%s in %s\n", name, symbol && dladdr(symbol, &info) ? basename(info.dli_fname) : "none");
}

SCENARIO(own_zstd)
{
    simple_job("increment", 1);
    owner_print(RTLD_DEFAULT, "ZSTD_compress");
    REQUIRE(dlopen("libzstd.so.1", RTLD_NOW | RTLD_GLOBAL));
    owner_print(RTLD_DEFAULT, "ZSTD_compress");
    owner_print(RTLD_DEFAULT, "XXH3_64bits");
    owner_print(RTLD_DEFAULT, "yaml_parser_parse");
}

/* The C++ runtime is loaded after the first launch, and binds to whatever is global by then. */
SCENARIO(exception)
{
    simple_job("increment", 1);
    owner_print(RTLD_DEFAULT, "_Unwind_RaiseException");
    owner_print(RTLD_DEFAULT, "_Unwind_Resume");
    int (*throw_and_catch)(void) = library_symbol(library_open("libthrower.so"), "throw_and_catch");
    result("caught", throw_and_catch());
}

static CUdeviceptr matrix_of(float value)
{
    float elements[SIDE * SIDE];
    for (size_t i = 0; i < COUNT(elements); i++)
        elements[i] = value;
    CUdeviceptr matrix = buffer_new(sizeof elements);
    CHECK(cuMemcpyHtoD(matrix, elements, sizeof elements));
    return matrix;
}

/* Each product adds 48 to every element. */
SCENARIO(products)
{
    gpu_start();
    CUdeviceptr a = matrix_of(2), b = matrix_of(3), c = matrix_of(1);
    multiply_function *multiply[] = {
        multiplier_open("libmultiplier.so"),
        multiplier_open(variant_is("two_copies") ? "libolder_multiplier.so" : "libmultiplier.so"),
    };
    for (int i = 0; i < 4; i++)
        CHECK(multiply[i % 2](SIDE, SIDE, SIDE, a, b, c, NULL));
    float first;
    CHECK(cuMemcpyDtoH(&first, c, sizeof first));
    result("c", (int64_t)first);
}

static void ignore_callback(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *details)
{
    (void)data, (void)domain, (void)id, (void)details;
}

SCENARIO(own_profiler)
{
    __typeof__(cuptiSubscribe) *subscribe =
        library_symbol(dlopen("libcupti.so", RTLD_NOW), "cuptiSubscribe");
    CHECK(subscribe(&(CUpti_SubscriberHandle){0}, ignore_callback, NULL));
    simple_job("increment", 3);
}

static int cupti_count(struct dl_phdr_info *library, size_t size, void *count)
{
    (void)size;
    *(int *)count += strstr(library->dlpi_name, "/libcupti.so") != NULL;
    return 0;
}

/* With "own" it brings a release of CUPTI that is not on the library path. */
SCENARIO(cupti_copies)
{
    int count = 0;
    if (variant_is("own"))
        library_open("libcupti.so.1");
    simple_job("increment", 1);
    dl_iterate_phdr(cupti_count, &count);
    measure("copies", "", count);
}

SCENARIO(dlerror_after_calls)
{
    simple_job("increment", 1);
    result("error_left", dlerror() != NULL);
}
