/* What --audit adds to a trace: the program's work, events and waits as one sequence of acts. It
 * only records; `kshim audit` judges. */
#ifndef KSHIM_SHIM_AUDIT_ACTS_H
#define KSHIM_SHIM_AUDIT_ACTS_H

#include "shim/program/graphs.h"

/* Where and when a call was made. */
struct scene {
    struct device *device; /* may be null */
    CUstream stream;       /* explicit */
    uint64_t since;        /* acts_last(), when the call began */
};

/* Needs no lock. */
uint64_t acts_last(void);

/* The rest follow a call that succeeded. */
void acts_launch(struct scene scene, const struct launch *launch);
void acts_instantiated(const struct graph *graph);
void acts_graph(struct scene scene, const struct graph *graph, uint64_t first_launch);

void acts_event_recorded(struct scene scene, CUevent event);
void acts_stream_waits(struct scene scene, CUevent event);
void acts_elapsed(struct scene scene, CUevent start, CUevent end, float milliseconds);

/* `kind` is one of the three that say what was done. */
void acts_host_waited(struct scene scene, enum trace_act_kind kind, CUevent event, bool incidental);

/* An act that has nothing but a value. */
void acts_plain(struct scene scene, enum trace_act_kind kind, uint64_t value);

static inline uint64_t window_persisting_bytes(const CUaccessPolicyWindow *window)
{
    bool persists = window->hitProp == CU_ACCESS_PROPERTY_PERSISTING && window->hitRatio > 0;
    return persists ? window->num_bytes : 0;
}

#endif
