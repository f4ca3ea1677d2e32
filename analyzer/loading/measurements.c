#include "analyzer/loading/measurements.h"

#include "traces/format.h"

static size_t record_words(enum trace_tag tag)
{
    return (layout_find(tag)->size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

bool measurements_hold(number_list *held, const struct trace_record *record)
{
    switch (record->tag) {
    case TRACE_CHECK:
    case TRACE_SKIP:
    case TRACE_RERUN:
    case TRACE_BLAME:
    case TRACE_SAMPLE:
    case TRACE_WORK:
    case TRACE_SPAN:
    case TRACE_SPAN_TIME:
        break;
    default:
        return false;
    }
    for (size_t i = 0; i < record_words(record->tag); i++)
        memcpy(VECTOR_PUSH(*held), (const char *)record + i * sizeof(uint64_t), sizeof(uint64_t));
    return true;
}

static bool step_is_own(const struct recording *recording, uint64_t index)
{
    uint32_t number = index_find(&recording->step_index, &index, sizeof index);
    return number != INDEX_MISSING && !recording->steps.items[number].is_context;
}

static bool launch_is_own(const struct recording *recording, uint64_t id)
{
    uint32_t launch = recording_launch(recording, id);
    return launch != NO_LAUNCH &&
           !recording->steps.items[recording->launches.items[launch].step].is_context;
}

/* `spans` has the ids of those that were released. */
static bool record_is_due(const struct trace_record *record, const struct recording *recording,
                          const struct index *spans)
{
    switch (record->tag) {
    case TRACE_CHECK:
        return step_is_own(recording, record->check.step);
    case TRACE_SKIP:
        return step_is_own(recording, record->skip.step);
    case TRACE_RERUN:
        return step_is_own(recording, record->rerun.step);
    case TRACE_BLAME:
        return step_is_own(recording, record->blame.step);
    case TRACE_SAMPLE:
        return launch_is_own(recording, record->sample.launch);
    case TRACE_WORK:
        return launch_is_own(recording, record->work.last_launch);
    case TRACE_SPAN:
        return launch_is_own(recording, record->span.last_launch);
    default:
        return index_find(spans, &record->span_time.span, sizeof(uint32_t)) != INDEX_MISSING;
    }
}

/* A record may come so late that its step has left, or name one that has nothing else. */
static struct step *measured_step(struct recording *recording, uint64_t index)
{
    size_t known = recording->steps.count;
    struct step *step = recording_add_step(recording, index);
    step->is_resumed |= recording->steps.count > known && !recording->is_first;
    return step;
}

static void record_release(const struct trace_record *record, struct recording *recording)
{
    switch (record->tag) {
    case TRACE_CHECK:
        *VECTOR_PUSH(recording->checks) = record->check;
        measured_step(recording, record->check.step)->checked = true;
        break;
    case TRACE_SKIP:
        *VECTOR_PUSH(recording->skips) = record->skip;
        measured_step(recording, record->skip.step)->attempted |=
            record->skip.feature == TRACE_SHADOW;
        break;
    case TRACE_RERUN:
        *VECTOR_PUSH(recording->reruns) = record->rerun;
        measured_step(recording, record->rerun.step)->attempted = true;
        break;
    case TRACE_BLAME:
        if (!measured_step(recording, record->blame.step)->blamed)
            *VECTOR_PUSH(recording->blames) = record->blame;
        measured_step(recording, record->blame.step)->blamed = recording->has_blames = true;
        break;
    case TRACE_SAMPLE:
        if (record->sample.state < CACHE_STATES)
            *VECTOR_PUSH(recording->samples) = record->sample;
        break;
    default:
        timing_records_add(&recording->timing, record);
        break;
    }
}

void measurements_release(number_list *held, struct recording *recording)
{
    struct index spans = {0};
    size_t kept = 0;
    for (size_t at = 0, words; at < held->count; at += words) {
        struct trace_record record;
        memcpy(&record.tag, &held->items[at], sizeof record.tag);
        words = record_words(record.tag);
        memcpy(&record, &held->items[at], words * sizeof(uint64_t));
        if (!recording->is_last && !record_is_due(&record, recording, &spans)) {
            memcpy(&held->items[kept], &record, words * sizeof(uint64_t));
            kept += words;
            continue;
        }
        record_release(&record, recording);
        if (record.tag == TRACE_SPAN)
            index_add(&spans, &record.span.id, sizeof record.span.id);
    }
    held->count = kept;
    index_free(&spans);
}
