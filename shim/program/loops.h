/* Finds the loop in work that shows no weights. */
#ifndef KSHIM_SHIM_PROGRAM_LOOPS_H
#define KSHIM_SHIM_PROGRAM_LOOPS_H

#include "shim/driver/base.h"
#include "traces/records.h"

#define LOOP_HISTORY 8192 /* the longest loop that is found with no waits */
#define LOOP_OPENERS 1024

/* What a kernel launch, library call or graph launch looks like. */
struct cue {
    uint64_t site;      /* the same for the same code on any data */
    uint64_t signature; /* the same only on the same memory */
    uint64_t shape;     /* the same for the same code on the same grid */
    uint64_t blocks;    /* of a kernel's grid */
    trace_id name;
    bool has_weights;
};

/* Starts out zeroed. */
struct loop {
    uint64_t turn;
    bool waited; /* the host has, since the last launch */
    struct {
        uint64_t site, turn;
    } after_wait[LOOP_OPENERS];
    uint64_t seen, seen_at_start, period, repeated;
    uint64_t signatures[LOOP_HISTORY], last_seen_at[LOOP_HISTORY];
};

/* Whether a new turn begins with this. */
bool loop_returns(const struct loop *loop, const struct cue *cue);
void loop_restart(struct loop *loop);

/* After launches that it has not seen. */
void loop_rejoin(struct loop *loop);
void loop_see(struct loop *loop, const struct cue *cue);

#endif
