#include "analyzer/audit/history.h"

#include <stdlib.h>
#include <sys/param.h>

#define LABEL_WIDTH 60

struct launch_shape {
    uint64_t launch;
    uint32_t shape;
};

struct loading {
    struct history *history;
    struct index shapes;
    VECTOR(struct launch_shape) launches;
};

struct span {
    uint64_t start_ns, end_ns;
};

static void launch_see(struct loading *loading, const struct trace_launch *launch)
{
    struct history *history = loading->history;
    const uint64_t key[] = {launch->kind,    launch->name,    launch->bytes,
                            launch->grid[0], launch->grid[1], launch->grid[2]};
    uint32_t shape = index_add(&loading->shapes, key, sizeof key);
    if (shape == history->shapes.count) {
        const char *symbol = trace_reader_string(history->recording.reader, launch->name);
        *VECTOR_PUSH(history->shapes) = (struct shape){
            launch->kind <= TRACE_MEMSET ? launch->kind : TRACE_COPY,
            launch->kind == TRACE_KERNEL ? kernels_add(&history->kernels, symbol) : NULL};
    }
    *VECTOR_PUSH(loading->launches) = (struct launch_shape){launch->id, shape};
}

static void record_see(void *state, const struct trace_record *record)
{
    struct loading *loading = state;
    struct history *history = loading->history;
    if (record->tag == TRACE_LAUNCH)
        launch_see(loading, &record->launch);
    else if (record->tag == TRACE_OPERAND)
        *VECTOR_PUSH(history->operands) = record->operand;
    else if (record->tag == TRACE_GLIMPSE)
        *VECTOR_PUSH(history->glimpses) = record->glimpse;
    else if (record->tag == TRACE_ACT &&
             record->act.id > history_act(history, history_end(history) - 1)->record.id)
        *VECTOR_PUSH(history->acts) = (struct act){.record = record->act};
}

/* The last act whose id is no greater. */
static uint32_t position_up_to(const struct history *history, uint64_t id)
{
    uint32_t low = 0, high = history_end(history);
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(history_act(history, middle)->record.id <= id ? &low : &high) = middle;
    }
    return low;
}

static uint32_t event_position(const struct history *history, uint64_t id, const struct act *user)
{
    uint32_t position = position_up_to(history, id);
    const struct trace_act *found = &history_act(history, position)->record;
    return found->id == id && id < user->record.id && found->kind == TRACE_ACT_RECORD ? position
                                                                                      : 0;
}

static void acts_link(struct history *history)
{
    struct index streams = {0};
    VECTOR_EACH (act, history->acts) {
        const struct trace_act *record = &act->record;
        act->since = position_up_to(history, MIN(record->since, record->id - 1));
        act->event = event_position(history, record->event, act);
        act->start_event = event_position(history, record->start_event, act);
        act->stream = index_add(&streams, &record->stream, sizeof record->stream);
    }
    history->stream_count = streams.keys.count;
    index_free(&streams);
}

static int launch_compare(const void *left, const void *right)
{
    const struct launch_shape *a = left, *b = right;
    return COMPARE(a->launch, b->launch);
}

static struct span *spans_by_launch(const struct recording *recording)
{
    struct span *spans = memory_zeroed(recording->launches.count, sizeof *spans);
    VECTOR_EACH (interval, recording->intervals) {
        struct span *span = &spans[interval->launch];
        span->start_ns =
            span->end_ns ? MIN(span->start_ns, interval->start_ns) : interval->start_ns;
        span->end_ns = MAX(span->end_ns, interval->end_ns);
    }
    return spans;
}

/* Work whose launch was dropped is left as no work. */
static void launches_link(struct loading *loading)
{
    struct history *history = loading->history;
    struct span *spans = spans_by_launch(&history->recording);
    VECTOR_SORT(loading->launches, launch_compare);
    VECTOR_EACH (act, history->acts) {
        uint32_t launch = recording_launch(&history->recording, act->record.launch);
        if (!act->record.id || act->record.kind != TRACE_ACT_WORK || launch == NO_LAUNCH)
            continue;
        act->is_work = true;
        act->shape = loading->launches.items[launch].shape;
        act->start_ns = spans[launch].start_ns;
        act->end_ns = spans[launch].end_ns;
    }
    free(spans);
}

static void operands_link(struct history *history)
{
    struct index footprints = {0};
    VECTOR(struct operand_list) lists = {0};
    VECTOR_EACH (operand, history->operands) {
        uint32_t number = index_add(&footprints, &operand->footprint, sizeof operand->footprint);
        if (number >= lists.count)
            *VECTOR_PUSH(lists) = (struct operand_list){operand, 1};
        else if (lists.items[number].items + lists.items[number].count == operand)
            lists.items[number].count++;
    }
    VECTOR_EACH (act, history->acts) {
        uint32_t number = index_find(&footprints, &act->record.footprint, sizeof(uint32_t));
        if (act->is_work && number < lists.count)
            act->operands = lists.items[number];
    }
    free(lists.items);
    index_free(&footprints);
}

/* Some GPUs set part of L2 aside by default, so only a limit of 0 makes a window idle. */
static void windows_link(struct history *history)
{
    uint64_t *windows = memory_zeroed(history->stream_count, sizeof *windows), limit = 0;
    bool has_room = true;
    VECTOR_EACH (act, history->acts) {
        if (act->record.kind == TRACE_ACT_L2_LIMIT) {
            limit = act->record.value;
            has_room = limit;
        } else if (act->record.kind == TRACE_ACT_L2_WINDOW) {
            windows[act->stream] = act->record.value;
        } else if (act->is_work && act_kind(history, act) == TRACE_KERNEL && has_room) {
            act->window_bytes = MAX(act->record.value, windows[act->stream]);
            act->set_aside_bytes = limit;
        }
    }
    free(windows);
}

static int glimpse_compare(const void *left, const void *right)
{
    const struct trace_glimpse *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->act, b->act);
}

void history_load(struct history *history, const part_list *parts)
{
    *history = (struct history){0};
    struct loading loading = {.history = history};
    *VECTOR_PUSH(history->acts) = (struct act){0};
    recording_load(&history->recording, parts, (struct observer){record_see, &loading});
    acts_link(history);
    launches_link(&loading);
    operands_link(history);
    windows_link(history);
    VECTOR_EACH (glimpse, history->glimpses)
        glimpse->act = position_up_to(history, glimpse->act);
    VECTOR_SORT(history->glimpses, glimpse_compare);
    kernels_label(&history->kernels, LABEL_WIDTH);
    free(loading.launches.items);
    index_free(&loading.shapes);
}

void history_free(struct history *history)
{
    recording_free(&history->recording);
    free(history->acts.items);
    free(history->shapes.items);
    free(history->operands.items);
    free(history->glimpses.items);
    kernels_free(&history->kernels);
}

const char *shape_label(const struct history *history, uint32_t shape)
{
    static const char *const labels[] = {[TRACE_UPLOAD] = "an upload",
                                         [TRACE_DOWNLOAD] = "a download",
                                         [TRACE_COPY] = "a copy",
                                         [TRACE_MEMSET] = "a memset"};
    const struct shape *known = &history->shapes.items[shape];
    return known->kernel ? known->kernel->label : labels[known->kind];
}

uint64_t history_l2_bytes(const struct history *history, const struct act *act)
{
    VECTOR_EACH (device, history->recording.devices)
        if (device->ordinal == act->record.device)
            return device->l2_bytes;
    return 0;
}

bool act_fills(const struct history *history, const struct act *act)
{
    if (!act->is_work || act_kind(history, act) != TRACE_KERNEL)
        return act->is_work && act_kind(history, act) == TRACE_MEMSET;
    if (act->operands.count != 1)
        return false;
    const struct trace_operand *only = act->operands.items;
    return only->role == TRACE_ROLE_OUTPUT ||
           (only->role == TRACE_ROLE_UNKNOWN && only->bytes >= history_l2_bytes(history, act));
}

bool act_computes(const struct history *history, const struct act *act)
{
    return act->is_work && act_kind(history, act) == TRACE_KERNEL && !act_fills(history, act);
}

static int span_compare(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return COMPARE(a->start_ns, b->start_ns);
}

uint64_t history_busy_ns(const struct history *history, const position_list *work, uint64_t from_ns,
                         uint64_t to_ns)
{
    VECTOR(struct span) spans = {0};
    VECTOR_EACH (position, *work) {
        const struct act *act = history_act(history, *position);
        *VECTOR_PUSH(spans) = (struct span){act->start_ns, MIN(act->end_ns, to_ns)};
    }
    VECTOR_SORT(spans, span_compare);
    uint64_t busy_ns = 0;
    VECTOR_EACH (span, spans) {
        from_ns = MAX(from_ns, span->start_ns);
        busy_ns += span->end_ns > from_ns ? span->end_ns - from_ns : 0;
        from_ns = MAX(from_ns, span->end_ns);
    }
    free(spans.items);
    return busy_ns;
}
