/* Counts up in a module's variable three times. With "file" or "heap" the module is loaded from
 * IMAGE; otherwise from a fatbin in the program, as the runtime does it. */
#include "tests/host/scenarios/gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_BYTES (1 << 20)

__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        ".globl scenario_fatbin\n"
        "scenario_fatbin: .incbin \"" HOST_FOLDER "/packed.fatbin\"\n"
        ".popsection");

extern const char scenario_fatbin[];

struct wrapper {
    uint32_t magic, version;
    const void *fatbin, *unused;
};

static CUlibrary library_load(const void *fatbin)
{
    CUlibrary library;
    struct wrapper wrapper = {0x466243b1, 1, fatbin, NULL};
    CHECK(cuLibraryLoadData(&library, &wrapper, NULL, NULL, 0, NULL, NULL, 0));
    return library;
}

/* The memory is wiped once the driver has had it. */
static CUlibrary heap_load(const char *path)
{
    FILE *file = fopen(path, "re");
    char *bytes = malloc(MOST_BYTES);
    REQUIRE(file && bytes && fread(bytes, 1, MOST_BYTES, file) < MOST_BYTES);
    fclose(file);
    CUlibrary library = library_load(bytes);
    explicit_bzero(bytes, MOST_BYTES);
    free(bytes);
    return library;
}

SCENARIO(image)
{
    CUkernel kernel;
    CUfunction function;
    gpu_start();
    CHECK(cuModuleUnload(module));
    if (variant_is("file")) {
        CHECK(cuModuleLoad(&module, getenv("IMAGE")));
        function = function_named("count_up");
    } else {
        CUlibrary library =
            variant_is("heap") ? heap_load(getenv("IMAGE")) : library_load(scenario_fatbin);
        CHECK(cuLibraryGetKernel(&kernel, library, "count_up"));
        function = (CUfunction)kernel;
    }
    CUdeviceptr x = buffer_new(BYTES);
    for (int i = 0; i < 3; i++)
        launch_function(function, x, WORDS, NULL);
    show("x", x, WORDS);
}
