/* What kshim cost the program, and what it left unrecorded to keep that small. */
#ifndef KSHIM_TRACES_COST_RECORDS_H
#define KSHIM_TRACES_COST_RECORDS_H

#include <stdint.h>

/* Running totals, written now and then; the last one stands. Launches that are only counted are
 * not timed, as the clock would cost more than they do. */
struct trace_cost {
    uint64_t elapsed_ns;
    uint64_t paused_ns; /* of that, while `kshim ctl pause` held */
    uint64_t hook_ns;   /* that the program's threads spent in kshim */
    uint64_t stamp_ns;  /* that stamps added on the GPU */
    uint64_t first_ns;  /* of those two, in start-up and the first steps, outside the budget */
    uint64_t writer_ns; /* processor time of kshim's own thread */
    uint64_t stamps;
    /* Launches that have no record, because their step was not sampled. */
    uint64_t counted_kernels, counted_copies, counted_memsets;
    uint64_t lost_steps; /* came too fast to be recorded; their launches are counted */
    uint64_t tick_ns;    /* no total: the GPU clock's step as stamps show it, or 0 */
    uint64_t asked_ns;   /* as first_ns, in steps that were examined on request */
};

/* What the writer had no room for, as running totals of one file; the last one stands. The writer
 * adds it to the next frame after a drop, so a trace that was cut has it too. */
struct trace_drops {
    uint64_t records; /* of every kind, as in trace_end */
    uint64_t launches, times, steps;
    uint64_t kernels; /* among the launches */
};

#endif
