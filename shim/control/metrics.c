#include "shim/control/metrics.h"

#include "shim/control/attribution.h"
#include "shim/control/latencies.h"
#include "shim/control/layer_sums.h"
#include "shim/control/textfile.h"
#include "shim/program/config.h"
#include "shim/program/recorder.h"
#include "shim/program/sampling.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PERIOD_NS 1000000000

static PROCESS_STATE struct {
    bool is_on, has_complained;
    struct textfile file;
    uint64_t due_ns;
    struct trace_process process;
    struct trace_totals totals;
    uint64_t dropped;
} metrics;

/* The path is settled now, as the program may change its folder later. */
void metrics_start(void)
{
    char path[PATH_MAX], folder[PATH_MAX] = "";
    if (!*config.metrics)
        return;
    errno = ENAMETOOLONG;
    metrics.is_on = recorder_expand(path, config.metrics) &&
                    (*path == '/' || getcwd(folder, sizeof folder)) &&
                    snprintf(metrics.file.wanted, PATH_MAX, "%s%s%s", folder, *folder ? "/" : "",
                             path) < PATH_MAX;
    metrics.file.opening = EXPOSITION_OPENING;
    if (!metrics.is_on)
        say("cannot write metrics: %m: %s", config.metrics);
}

bool metrics_wants(const struct trace_record *record)
{
    return metrics.is_on || record->tag == TRACE_DROPS || record->tag == TRACE_TOTALS;
}

void metrics_see(const struct trace_record *record)
{
    if (record->tag == TRACE_DROPS)
        metrics.dropped = record->drops.records;
    else if (record->tag == TRACE_TOTALS)
        metrics.totals = record->totals;
    if (!metrics.is_on)
        return;
    if (record->tag == TRACE_PROCESS)
        metrics.process = record->process;
    else if (record->tag == TRACE_STEP)
        latencies_see(&record->step);
    attribution_see(record);
}

uint64_t metrics_dropped(void)
{
    return metrics.dropped + metrics.totals.cupti_dropped;
}

static void count_print(struct page *page, const char *name, const char *type, const char *help,
                        uint64_t count)
{
    page_begin(page, name, type, help);
    page_sample(page, "");
    page_count(page, count);
}

static void text_label(struct page *page, const char *name, trace_id id)
{
    const char *text = recorder_text(id);
    if (text)
        page_label(page, name, label_make(text, strlen(text)).text);
}

static void process_print(struct page *page, bool is_running, bool is_paused)
{
    char pid[24];
    snprintf(pid, sizeof pid, "%d", getpid());
    page_begin(page, "info", "gauge", "The process that writes this worker's file.");
    page_sample(page, "");
    page_label(page, "pid", pid);
    text_label(page, "program", metrics.process.program);
    text_label(page, "host", metrics.process.host);
    text_label(page, "rank", metrics.process.rank);
    page_label(page, "mode", config_is_full() ? "full" : "sampled");
    page_label(page, "version", KSHIM_VERSION);
    page_count(page, 1);
    count_print(page, "running", "gauge", "0 once the process has exited in order.", is_running);
    count_print(page, "paused", "gauge", "1 while kshim ctl pause holds.", is_paused);
    count_print(page, "updated_timestamp_seconds", "gauge", "When the file was written.",
                (uint64_t)time(NULL));
}

static void drops_sample(struct page *page, const char *by, uint64_t count)
{
    page_sample(page, "");
    page_label(page, "by", by);
    page_count(page, count);
}

static void counts_print(struct page *page, const struct sampling_status *status)
{
    count_print(page, "launches_total", "counter", "Kernels, copies and memsets, unless paused.",
                status->launches);
    page_begin(page, "dropped_records_total", "counter", "Records that the trace lacks.");
    drops_sample(page, "writer", metrics.dropped);
    if (metrics.totals.timed)
        drops_sample(page, "cupti", metrics.totals.cupti_dropped);
    if (!config_is_full())
        drops_sample(page, "sampler", status->cost.lost_steps);
}

static void cost_sample(struct page *page, const char *part, uint64_t ns)
{
    page_sample(page, "");
    page_label(page, "part", part);
    page_seconds(page, ns);
}

/* Under CUPTI most of the cost is CUPTI's, which kshim cannot measure. */
static void cost_print(struct page *page, const struct trace_cost *cost)
{
    if (config_is_full() || !cost->elapsed_ns)
        return;
    page_begin(page, "cost_seconds_total", "counter",
               "What kshim took in the program's threads, on the GPU, and in its own thread.");
    cost_sample(page, "hooks", cost->hook_ns);
    cost_sample(page, "stamps", cost->stamp_ns);
    cost_sample(page, "writer", cost->writer_ns);
    page_begin(page, "budget_ratio", "gauge", "The share of the time that sampling may take.");
    page_sample(page, "");
    page_ratio(page, config.budget);
}

/* No two files of a folder have one name, so no two workers have one series. */
static struct label worker_of(const char *path)
{
    const char *name = basename(path), *dot = strrchr(name, '.');
    return label_make(name, dot && dot != name ? (size_t)(dot - name) : strlen(name));
}

static int page_publish(bool is_running)
{
    struct page page = {.worker = worker_of(metrics.file.path)};
    struct sampling_status status = sampling_status();
    process_print(&page, is_running, status.paused);
    counts_print(&page, &status);
    cost_print(&page, &status.cost);
    latencies_print(&page);
    layer_sums_print(&page);
    int error = page.bytes.failed ? ENOMEM
                                  : textfile_replace(&metrics.file, (const char *)page.bytes.data,
                                                     page.bytes.size);
    bytes_free(&page.bytes);
    return error;
}

/* A failure is told once, and the next update tries again. */
static void file_update(bool is_running)
{
    int error = textfile_claim(&metrics.file);
    if (!error)
        error = page_publish(is_running);
    if (!error || metrics.has_complained)
        return;
    metrics.has_complained = true;
    const char *path = *metrics.file.path ? metrics.file.path : metrics.file.wanted;
    errno = error;
    if (error == EEXIST)
        say("cannot write metrics to %s: it exists, and is not kshim's", path);
    else
        say("cannot write metrics to %s: %m", path);
}

void metrics_update(bool now)
{
    if (!metrics.is_on || (!now && clock_ns() < metrics.due_ns))
        return;
    file_update(true);
    metrics.due_ns = clock_ns() + PERIOD_NS;
}

void metrics_finish(void)
{
    if (!metrics.is_on)
        return;
    latencies_finish();
    file_update(false);
    textfile_release(&metrics.file);
    clerk_stop(&metrics.file.clerk);
}

const char *metrics_path(void)
{
    return metrics.file.path;
}
