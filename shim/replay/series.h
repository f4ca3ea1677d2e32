/* Timed runs on kshim's stream, queued a round at a time until there are enough. A round counts
 * only if the clocks stood still. The program must be paused. */
#ifndef KSHIM_SHIM_REPLAY_SERIES_H
#define KSHIM_SHIM_REPLAY_SERIES_H

#include "config/timing.h"
#include "shim/driver/device.h"
#include "shim/program/launch.h"
#include "traces/median.h"

#define ROUND_RUNS 16

enum timer {
    BY_CUPTI,  /* the time for which any of a run's launches ran */
    BY_EVENTS, /* from its start to its end, and the events' own cost */
};

/* For a single kernel: CUPTI if it is attached. */
enum timer series_finest_timer(void);

struct series {
    struct device *device;
    enum timer timer;
    size_t most;          /* runs; it is rounded up to whole rounds */
    uint64_t deadline_ns; /* after which it makes do with the rounds that it has */
    uint64_t patience_ns; /* for a round that may never end; 0 for one that will */

    /* Queues what leads up to a run, and then the run. Its time will be `times[run]`. */
    CUresult (*queue)(struct series *series, size_t run);
    /* After each round, whether it counted or not. May be null. */
    bool (*is_enough)(struct series *series);
    void *state;

    double times[2 * TIMING_MOST_SAMPLES];
    size_t count;
    uint64_t tick_ns;
    CUresult result; /* CUDA_ERROR_LAUNCH_TIMEOUT if patience ran out */

    /* Its own. */
    struct {
        size_t runs;
        uint64_t bounds[ROUND_RUNS + 1]; /* of each run's watches */
    } round;
    double processor_ghz;
    uint32_t memory_mhz;
};

/* Null if it has at least one round. */
const char *series_take(struct series *series);

/* For `queue`: a run of launches, or of anything else between these two. By CUPTI, each call that
 * is part of that needs activity_watch before it. */
CUresult series_run(struct series *series, const struct launch *launches, size_t count);
CUresult series_start(struct series *series);
CUresult series_stop(struct series *series);

struct median series_median(const struct series *series);

/* Whether the median is known to this share of itself, or to the timer's tick. */
bool series_is_within(const struct series *series, double share);

#endif
