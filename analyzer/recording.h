/* One trace in memory, in 48 bytes for each launch and its time. */
#ifndef KSHIM_ANALYZER_RECORDING_H
#define KSHIM_ANALYZER_RECORDING_H

#include "analyzer/index.h"
#include "traces/reader.h"

/* The kind of a step that has no record, because the trace stops inside it. */
#define STEP_UNFINISHED UINT32_MAX
/* The site of GPU work that no hook saw. */
#define UNHOOKED_SITE 0
#define CACHE_STATES 2

/* What many launches have in common. It decides their row in every view. */
struct site {
    uint32_t kind; /* enum trace_launch_kind */
    trace_id name, layer, stack;
};

/* Here and below, `step` and `site` are positions in the recording's vectors. */
struct launch {
    uint64_t id;
    uint32_t step;
    uint32_t site : 31, timed : 1;
};

struct interval {
    uint64_t start_ns, end_ns;
    union {
        uint64_t launch;   /* while loading */
        uint64_t share_ns; /* its length, less what went to launches that overlap it */
    };
    uint32_t step, site;
};

typedef VECTOR(struct interval) interval_list;

struct call_site {
    uint64_t call;
    uint32_t site;
};

/* The median of one launch's samples in one cache state. */
struct replay {
    const struct launch *launch;
    uint32_t state;
    uint64_t duration_ns;
};

struct step {
    struct trace_step record;
    uint64_t kernels, untimed_kernels;
    bool recorded, checked, sampled, has_times;
    uint64_t start_ns, end_ns;

    /* Set by steps_choose. */
    bool selected; /* by --at */
    bool counted;  /* its launches go into the rows */
    bool timed;    /* counted, and has times */

    /* Set by timeline_account. */
    uint64_t busy_ns;       /* when any of its launches ran */
    uint64_t timed_idle_ns; /* its part of the report's idle time */

    uint32_t group; /* set by the summary: the position of its group there */
};

struct recording {
    struct trace_reader *reader; /* holds the strings and stacks */
    struct trace_process process;
    struct trace_totals totals;
    bool has_process, has_totals;
    uint64_t records, kernels, copies, memsets, allocations, unhooked_kernels;
    uint64_t dropped; /* by the writer, or here for an impossible time */

    VECTOR(struct site) sites;
    VECTOR(struct step) steps;
    VECTOR(struct step *) ordered_steps; /* by index */
    VECTOR(struct launch) launches;      /* by id */
    VECTOR(struct call_site) calls;      /* by call, with no repeats */
    interval_list intervals, unhooked;
    VECTOR(struct replay) replays;
    VECTOR(struct trace_sample) samples;
    VECTOR(struct trace_check) checks;
    VECTOR(struct trace_skip) skips;
    VECTOR(struct trace_device) devices;
    VECTOR(trace_id) notes;

    struct index site_index, step_index;
    uint32_t latest_step;
};

/* Loads all that can be read; the reader's state tells whether that was everything. */
void recording_load(struct recording *recording, const char *path);
void recording_free(struct recording *recording);

/* The step with this index, which a check or a skip of the recording must name. */
const struct step *recording_step(struct recording *recording, uint64_t index);

/* The sites of a library call's launches, and in `count` how many there are. */
const struct call_site *recording_call_sites(const struct recording *recording, uint64_t call,
                                             size_t *count);

#endif
