#include "analyzer/audit/ordering.h"

#include <stdlib.h>
#include <sys/param.h>

/* A walk backwards from the end. Each number is the last act, of its kind, that is known to be done
 * by then. */
struct frontier {
    uint32_t *streams;
    uint32_t blocking, legacy, all;
};

/* The stream of `act` is done up to `position`. What is put in the legacy stream waits for blocking
 * streams, and the other way round. */
static void frontier_raise(struct frontier *frontier, const struct act *act, uint32_t position)
{
    frontier->streams[act->stream] = MAX(frontier->streams[act->stream], position);
    if (act->record.stream_kind == TRACE_LEGACY)
        frontier->blocking = MAX(frontier->blocking, position);
    else if (act->record.stream_kind == TRACE_BLOCKING)
        frontier->legacy = MAX(frontier->legacy, position);
}

static bool frontier_holds(const struct frontier *frontier, const struct act *act,
                           uint32_t position)
{
    uint32_t kind = act->record.stream_kind;
    return position <= frontier->all || position <= frontier->streams[act->stream] ||
           (kind == TRACE_BLOCKING && position <= frontier->blocking) ||
           (kind == TRACE_LEGACY && position <= frontier->legacy);
}

static void event_follow(struct frontier *frontier, const struct history *history,
                         const struct act *act)
{
    if (act->event)
        frontier_raise(frontier, history_act(history, act->event), act->event);
}

/* Whichever thread waited, it had returned before the end was asked for. */
static void host_wait_follow(struct frontier *frontier, const struct history *history,
                             const struct act *act)
{
    if (act->record.kind == TRACE_ACT_CONTEXT_DONE)
        frontier->all = MAX(frontier->all, act->since);
    else if (act->record.kind == TRACE_ACT_STREAM_DONE)
        frontier_raise(frontier, act, act->since);
    else if (act->record.kind == TRACE_ACT_EVENT_DONE || act->record.kind == TRACE_ACT_ELAPSED)
        event_follow(frontier, history, act);
}

static void list_reverse(const position_list *list)
{
    for (size_t i = 0; i < list->count / 2; i++) {
        uint32_t kept = list->items[i];
        list->items[i] = list->items[list->count - 1 - i];
        list->items[list->count - 1 - i] = kept;
    }
}

position_list ordering_work_before(const struct history *history, uint32_t start, uint32_t end)
{
    struct frontier frontier = {.streams = memory_zeroed(history->stream_count, sizeof(uint32_t))};
    const struct act *last = history_act(history, end);
    if (last->record.kind == TRACE_ACT_RECORD)
        frontier_raise(&frontier, last, end);
    position_list work = {0};
    for (uint32_t position = end; position > start; position--) {
        const struct act *act = history_act(history, position);
        if (act->record.kind > TRACE_ACT_STREAM_WAIT) {
            host_wait_follow(&frontier, history, act);
        } else if (frontier_holds(&frontier, act, position)) {
            frontier_raise(&frontier, act, position);
            event_follow(&frontier, history, act);
            if (act->is_work)
                *VECTOR_PUSH(work) = position;
        }
    }
    free(frontier.streams);
    list_reverse(&work);
    return work;
}
