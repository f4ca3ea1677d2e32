/* Error handling for the programs that use the CUDA runtime: any failure ends the process. */
#ifndef PROGRAMS_REQUIRE_H
#define PROGRAMS_REQUIRE_H

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    EXIT_USAGE = 2,
    EXIT_NO_GPU = 77, /* what test drivers take for "skipped" */
};

#define REQUIRE(call) require_success(call, #call, __FILE__, __LINE__)

static inline void require_success(cudaError_t error, const char *call, const char *file, int line)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "%s:%d: %s: %s\n", file, line, call, cudaGetErrorString(error));
    exit(EXIT_FAILURE);
}

static inline void require_gpu(void)
{
    int count = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaSuccess && count > 0)
        return;
    fprintf(stderr, "no usable NVIDIA GPU: %s\n", cudaGetErrorString(error));
    exit(EXIT_NO_GPU);
}

static inline void *device_zeros(size_t bytes)
{
    void *memory = NULL;
    REQUIRE(cudaMalloc(&memory, bytes));
    REQUIRE(cudaMemset(memory, 0, bytes));
    /* Non-blocking streams would not wait for the memset. */
    REQUIRE(cudaDeviceSynchronize());
    return memory;
}

#endif
