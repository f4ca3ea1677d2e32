/* The program's streams: which are capturing, and which may still have work. */
#ifndef KSHIM_SHIM_PROGRAM_STREAMS_H
#define KSHIM_SHIM_PROGRAM_STREAMS_H

#include "shim/driver/driver.h"
#include "traces/audit_records.h"

/* The handle that means the same stream to either form of a driver function. */
static inline CUstream stream_explicit(CUstream stream, bool per_thread)
{
    return stream ? stream : per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

/* All of these take explicit handles, and the calling thread's context. */

/* A small number for the trace, which no other stream has had; 0 when memory is short. */
uint32_t streams_id(CUstream stream, CUcontext context);

/* Not for a stream that is capturing. */
enum trace_stream_kind streams_kind(CUstream stream, CUcontext context);

/* Notes that the calling thread has just given the stream work. */
void streams_submitted(CUstream stream, CUcontext context);

/* Any stream may have been given work that was only counted. */
void streams_assume_busy(void);

/* Call before the driver destroys it. */
void streams_destroy(CUstream stream, CUcontext context);
void streams_forget_context(CUcontext context);

/* One poll of every stream with work: CUDA_SUCCESS if all are idle. Not during a capture. */
CUresult streams_query(void);

/* Call the first before the driver begins a capture, and the second after it has been asked to
 * begin or end one, whatever it answered. */
void streams_expect_capture(CUstream stream, CUcontext context);
void streams_check_capture(CUstream stream, CUcontext context);

bool streams_any_capturing(void);
bool stream_is_capturing(CUstream stream);

/* The node that the capture gained last, or null. */
CUgraphNode stream_captured_node(CUstream stream);

#endif
