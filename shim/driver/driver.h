/* The driver functions that kshim calls for itself. They bypass the hooks. */
#ifndef KSHIM_SHIM_DRIVER_DRIVER_H
#define KSHIM_SHIM_DRIVER_DRIVER_H

#include "shim/driver/base.h"

#include <cuda.h>
#include <cudaTypedefs.h>

/* Name, and the version of its signature: none newer than CUDA 12.4. */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(CtxGetCurrent, 4000)                                                                         \
    X(CtxGetDevice, 2000)                                                                          \
    X(CtxGetId, 12000)                                                                             \
    X(CtxGetLimit, 3010)                                                                           \
    X(CtxPopCurrent, 4000)                                                                         \
    X(CtxPushCurrent, 4000)                                                                        \
    X(CtxResetPersistingL2Cache, 11000)                                                            \
    X(CtxSetLimit, 3010)                                                                           \
    X(DeviceGetAttribute, 2000)                                                                    \
    X(DeviceGetName, 2000)                                                                         \
    X(DeviceTotalMem, 3020)                                                                        \
    X(DriverGetVersion, 2020)                                                                      \
    X(EventCreate, 2000)                                                                           \
    X(EventDestroy, 4000)                                                                          \
    X(EventElapsedTime, 2000)                                                                      \
    X(EventQuery, 2000)                                                                            \
    X(EventRecord, 2000)                                                                           \
    X(FuncGetModule, 11000)                                                                        \
    X(FuncGetName, 12030)                                                                          \
    X(FuncGetParamInfo, 12040)                                                                     \
    X(FuncSetAttribute, 9000)                                                                      \
    X(GetErrorName, 6000)                                                                          \
    X(GraphAddDependencies, 12030)                                                                 \
    X(GraphAddKernelNode, 12000)                                                                   \
    X(GraphChildGraphNodeGetGraph, 10000)                                                          \
    X(GraphClone, 10000)                                                                           \
    X(GraphDestroy, 10000)                                                                         \
    X(GraphExecDestroy, 10000)                                                                     \
    X(GraphExecGetFlags, 12000)                                                                    \
    X(GraphGetEdges, 12030)                                                                        \
    X(GraphGetNodes, 10000)                                                                        \
    X(GraphInstantiateWithFlags, 11040)                                                            \
    X(GraphKernelNodeGetAttribute, 11000)                                                          \
    X(GraphKernelNodeGetParams, 12000)                                                             \
    X(GraphLaunch, 10000)                                                                          \
    X(GraphMemcpyNodeGetParams, 10000)                                                             \
    X(GraphMemsetNodeGetParams, 10000)                                                             \
    X(GraphNodeGetType, 10000)                                                                     \
    X(GraphRemoveDependencies, 12030)                                                              \
    X(KernelGetFunction, 12000)                                                                    \
    X(KernelGetName, 12030)                                                                        \
    X(KernelGetParamInfo, 12040)                                                                   \
    X(LaunchKernelEx, 11060)                                                                       \
    X(MemAlloc, 3020)                                                                              \
    X(MemFree, 3020)                                                                               \
    X(MemFreeHost, 2000)                                                                           \
    X(MemGetInfo, 3020)                                                                            \
    X(MemHostAlloc, 2020)                                                                          \
    X(MemHostGetDevicePointer, 3020)                                                               \
    X(MemHostRegister, 6050)                                                                       \
    X(MemcpyAsync, 4000)                                                                           \
    X(MemsetD16Async, 3020)                                                                        \
    X(MemsetD32Async, 3020)                                                                        \
    X(MemsetD8Async, 3020)                                                                         \
    X(ModuleEnumerateFunctions, 12040)                                                             \
    X(ModuleGetFunctionCount, 12040)                                                               \
    X(ModuleLoadDataEx, 2010)                                                                      \
    X(ModuleGetFunction, 2000)                                                                     \
    X(ModuleGetGlobal, 3020)                                                                       \
    X(ModuleLoadData, 2000)                                                                        \
    X(PointerGetAttribute, 4000)                                                                   \
    X(StreamBeginCapture, 10010)                                                                   \
    X(StreamCreate, 2000)                                                                          \
    X(StreamEndCapture, 10000)                                                                     \
    X(StreamGetCaptureInfo, 12030)                                                                 \
    X(StreamGetCtx, 9020)                                                                          \
    X(StreamGetFlags, 5050)                                                                        \
    X(StreamQuery, 2000)                                                                           \
    X(StreamSynchronize, 2000)                                                                     \
    X(StreamWaitEvent, 3020)

struct driver {
#define X(name, version) PFN_cu##name##_v##version name;
    DRIVER_FUNCTIONS(X)
#undef X

    /* From CUDA 12.5 on, and otherwise null. */
    CUresult (*KernelGetLibrary)(CUlibrary *library, CUkernel kernel);
};

/* Filled once driver_load has succeeded. */
extern struct driver cu;

/* The program's own libcuda, or null while it has loaded none. */
void *driver_library(void);

/* Fails, with one line that says why, if the driver is too old. */
bool driver_load(void);

const char *driver_error(CUresult result);

#endif
