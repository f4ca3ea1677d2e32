/* Turns readings of the GPU's clock into the times that launches would have had with no stamps. */
#ifndef KSHIM_SHIM_TIMING_STAMP_TIMES_H
#define KSHIM_SHIM_TIMING_STAMP_TIMES_H

#include "shim/driver/device.h"

#define STAMP_VOID 1      /* the reading of one that was never launched */
#define STAMP_DOUBLING 64 /* one in so many is given twice, which shows what a stamp costs */

struct stamp {
    uint64_t launch; /* that it follows; 0 if it opens a run of them, or is the second of two */
    uint64_t step;
    uint32_t more; /* as in trace_time */
    uint16_t back; /* how many stamps ago it is timed from; 0 for none */
    bool is_node : 1;
    bool is_aside : 1; /* the next node does not wait for it */
    uint8_t purpose;   /* enum step_purpose */

    /* By the host's clock. */
    uint64_t called_ns; /* when its launch was given */
    uint64_t given_ns;  /* when it was; 0 for a node */
    uint64_t own_ns;    /* that kshim had taken since the launch before */

    uint64_t read_ns, placed_ns;
};

struct running_mean {
    double value;
    unsigned count;
};

/* Starts out zeroed. */
struct stamp_clock {
    uint64_t lead_ns; /* of the GPU's clock over the host's, with the least delay of a launch */
    uint64_t lead_seen_ns;
    uint64_t shift_ns; /* from a reading to its place: the lead, and the costs taken out so far */
    uint64_t step, last_read_ns, tick_ns;
    struct running_mean costs[2]; /* of a stamp in a stream, and in a graph */
};

/* In the order in which they were planned. `from` is the one that `back` points to, or null. */
void stamp_take(struct stamp_clock *clock, struct stamp *stamp, const struct stamp *from);

#endif
