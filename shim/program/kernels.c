#include "shim/program/kernels.h"

#include "shim/program/recorder.h"
#include "shim/program/table.h"

#include <string.h>
#include <sys/param.h>

#define MAX_PARAMETERS 8192 /* CUDA allows 32 KB of them */

struct handle {
    uint64_t key;
    struct kernel *kernel;
};

static PROCESS_STATE struct table handles, kernels;

static CUresult parameter_read(struct parameter *parameter, CUfunction handle, bool is_function,
                               size_t index)
{
    size_t offset = 0, bytes = 0;
    CUresult result = is_function ? cu.FuncGetParamInfo(handle, index, &offset, &bytes)
                                  : cu.KernelGetParamInfo((CUkernel)handle, index, &offset, &bytes);
    *parameter = (struct parameter){(uint32_t)offset, (uint32_t)bytes};
    return result;
}

static struct kernel *kernel_describe(CUfunction handle)
{
    static struct parameter layout[MAX_PARAMETERS];
    const char *name = NULL;
    bool is_function = cu.KernelGetName(&name, (CUkernel)handle) != CUDA_SUCCESS;
    if ((is_function && cu.FuncGetName(&name, handle) != CUDA_SUCCESS) || !name)
        return NULL;

    uint32_t count = 0;
    CUresult result;
    while (!(result = parameter_read(&layout[count], handle, is_function, count)) &&
           count + 1 < MAX_PARAMETERS)
        count++;

    uint64_t name_key = key_of_text(name);
    uint64_t key = XXH3_64bits_withSeed(layout, count * sizeof *layout, name_key + is_function);
    struct kernel *kernel = table_get(&kernels, key, sizeof *kernel + count * sizeof *layout);
    if (!kernel || kernel->name)
        return kernel;
    kernel->name_key = name_key;
    kernel->name = recorder_string(name);
    kernel->is_function = is_function;
    kernel->is_collective = strstr(name, "nccl") || strstr(name, "nvshmem");
    kernel->layout_known = result == CUDA_ERROR_INVALID_VALUE; /* the index past the last */
    kernel->parameter_count = count;
    for (uint32_t i = 0; i < count; i++) {
        kernel->parameters[i] = layout[i];
        kernel->parameter_bytes = MAX(kernel->parameter_bytes, layout[i].offset + layout[i].bytes);
    }
    return kernel;
}

struct kernel *kernels_find(CUfunction handle)
{
    struct handle *known = table_find(&handles, (uintptr_t)handle);
    if (known)
        return known->kernel;
    struct kernel *kernel = handle ? kernel_describe(handle) : NULL;
    if (kernel && (known = table_get(&handles, (uintptr_t)handle, sizeof *known)))
        known->kernel = kernel;
    return kernel;
}

void kernels_forget_handles(void)
{
    table_clear(&handles);
}
