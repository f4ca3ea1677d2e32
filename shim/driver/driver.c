#include "shim/driver/driver.h"

#include "shim/driver/loader.h"

#include <stdatomic.h>

struct driver cu;

void *driver_library(void)
{
    static void *_Atomic library;
    if (!library)
        library = loader_find("libcuda.so");
    return library;
}

/* The name of the first function that the driver lacks, or null. Threads may race here: they
 * store the same pointers. */
static const char *driver_resolve(void *library)
{
    static const struct {
        const char *name;
        int version;
        void **slot;
    } functions[] = {
#define X(name, version) {"cu" #name, version, (void **)&cu.name},
        DRIVER_FUNCTIONS(X)
#undef X
    };
    PFN_cuGetProcAddress_v12000 get = loader_symbol(library, "cuGetProcAddress_v2");
    if (!get)
        return "cuGetProcAddress_v2";
    for (size_t i = 0; i < COUNT(functions); i++) {
        void *found = NULL;
        get(functions[i].name, &found, functions[i].version, CU_GET_PROC_ADDRESS_LEGACY_STREAM,
            NULL);
        /* A driver whose table binds to exported names hands back our own wrapper. That is safe:
         * a wrapper that is entered from within the shim only forwards. */
        if (!found)
            return functions[i].name;
        *functions[i].slot = found;
    }
    cu.KernelGetLibrary = loader_symbol(library, "cuKernelGetLibrary");
    return NULL;
}

bool driver_load(void)
{
    static atomic_bool loaded, failed;
    void *library = loaded || failed ? NULL : driver_library();
    if (library) {
        const char *missing = driver_resolve(library);
        if (!missing)
            loaded = true;
        else if (!atomic_exchange(&failed, true))
            say("the driver lacks %s (CUDA 12.4 or later is needed): nothing is traced", missing);
    }
    return loaded;
}

const char *driver_error(CUresult result)
{
    const char *name = NULL;
    return cu.GetErrorName(result, &name) == CUDA_SUCCESS && name ? name : "an unknown CUDA error";
}
