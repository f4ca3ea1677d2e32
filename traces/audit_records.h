/* The records of --audit. As in records.h, the numbers of every enum are stored in files. */
#ifndef KSHIM_TRACES_AUDIT_RECORDS_H
#define KSHIM_TRACES_AUDIT_RECORDS_H

#include "traces/id.h"

#include <stdbool.h>

enum trace_act_kind {
    TRACE_ACT_WORK = 0,        /* `launch`; `value` is the bytes that it asks L2 to keep */
    TRACE_ACT_RECORD = 1,      /* of an event, in `stream` */
    TRACE_ACT_STREAM_WAIT = 2, /* `stream` is to wait for `event` */
    /* The host learned that `event`, `stream` or the whole context was done. */
    TRACE_ACT_EVENT_DONE = 3,
    TRACE_ACT_STREAM_DONE = 4,
    TRACE_ACT_CONTEXT_DONE = 5,
    TRACE_ACT_ELAPSED = 6, /* from `start_event` to `event`: `value` nanoseconds */
    TRACE_ACT_OPAQUE = 7,  /* it may order streams in a way that the trace does not show */
    /* Persisting L2: `value` bytes are set aside, or are to be kept for `stream`'s kernels. */
    TRACE_ACT_L2_LIMIT = 8,
    TRACE_ACT_L2_WINDOW = 9,
    TRACE_ACT_L2_RESET = 10,
};

enum trace_stream_kind {
    TRACE_NON_BLOCKING = 0,
    TRACE_BLOCKING = 1, /* it and the legacy stream wait for each other */
    TRACE_LEGACY = 2,
};

/* One of the program's calls that gives work, orders it, waits for it or times it. A graph launch
 * writes one for each node. Calls that fail or are captured write none. */
struct trace_act {
    uint64_t id;      /* from 1, in the order in which the calls returned */
    uint64_t since;   /* the last id when the call began: a wait says nothing of later ones */
    uint64_t host_ns; /* when it returned, on the monotonic clock */
    uint32_t kind;    /* enum trace_act_kind */
    uint32_t thread, stream, device;
    uint32_t stream_kind; /* enum trace_stream_kind */
    uint32_t footprint;   /* of work, as in trace_operand; 0 if it is not known */
    uint64_t launch;
    uint64_t event, start_event; /* the acts that last recorded them; 0 if a graph did, or none */
    uint64_t value;
    bool incidental; /* a wait that is no synchronize: a query, a blocking copy or a free */
};

enum trace_role {
    TRACE_ROLE_UNKNOWN = 0, /* just a pointer: `bytes` reaches to the end of its allocation */
    TRACE_ROLE_INPUT = 1,
    TRACE_ROLE_OUTPUT = 2,
};

/* Memory that some work points into. Launches of a kernel on one grid and the same memory mostly
 * share a footprint, whose operands are written together, once. Footprints count from 1. */
struct trace_operand {
    uint32_t footprint;
    uint32_t role; /* enum trace_role */
    uint64_t address, bytes;
    trace_id type;    /* "bf16"; 0 if it is not known */
    trace_id compute; /* of a cuBLAS product: the least precision that the call allows; else 0 */
};

/* A few bytes of an operand were read, when the program had waited for the GPU. */
struct trace_glimpse {
    uint64_t act; /* the last before it */
    uint64_t address;
    uint32_t bytes; /* that were read */
    bool zeros;
    bool uniform; /* every word of 8 bytes was the same */
};

#endif
