#include "shim/program/launch.h"

#include "shim/program/allocations.h"
#include "shim/program/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

const void *launch_extra_buffer(void *const *extra, size_t *bytes)
{
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
        else
            return NULL;
    }
    *bytes = size ? *size : 0;
    return size ? buffer : NULL;
}

/* The buffer may stop short of the last parameter's padding, so only its own size is read. */
static bool extra_copy(struct launch *launch, void **extra)
{
    size_t bytes;
    const void *buffer = launch_extra_buffer(extra, &bytes);
    if (buffer)
        memcpy(launch->words, buffer, MIN(bytes, launch->kernel->parameter_bytes));
    return buffer;
}

static bool params_copy(struct launch *launch, void **params)
{
    for (uint32_t i = 0; i < launch->kernel->parameter_count; i++) {
        struct parameter parameter = launch->kernel->parameters[i];
        if (!params[i])
            return false;
        memcpy((char *)launch->words + parameter.offset, params[i], parameter.bytes);
    }
    return true;
}

static bool words_copy(struct launch *launch, void **params, void **extra)
{
    size_t count = howmany(launch->kernel->parameter_bytes, sizeof *launch->words);
    if (!count)
        return true;
    if (!(launch->words = calloc(count, sizeof *launch->words)))
        return false;
    launch->word_count = count;
    return params ? params_copy(launch, params) : extra && extra_copy(launch, extra);
}

static bool attributes_copy(struct launch *launch, const CUlaunchConfig *config, bool cooperative)
{
    unsigned count = config->attrs ? config->numAttrs : 0;
    if (!count && !cooperative)
        return true;
    CUlaunchAttribute *attributes = calloc((size_t)count + 1, sizeof *attributes);
    if (!attributes)
        return false;
    if (count)
        memcpy(attributes, config->attrs, count * sizeof *attributes);
    if (cooperative) {
        attributes[count].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
        attributes[count++].value.cooperative = 1;
    }
    launch->config.attrs = attributes;
    launch->config.numAttrs = count;
    return true;
}

void launch_init_kernel(struct launch *launch, CUfunction function, const CUlaunchConfig *config,
                        bool cooperative, void **params, void **extra)
{
    *launch = (struct launch){.kind = TRACE_KERNEL, .function = function};
    if (!config)
        return;
    launch->config = *config;
    launch->config.attrs = NULL;
    launch->config.numAttrs = 0;
    launch->kernel = kernels_find(function);
    if (launch->kernel &&
        !(attributes_copy(launch, config, cooperative) && words_copy(launch, params, extra)))
        launch->kernel = NULL;
}

bool launch_copy(struct launch *copy, const struct launch *launch)
{
    size_t bytes = launch->word_count * sizeof *launch->words;
    *copy = *launch;
    copy->config.attrs = NULL;
    copy->words = bytes ? malloc(bytes) : NULL;
    if (copy->words)
        memcpy(copy->words, launch->words, bytes);
    if ((copy->words || !bytes) && attributes_copy(copy, &launch->config, false))
        return true;
    launch_free(copy);
    return false;
}

bool launch_list_copy(struct launch_list *copy, const struct launch_list *list)
{
    *copy = (struct launch_list){calloc(list->count + 1, sizeof *copy->items), 0};
    bool whole = copy->items;
    for (; whole && copy->count < list->count; copy->count++)
        whole = launch_copy(&copy->items[copy->count], &list->items[copy->count]);
    if (!whole)
        launch_list_free(copy);
    return whole;
}

void launch_free(struct launch *launch)
{
    free(launch->words);
    free(launch->config.attrs);
    *launch = (struct launch){0};
}

void launch_list_free(struct launch_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        launch_free(&list->items[i]);
    free(list->items);
    *list = (struct launch_list){0};
}

struct trace_launch launch_describe(const struct launch *launch)
{
    const CUlaunchConfig *config = &launch->config;
    return (struct trace_launch){
        .id = launch->id,
        .kind = launch->kind,
        .bytes = launch->bytes,
        .call = launch->call,
        .shape = launch->shape,
        .layer = launch->naming.layer,
        .named_by = launch->naming.open_ended ? TRACE_NAMED_BY_FIRST_WEIGHT
                    : launch->naming.layer    ? TRACE_NAMED_BY_CHECKPOINT
                                              : TRACE_UNNAMED,
        .stack = launch->origin.stack,
        .range = launch->origin.range,
        .name = launch->kernel ? launch->kernel->name : 0,
        .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
        .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
        .shared_bytes = config->sharedMemBytes,
    };
}

/* Only the pointers count, because structs carry uninitialized padding. */
uint64_t launch_signature(const struct launch *launch)
{
    uint64_t signature = key_join((uintptr_t)launch->kernel, launch->config.gridDimX);
    for (size_t i = 0; i < launch->word_count; i++)
        if (allocations_find(launch->words[i]))
            signature = key_join(signature, launch->words[i]);
    return signature;
}

uint64_t launch_pointer_from(const struct launch *launch, uint64_t address)
{
    uint64_t lowest = UINT64_MAX;
    for (size_t i = 0; i < launch->word_count; i++)
        if (launch->words[i] >= address && launch->words[i] < lowest &&
            allocations_find(launch->words[i]))
            lowest = launch->words[i];
    return lowest;
}

static CUresult kernel_submit(const struct launch *launch, CUstream stream)
{
    const struct kernel *kernel = launch->kernel;
    void **params = calloc((size_t)kernel->parameter_count + 1, sizeof *params);
    if (!params)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        params[i] = (char *)launch->words + kernel->parameters[i].offset;
    CUlaunchConfig config = launch->config;
    config.hStream = stream;
    CUresult result = cu.LaunchKernelEx(&config, launch->function, params, NULL);
    free(params);
    return result;
}

CUresult launch_submit(const struct launch *launch, CUstream stream)
{
    if (launch->kind == TRACE_KERNEL)
        return kernel_submit(launch, stream);
    if (launch->kind == TRACE_DOWNLOAD)
        return CUDA_SUCCESS;
    switch (launch->element_bytes) {
    case 1:
        return cu.MemsetD8Async(launch->address, (uint8_t)launch->value, launch->bytes, stream);
    case 2:
        return cu.MemsetD16Async(launch->address, (uint16_t)launch->value, launch->bytes / 2,
                                 stream);
    case 4:
        return cu.MemsetD32Async(launch->address, launch->value, launch->bytes / 4, stream);
    default:
        return cu.MemcpyAsync(launch->address, launch->source, launch->bytes, stream);
    }
}

CUresult launches_submit(const struct launch *launches, size_t count, CUstream stream)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < count; i++)
        result = launch_submit(&launches[i], stream);
    return result;
}
