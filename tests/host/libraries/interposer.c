/* Another preloaded tool that wraps a launch, in the usual way. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream, void **params,
                        void **extra)
{
    __typeof__(cuLaunchKernel) *next = dlsym(RTLD_NEXT, "cuLaunchKernel");
    puts("interposed 1");
    return next(function, gx, gy, gz, bx, by, bz, shared, stream, params, extra);
}
