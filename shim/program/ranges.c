#include "shim/program/ranges.h"

#include "shim/program/gate.h"
#include "shim/program/recorder.h"
#include "shim/program/table.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define MAX_OPEN 1024
#define MAX_STARTED 8 /* in one path: a server may start one for each request in flight */
#define MAX_TEXTS (1u << 16)
#define MAX_PATHS (1u << 16)

struct open_range {
    uint64_t id; /* 0 if it was pushed */
    const void *domain;
    uint32_t thread;
    char *text;
    trace_id parent, path; /* as last written */
};

struct kept_text {
    uint64_t key;
    char text[];
};

struct numbered {
    uint64_t key;
    trace_id id;
};

static PROCESS_STATE struct {
    pthread_mutex_t mutex;
    struct open_range *open; /* oldest first */
    atomic_size_t count;
    uint64_t last_id;
    struct table kept, texts, paths;
    trace_id last_path;
} ranges;

static void range_remove(size_t i)
{
    free(ranges.open[i].text);
    memmove(&ranges.open[i], &ranges.open[i + 1], (--ranges.count - i) * sizeof *ranges.open);
}

/* A program that never ends its ranges loses the oldest. */
static uint64_t range_open(const void *domain, const char *text, bool numbered)
{
    struct open_range range = {.domain = domain, .thread = gate_thread()};
    range.text = text && *text ? strndup(text, RANGE_TEXT_BYTES - 1) : NULL;
    pthread_mutex_lock(&ranges.mutex);
    range.id = numbered ? ++ranges.last_id : 0;
    if (!ranges.open)
        ranges.open = calloc(MAX_OPEN, sizeof *ranges.open);
    if (ranges.open && ranges.count == MAX_OPEN)
        range_remove(0);
    if (ranges.open)
        ranges.open[ranges.count++] = range;
    else
        free(range.text);
    pthread_mutex_unlock(&ranges.mutex);
    return range.id;
}

static void range_close(const void *domain, uint64_t id)
{
    pthread_mutex_lock(&ranges.mutex);
    for (size_t i = ranges.count; i--;) {
        const struct open_range *range = &ranges.open[i];
        if (range->id == id &&
            (id || (range->thread == gate_thread() && range->domain == domain))) {
            range_remove(i);
            break;
        }
    }
    pthread_mutex_unlock(&ranges.mutex);
}

void ranges_push(const void *domain, const char *text)
{
    range_open(domain, text, false);
}

void ranges_pop(const void *domain)
{
    range_close(domain, 0);
}

uint64_t ranges_start(const char *text)
{
    return range_open(NULL, text, true);
}

void ranges_end(uint64_t id)
{
    if (id)
        range_close(NULL, id);
}

const char *ranges_keep_text(const char *text)
{
    size_t length = strnlen(text, RANGE_TEXT_BYTES - 1);
    uint64_t key = XXH3_64bits(text, length);
    pthread_mutex_lock(&ranges.mutex);
    struct kept_text *kept =
        table_get_within(&ranges.kept, key, sizeof *kept + length + 1, MAX_TEXTS);
    if (kept && !*kept->text)
        memcpy(kept->text, text, length);
    pthread_mutex_unlock(&ranges.mutex);
    return kept ? kept->text : NULL;
}

/* Texts that hold a request's number never stop coming, and the trace keeps each for good. */
static trace_id text_intern(const char *text)
{
    uint64_t key = key_of_text(text);
    struct numbered *entry = table_get_within(&ranges.texts, key, sizeof *entry, MAX_TEXTS);
    if (!entry)
        recorder_note("NVTX ranges have over %u different names: new ones are ignored", MAX_TEXTS);
    else if (!entry->id)
        entry->id = recorder_string(text);
    return entry ? entry->id : 0;
}

static trace_id path_intern(trace_id parent, const char *text)
{
    if (table_count(&ranges.paths) >= MAX_PATHS)
        table_clear(&ranges.paths);
    trace_id name = text_intern(text);
    struct numbered *path =
        name ? table_get(&ranges.paths, (uint64_t)parent << 32 | name, sizeof *path) : NULL;
    if (path && !path->id) {
        path->id = ++ranges.last_path;
        RECORD(TRACE_RANGE, range, .id = path->id, .parent = parent, .text = name);
    }
    return path ? path->id : parent;
}

static bool range_counts(const struct open_range *range)
{
    return range->thread == gate_thread() && range->text;
}

bool ranges_any_open(void)
{
    return ranges.count;
}

trace_id ranges_current(void)
{
    trace_id path = 0;
    if (!ranges.count)
        return 0;
    pthread_mutex_lock(&ranges.mutex);
    size_t started = 0;
    for (size_t i = 0; i < ranges.count; i++)
        started += range_counts(&ranges.open[i]) && ranges.open[i].id;
    for (struct open_range *range = ranges.open; range < ranges.open + ranges.count; range++) {
        if (!range_counts(range) || (range->id && started-- > MAX_STARTED))
            continue;
        if (!range->path || range->parent != path)
            range->path = path_intern(range->parent = path, range->text);
        path = range->path;
    }
    pthread_mutex_unlock(&ranges.mutex);
    return path;
}
