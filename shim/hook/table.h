/* Every driver function that the shim wraps, listed once.
 *
 * A row is HOOK(symbol, (parameters), (arguments), fields...), where the fields describe the call
 * to the dispatcher as a struct call. HOOK2 also names the suffix of the function's twin for the
 * per-thread default stream. Symbols are the exported ones, version suffix and all.
 *
 * Include this file with HOOK and HOOK2 defined. */

// clang-format off
#define GRID_PARAMS CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, \
                    unsigned bz, unsigned shared, CUstream s, void **params
#define GRID_ARGS f, gx, gy, gz, bx, by, bz, shared, s, params
#define GRID_FIELDS .kind = CALL_KERNEL, .function = f, .params = params, .stream = s, \
                    .config = &(CUlaunchConfig){gx, gy, gz, bx, by, bz, shared, s, NULL, 0}

/* Launches */
HOOK2(cuLaunchKernel, _ptsz, (GRID_PARAMS, void **extra), (GRID_ARGS, extra), GRID_FIELDS, .extra = extra)
HOOK2(cuLaunchCooperativeKernel, _ptsz, (GRID_PARAMS), (GRID_ARGS), GRID_FIELDS, .cooperative = true)
HOOK2(cuLaunchKernelEx, _ptsz, (const CUlaunchConfig *config, CUfunction f, void **params, void **extra), (config, f, params, extra),
      .kind = CALL_KERNEL, .function = f, .params = params, .extra = extra, .config = config, .stream = config ? config->hStream : NULL)
HOOK2(cuGraphLaunch, _ptsz, (CUgraphExec exec, CUstream s), (exec, s), .kind = CALL_GRAPH, .exec = exec, .stream = s)

/* Copies: each comes in a form that waits and one that takes a stream. */
#define UNWRAP(...) __VA_ARGS__
#define TRANSFER(name, version, params, args, ...) \
    HOOK2(name##version, _ptds, params, args, .is_blocking = true, __VA_ARGS__) \
    HOOK2(name##Async##version, _ptsz, (UNWRAP params, CUstream s), (UNWRAP args, s), .stream = s, __VA_ARGS__)
#define COPY(way) .kind = CALL_COPY, .direction = (way)
#define SHAPED_DIRECTION(p) launch_direction((p) && (p)->srcMemoryType == CU_MEMORYTYPE_HOST, (p) && (p)->dstMemoryType == CU_MEMORYTYPE_HOST)

TRANSFER(cuMemcpy, , (CUdeviceptr to, CUdeviceptr from, size_t n), (to, from, n), COPY(TRACE_COPY), .goes_any_way = true, .address = to, .source = from, .bytes = n)
TRANSFER(cuMemcpyHtoD, _v2, (CUdeviceptr to, const void *from, size_t n), (to, from, n), COPY(TRACE_UPLOAD), .address = to, .host = from, .bytes = n)
TRANSFER(cuMemcpyDtoH, _v2, (void *to, CUdeviceptr from, size_t n), (to, from, n), COPY(TRACE_DOWNLOAD), .host = to, .bytes = n)
TRANSFER(cuMemcpyDtoD, _v2, (CUdeviceptr to, CUdeviceptr from, size_t n), (to, from, n), COPY(TRACE_COPY), .address = to, .source = from, .bytes = n)
TRANSFER(cuMemcpyPeer, , (CUdeviceptr to, CUcontext there, CUdeviceptr from, CUcontext here, size_t n), (to, there, from, here, n), COPY(TRACE_COPY), .address = to, .bytes = n)
TRANSFER(cuMemcpyHtoA, _v2, (CUarray to, size_t at, const void *from, size_t n), (to, at, from, n), COPY(TRACE_UPLOAD), .bytes = n)
TRANSFER(cuMemcpyAtoH, _v2, (void *to, CUarray from, size_t at, size_t n), (to, from, at, n), COPY(TRACE_DOWNLOAD), .bytes = n)
TRANSFER(cuMemcpy2D, _v2, (const CUDA_MEMCPY2D *p), (p), COPY(SHAPED_DIRECTION(p)), .bytes = p ? p->WidthInBytes * p->Height : 0)
TRANSFER(cuMemcpy3D, _v2, (const CUDA_MEMCPY3D *p), (p), COPY(SHAPED_DIRECTION(p)), .bytes = p ? p->WidthInBytes * p->Height * p->Depth : 0)
TRANSFER(cuMemcpy3DPeer, , (const CUDA_MEMCPY3D_PEER *p), (p), COPY(SHAPED_DIRECTION(p)), .bytes = p ? p->WidthInBytes * p->Height * p->Depth : 0)
HOOK2(cuMemcpy2DUnaligned_v2, _ptds, (const CUDA_MEMCPY2D *p), (p), COPY(SHAPED_DIRECTION(p)), .bytes = p ? p->WidthInBytes * p->Height : 0)
HOOK2(cuMemcpyDtoA_v2, _ptds, (CUarray to, size_t at, CUdeviceptr from, size_t n), (to, at, from, n), COPY(TRACE_COPY), .bytes = n)
HOOK2(cuMemcpyAtoD_v2, _ptds, (CUdeviceptr to, CUarray from, size_t at, size_t n), (to, from, at, n), COPY(TRACE_COPY), .address = to, .bytes = n)
HOOK2(cuMemcpyAtoA_v2, _ptds, (CUarray to, size_t to_at, CUarray from, size_t from_at, size_t n), (to, to_at, from, from_at, n), COPY(TRACE_COPY), .bytes = n)
/* Newer than the oldest toolkit that builds this file, so their structs are left untyped. */
HOOK2(cuMemcpyBatchAsync, _ptsz, (void *to, void *from, void *sizes, size_t n, void *attributes, void *indices, size_t attribute_count, void *failed, CUstream s),
      (to, from, sizes, n, attributes, indices, attribute_count, failed, s), COPY(TRACE_COPY), .stream = s)
HOOK2(cuMemcpyBatchAsync_v2, _ptsz, (void *to, void *from, void *sizes, size_t n, void *attributes, void *indices, size_t attribute_count, CUstream s),
      (to, from, sizes, n, attributes, indices, attribute_count, s), COPY(TRACE_COPY), .stream = s)
HOOK2(cuMemcpy3DBatchAsync, _ptsz, (size_t n, void *copies, void *failed, unsigned long long flags, CUstream s), (n, copies, failed, flags, s), COPY(TRACE_COPY), .stream = s)
HOOK2(cuMemcpy3DBatchAsync_v2, _ptsz, (size_t n, void *copies, unsigned long long flags, CUstream s), (n, copies, flags, s), COPY(TRACE_COPY), .stream = s)
HOOK2(cuMemBatchDecompressAsync, _ptsz, (void *jobs, size_t n, unsigned flags, void *failed, CUstream s), (jobs, n, flags, failed, s), .kind = CALL_OPAQUE, .stream = s)

/* Memsets */
#define MEMSET(name, params, args, ...) \
    HOOK2(name##_v2, _ptds, params, args, .kind = CALL_MEMSET, __VA_ARGS__) \
    HOOK2(name##Async, _ptsz, (UNWRAP params, CUstream s), (UNWRAP args, s), .kind = CALL_MEMSET, .stream = s, __VA_ARGS__)
#define MEMSETS(bits, type) \
    MEMSET(cuMemsetD##bits, (CUdeviceptr to, type v, size_t n), (to, v, n), .address = to, .value = v, .element_bytes = sizeof v, .bytes = n * sizeof v) \
    MEMSET(cuMemsetD2D##bits, (CUdeviceptr to, size_t pitch, type v, size_t w, size_t h), (to, pitch, v, w, h), .bytes = w * h * sizeof v)

MEMSETS(8, unsigned char)
MEMSETS(16, unsigned short)
MEMSETS(32, unsigned)

/* Work in a stream that is never replayed */
#define STREAM_VALUE(name, type) \
    HOOK2(cuStream##name, _ptsz, (CUstream s, CUdeviceptr at, type v, unsigned flags), (s, at, v, flags), .kind = CALL_OPAQUE, .stream = s) \
    HOOK2(cuStream##name##_v2, _ptsz, (CUstream s, CUdeviceptr at, type v, unsigned flags), (s, at, v, flags), .kind = CALL_OPAQUE, .stream = s)

STREAM_VALUE(WaitValue32, cuuint32_t)
STREAM_VALUE(WaitValue64, cuuint64_t)
STREAM_VALUE(WriteValue32, cuuint32_t)
STREAM_VALUE(WriteValue64, cuuint64_t)
HOOK2(cuStreamBatchMemOp, _ptsz, (CUstream s, unsigned n, void *ops, unsigned flags), (s, n, ops, flags), .kind = CALL_OPAQUE, .stream = s)
HOOK2(cuStreamBatchMemOp_v2, _ptsz, (CUstream s, unsigned n, void *ops, unsigned flags), (s, n, ops, flags), .kind = CALL_OPAQUE, .stream = s)
HOOK2(cuLaunchHostFunc, _ptsz, (CUstream s, CUhostFn fn, void *data), (s, fn, data), .kind = CALL_OPAQUE, .stream = s)
HOOK2(cuStreamAddCallback, _ptsz, (CUstream s, CUstreamCallback fn, void *data, unsigned flags), (s, fn, data, flags), .kind = CALL_OPAQUE, .stream = s)
HOOK2(cuSignalExternalSemaphoresAsync, _ptsz, (const void *semaphores, const void *p, unsigned n, CUstream s), (semaphores, p, n, s), .kind = CALL_OPAQUE, .stream = s)
HOOK2(cuWaitExternalSemaphoresAsync, _ptsz, (const void *semaphores, const void *p, unsigned n, CUstream s), (semaphores, p, n, s), .kind = CALL_OPAQUE, .stream = s)
/* Long deprecated. Their kernels are timed, as work that was not intercepted. */
HOOK(cuLaunch, (CUfunction f), (f), .kind = CALL_OPAQUE)
HOOK(cuLaunchGrid, (CUfunction f, int w, int h), (f, w, h), .kind = CALL_OPAQUE)
HOOK(cuLaunchGridAsync, (CUfunction f, int w, int h, CUstream s), (f, w, h, s), .kind = CALL_OPAQUE, .stream = s)
HOOK(cuLaunchCooperativeKernelMultiDevice, (void *launches, unsigned n, unsigned flags), (launches, n, flags), .kind = CALL_BARRIER)

/* The host waits for the GPU */
HOOK(cuCtxSynchronize, (void), (), .kind = CALL_WAIT, .act = TRACE_ACT_CONTEXT_DONE)
HOOK(cuCtxSynchronize_v2, (CUcontext c), (c), .kind = CALL_WAIT, .act = TRACE_ACT_CONTEXT_DONE)
HOOK(cuEventSynchronize, (CUevent e), (e), .kind = CALL_WAIT, .act = TRACE_ACT_EVENT_DONE, .event = e)
HOOK2(cuStreamSynchronize, _ptsz, (CUstream s), (s), .kind = CALL_WAIT, .act = TRACE_ACT_STREAM_DONE, .stream = s)

/* Events, queries and persisting L2 */
#define WATCHED(what) .kind = CALL_WATCHED, .act = TRACE_ACT_##what

HOOK2(cuEventRecord, _ptsz, (CUevent e, CUstream s), (e, s), WATCHED(RECORD), .event = e, .stream = s)
HOOK2(cuEventRecordWithFlags, _ptsz, (CUevent e, CUstream s, unsigned flags), (e, s, flags), WATCHED(RECORD), .event = e, .stream = s)
HOOK2(cuStreamWaitEvent, _ptsz, (CUstream s, CUevent e, unsigned flags), (s, e, flags), WATCHED(STREAM_WAIT), .event = e, .stream = s)
HOOK(cuCtxRecordEvent, (CUcontext c, CUevent e), (c, e), WATCHED(OPAQUE))
HOOK(cuCtxWaitEvent, (CUcontext c, CUevent e), (c, e), WATCHED(OPAQUE))
HOOK(cuEventQuery, (CUevent e), (e), WATCHED(EVENT_DONE), .event = e)
HOOK2(cuStreamQuery, _ptsz, (CUstream s), (s), WATCHED(STREAM_DONE), .stream = s)
HOOK(cuEventElapsedTime, (float *ms, CUevent from, CUevent to), (ms, from, to), WATCHED(ELAPSED), .milliseconds = ms, .start_event = from, .event = to)
HOOK(cuEventElapsedTime_v2, (float *ms, CUevent from, CUevent to), (ms, from, to), WATCHED(ELAPSED), .milliseconds = ms, .start_event = from, .event = to)
HOOK(cuCtxSetLimit, (CUlimit which, size_t n), (which, n), WATCHED(L2_LIMIT), .value = which, .bytes = n)
HOOK2(cuStreamSetAttribute, _ptsz, (CUstream s, CUstreamAttrID which, const CUstreamAttrValue *v), (s, which, v), WATCHED(L2_WINDOW), .value = which, .attribute = v, .stream = s)
HOOK(cuCtxResetPersistingL2Cache, (void), (), WATCHED(L2_RESET))

/* Memory */
#define ALLOCATE(what) .kind = CALL_ALLOCATE, .memory = (what)

HOOK(cuMemAlloc_v2, (CUdeviceptr *p, size_t n), (p, n), ALLOCATE(MEMORY_DEVICE), .allocated = p, .bytes = n)
HOOK(cuMemAllocPitch_v2, (CUdeviceptr *p, size_t *pitch, size_t w, size_t h, unsigned size), (p, pitch, w, h, size), ALLOCATE(MEMORY_DEVICE), .allocated = p, .bytes = h, .pitch = pitch)
HOOK(cuMemAllocManaged, (CUdeviceptr *p, size_t n, unsigned flags), (p, n, flags), ALLOCATE(MEMORY_MANAGED), .allocated = p, .bytes = n)
HOOK2(cuMemAllocAsync, _ptsz, (CUdeviceptr *p, size_t n, CUstream s), (p, n, s), ALLOCATE(MEMORY_POOL), .allocated = p, .bytes = n, .stream = s)
HOOK2(cuMemAllocFromPoolAsync, _ptsz, (CUdeviceptr *p, size_t n, CUmemoryPool pool, CUstream s), (p, n, pool, s), ALLOCATE(MEMORY_POOL), .allocated = p, .bytes = n, .stream = s)
HOOK(cuMemAllocHost_v2, (void **p, size_t n), (p, n), ALLOCATE(MEMORY_HOST), .allocated = p, .bytes = n)
HOOK(cuMemHostAlloc, (void **p, size_t n, unsigned flags), (p, n, flags), ALLOCATE(MEMORY_HOST), .allocated = p, .bytes = n)
HOOK(cuMemHostRegister_v2, (void *p, size_t n, unsigned flags), (p, n, flags), ALLOCATE(MEMORY_HOST), .allocated = &p, .bytes = n)
HOOK(cuMemMap, (CUdeviceptr p, size_t n, size_t at, CUmemGenericAllocationHandle h, unsigned long long flags), (p, n, at, h, flags), ALLOCATE(MEMORY_MAPPED), .allocated = &p, .bytes = n, .handle = h)
HOOK(cuIpcOpenMemHandle, (CUdeviceptr *p, CUipcMemHandle h, unsigned flags), (p, h, flags), ALLOCATE(MEMORY_IMPORTED), .allocated = p)
HOOK(cuIpcOpenMemHandle_v2, (CUdeviceptr *p, CUipcMemHandle h, unsigned flags), (p, h, flags), ALLOCATE(MEMORY_IMPORTED), .allocated = p)
HOOK(cuMemPoolImportPointer, (CUdeviceptr *p, CUmemoryPool pool, void *data), (p, pool, data), ALLOCATE(MEMORY_IMPORTED), .allocated = p)
HOOK(cuExternalMemoryGetMappedBuffer, (CUdeviceptr *p, CUexternalMemory m, const void *part), (p, m, part), ALLOCATE(MEMORY_IMPORTED), .allocated = p)
HOOK(cuMemFree_v2, (CUdeviceptr p), (p), .kind = CALL_FREE, .address = p, .is_blocking = true)
HOOK2(cuMemFreeAsync, _ptsz, (CUdeviceptr p, CUstream s), (p, s), .kind = CALL_FREE, .address = p)
HOOK(cuMemFreeHost, (void *p), (p), .kind = CALL_FREE, .address = (uintptr_t)p)
HOOK(cuMemHostUnregister, (void *p), (p), .kind = CALL_FREE, .address = (uintptr_t)p)
HOOK(cuMemUnmap, (CUdeviceptr p, size_t n), (p, n), .kind = CALL_FREE, .address = p, .bytes = n)
HOOK(cuIpcCloseMemHandle, (CUdeviceptr p), (p), .kind = CALL_FREE, .address = p)
HOOK(cuMemCreate, (CUmemGenericAllocationHandle *h, size_t n, const CUmemAllocationProp *p, unsigned long long flags), (h, n, p, flags),
     .kind = CALL_BACKING, .allocated = h, .memory = p && p->location.type == CU_MEM_LOCATION_TYPE_DEVICE ? MEMORY_MAPPED : MEMORY_HOST)
HOOK(cuMemImportFromShareableHandle, (CUmemGenericAllocationHandle *h, void *os, CUmemAllocationHandleType type), (h, os, type), .kind = CALL_BACKING, .allocated = h, .memory = MEMORY_IMPORTED)
HOOK(cuMemRelease, (CUmemGenericAllocationHandle h), (h), .kind = CALL_RELEASE_BACKING, .handle = h)
HOOK(cuMemExportToShareableHandle, (void *os, CUmemGenericAllocationHandle h, CUmemAllocationHandleType type, unsigned long long flags), (os, h, type, flags), .kind = CALL_EXPORT, .handle = h)
HOOK(cuIpcGetMemHandle, (CUipcMemHandle *h, CUdeviceptr p), (h, p), .kind = CALL_EXPORT, .address = p)
HOOK(cuMemPoolExportPointer, (void *data, CUdeviceptr p), (data, p), .kind = CALL_EXPORT, .address = p)
HOOK(cuMemGetHandleForAddressRange, (void *h, CUdeviceptr p, size_t n, CUmemRangeHandleType type, unsigned long long flags), (h, p, n, type, flags), .kind = CALL_EXPORT, .address = p, .bytes = n)
/* What a network card's driver sets before it reads or writes the memory directly. */
HOOK(cuPointerSetAttribute, (const void *v, CUpointer_attribute which, CUdeviceptr p), (v, which, p), .kind = CALL_EXPORT, .address = p)
HOOK(cuMemSetAccess, (CUdeviceptr p, size_t n, const CUmemAccessDesc *access, size_t count), (p, n, access, count), .kind = CALL_BARRIER)
HOOK(cuMulticastBindMem, (CUmemGenericAllocationHandle group, size_t at, CUmemGenericAllocationHandle h, size_t from, size_t n, unsigned long long flags), (group, at, h, from, n, flags), .kind = CALL_EXPORT, .handle = h)
HOOK(cuMulticastBindAddr, (CUmemGenericAllocationHandle group, size_t at, CUdeviceptr p, size_t n, unsigned long long flags), (group, at, p, n, flags), .kind = CALL_EXPORT, .address = p, .bytes = n)
HOOK(cuTexObjectDestroy, (CUtexObject texture), (texture), .kind = CALL_BARRIER)
HOOK(cuArrayDestroy, (CUarray array), (array), .kind = CALL_BARRIER)
HOOK(cuMipmappedArrayDestroy, (CUmipmappedArray array), (array), .kind = CALL_BARRIER)
HOOK2(cuGraphicsUnmapResources, _ptsz, (unsigned n, CUgraphicsResource *resources, CUstream s), (n, resources, s), .kind = CALL_BARRIER)
HOOK(cuMemGetInfo_v2, (size_t *available, size_t *total), (available, total), .kind = CALL_MEMORY_QUERY)
HOOK(cuSurfObjectCreate, (CUsurfObject *surface, const CUDA_RESOURCE_DESC *p), (surface, p), .kind = CALL_SURFACE)

/* Captures and graphs */
HOOK2(cuStreamBeginCapture, _ptsz, (CUstream s), (s), .kind = CALL_BEGIN_CAPTURE, .stream = s)
HOOK2(cuStreamBeginCapture_v2, _ptsz, (CUstream s, CUstreamCaptureMode mode), (s, mode), .kind = CALL_BEGIN_CAPTURE, .stream = s)
HOOK2(cuStreamBeginCaptureToGraph, _ptsz, (CUstream s, CUgraph g, const CUgraphNode *after, const void *edges, size_t n, CUstreamCaptureMode mode), (s, g, after, edges, n, mode),
      .kind = CALL_BEGIN_CAPTURE, .stream = s)
HOOK2(cuStreamEndCapture, _ptsz, (CUstream s, CUgraph *g), (s, g), .kind = CALL_END_CAPTURE, .stream = s, .captured_graph = g)
HOOK(cuGraphInstantiate, (CUgraphExec *exec, CUgraph g, CUgraphNode *bad, char *log, size_t n), (exec, g, bad, log, n), .kind = CALL_INSTANTIATE, .allocated = exec, .graph = g)
HOOK(cuGraphInstantiate_v2, (CUgraphExec *exec, CUgraph g, CUgraphNode *bad, char *log, size_t n), (exec, g, bad, log, n), .kind = CALL_INSTANTIATE, .allocated = exec, .graph = g)
HOOK(cuGraphInstantiateWithFlags, (CUgraphExec *exec, CUgraph g, unsigned long long flags), (exec, g, flags), .kind = CALL_INSTANTIATE, .allocated = exec, .graph = g)
HOOK2(cuGraphInstantiateWithParams, _ptsz, (CUgraphExec *exec, CUgraph g, void *p), (exec, g, p), .kind = CALL_INSTANTIATE, .allocated = exec, .graph = g)
HOOK(cuGraphExecUpdate, (CUgraphExec exec, CUgraph g, CUgraphNode *bad, void *verdict), (exec, g, bad, verdict), .kind = CALL_UPDATE_GRAPH, .exec = exec, .graph = g)
HOOK(cuGraphExecUpdate_v2, (CUgraphExec exec, CUgraph g, void *verdict), (exec, g, verdict), .kind = CALL_UPDATE_GRAPH, .exec = exec, .graph = g)
HOOK(cuGraphExecChildGraphNodeSetParams, (CUgraphExec exec, CUgraphNode node, CUgraph g), (exec, node, g), .kind = CALL_UPDATE_GRAPH, .exec = exec, .node = node, .graph = g)
#define UPDATE_NODE(...) .kind = CALL_UPDATE_NODE, .exec = exec, .node = node, .update = {__VA_ARGS__}
HOOK(cuGraphExecKernelNodeSetParams, (CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *p), (exec, node, p), UPDATE_NODE(CU_GRAPH_NODE_TYPE_KERNEL, p, sizeof *p))
HOOK(cuGraphExecKernelNodeSetParams_v2, (CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *p), (exec, node, p), UPDATE_NODE(CU_GRAPH_NODE_TYPE_KERNEL, p, sizeof *p))
HOOK(cuGraphExecMemcpyNodeSetParams, (CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D *p, CUcontext c), (exec, node, p, c), UPDATE_NODE(CU_GRAPH_NODE_TYPE_MEMCPY, p, sizeof *p))
HOOK(cuGraphExecMemsetNodeSetParams, (CUgraphExec exec, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *p, CUcontext c), (exec, node, p, c), UPDATE_NODE(CU_GRAPH_NODE_TYPE_MEMSET, p, sizeof *p))
HOOK(cuGraphExecNodeSetParams, (CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *p), (exec, node, p),
     UPDATE_NODE(p ? p->type : CU_GRAPH_NODE_TYPE_EMPTY, !p ? NULL : p->type == CU_GRAPH_NODE_TYPE_MEMCPY ? (void *)&p->memcpy.copyParams : &p->kernel, sizeof p->memcpy.copyParams),
     .graph = p && p->type == CU_GRAPH_NODE_TYPE_GRAPH ? p->graph.graph : NULL)
HOOK(cuGraphNodeSetEnabled, (CUgraphExec exec, CUgraphNode node, unsigned on), (exec, node, on), .kind = CALL_ENABLE_NODE, .exec = exec, .node = node, .value = on)
HOOK(cuGraphExecDestroy, (CUgraphExec exec), (exec), .kind = CALL_DESTROY_GRAPH, .exec = exec)

/* Lifetimes */
HOOK(cuInit, (unsigned flags), (flags), .kind = CALL_INIT)
HOOK(cuStreamDestroy_v2, (CUstream s), (s), .kind = CALL_DESTROY_STREAM, .stream = s)
HOOK(cuModuleUnload, (CUmodule m), (m), .kind = CALL_UNLOAD, .handle = (uintptr_t)m)
HOOK(cuLibraryUnload, (CUlibrary l), (l), .kind = CALL_UNLOAD, .handle = (uintptr_t)l)
HOOK(cuCtxDestroy_v2, (CUcontext c), (c), .kind = CALL_DESTROY_CONTEXT, .destroyed = c)
HOOK(cuGreenCtxDestroy, (void *c), (c), .kind = CALL_DESTROY_CONTEXT)
HOOK(cuDevicePrimaryCtxRelease, (CUdevice d), (d), .kind = CALL_DESTROY_CONTEXT)
HOOK(cuDevicePrimaryCtxRelease_v2, (CUdevice d), (d), .kind = CALL_DESTROY_CONTEXT)
HOOK(cuDevicePrimaryCtxReset, (CUdevice d), (d), .kind = CALL_DESTROY_CONTEXT)
HOOK(cuDevicePrimaryCtxReset_v2, (CUdevice d), (d), .kind = CALL_DESTROY_CONTEXT)

/* Symbol lookup */
HOOK(cuGetProcAddress, (const char *name, void **p, int version, cuuint64_t flags), (name, p, version, flags), .kind = CALL_LOOKUP, .allocated = p)
HOOK(cuGetProcAddress_v2, (const char *name, void **p, int version, cuuint64_t flags, void *status), (name, p, version, flags, status), .kind = CALL_LOOKUP, .allocated = p)
// clang-format on
