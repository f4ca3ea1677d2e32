#include "shim/driver/profiler.h"

#include "shim/driver/loader.h"

#include <stdio.h>

struct profiler cupti;

static void *profiler_open(void)
{
    static const char *const folders[] = {"", "/usr/local/cuda/lib64/",
                                          "/usr/local/cuda/extras/CUPTI/lib64/"};
    char name[32], path[128];
    snprintf(name, sizeof name, "libcupti.so.%d", CUDA_VERSION / 1000);
    void *library = loader_find("libcupti.so");
    if (!library)
        library = loader_open_beside("libcudart.so", name);
    for (size_t i = 0; !library && i < COUNT(folders); i++) {
        snprintf(path, sizeof path, "%s%s", folders[i], name);
        library = loader_open(path);
    }
    return library;
}

bool profiler_load(void)
{
    void *library = profiler_open();
    bool whole = library;
#define X(name) whole = whole && (cupti.name = loader_symbol(library, "cupti" #name));
    CUPTI_FUNCTIONS(X)
#undef X
    return whole;
}

const char *profiler_error(CUptiResult result)
{
    const char *name = NULL;
    cupti.GetResultString(result, &name);
    return name ? name : "an unknown CUPTI error";
}
