#include "shim/hook/audited.h"

#include "shim/audit/acts.h"

/* A copy to pageable memory returns only when it is done, even if it is given a stream. */
static bool copy_blocks(const struct call *call)
{
    const struct launch *launch = &call->launch;
    if (launch->kind == TRACE_DOWNLOAD && !call->is_blocking)
        return !allocations_find(call->host ? (uintptr_t)call->host : launch->address);
    return call->is_blocking && (launch->kind == TRACE_DOWNLOAD || launch->kind == TRACE_UPLOAD);
}

static void launch_audit(struct scene scene, const struct call *call)
{
    acts_launch(scene, &call->launch);
    scene.since = acts_last();
    if (call->kind == CALL_COPY && copy_blocks(call))
        acts_host_waited(scene, TRACE_ACT_STREAM_DONE, NULL, true);
}

static void watched_audit(struct scene scene, const struct call *call)
{
    switch (call->act) {
    case TRACE_ACT_RECORD:
        acts_event_recorded(scene, call->event);
        break;
    case TRACE_ACT_STREAM_WAIT:
        acts_stream_waits(scene, call->event);
        break;
    case TRACE_ACT_EVENT_DONE:
    case TRACE_ACT_STREAM_DONE:
        acts_host_waited(scene, call->act, call->event, true);
        break;
    case TRACE_ACT_ELAPSED:
        acts_elapsed(scene, call->start_event, call->event, *call->milliseconds);
        break;
    case TRACE_ACT_L2_WINDOW:
        if (call->value == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW)
            acts_plain(scene, call->act,
                       window_persisting_bytes(&call->attribute->accessPolicyWindow));
        break;
    case TRACE_ACT_L2_LIMIT:
        if (call->value == CU_LIMIT_PERSISTING_L2_CACHE_SIZE)
            acts_plain(scene, call->act, call->bytes);
        break;
    default:
        acts_plain(scene, call->act, 0);
    }
}

void audited_call(const struct call *call)
{
    struct scene scene = {call->device, call->stream, call->since};
    if (call->captured)
        return;
    switch (call->kind) {
    case CALL_KERNEL:
    case CALL_COPY:
    case CALL_MEMSET:
        launch_audit(scene, call);
        break;
    case CALL_GRAPH:
        acts_graph(scene, graphs_find(call->exec), call->launch.id);
        break;
    case CALL_INSTANTIATE:
        acts_instantiated(graphs_find(*(const CUgraphExec *)call->allocated));
        break;
    case CALL_OPAQUE:
        acts_plain(scene, TRACE_ACT_OPAQUE, 0);
        break;
    case CALL_WAIT:
        acts_host_waited(scene, call->act, call->event, false);
        break;
    case CALL_FREE:
        if (call->is_blocking)
            acts_host_waited(scene, TRACE_ACT_CONTEXT_DONE, NULL, true);
        break;
    case CALL_WATCHED:
        watched_audit(scene, call);
        break;
    default:
        break;
    }
}
