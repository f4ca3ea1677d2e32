/* Scripts whole runs of a model whose true times are known, for `kshim diff`. */
#ifndef KSHIM_TESTS_UNIT_RUNS_H
#define KSHIM_TESTS_UNIT_RUNS_H

#include "tests/unit/script.h"

/* Each of 16 blocks has h.N.norm, h.N.attn and h.N.mlp, of 3, 20 and 40 us. Then comes head. */
struct run {
    uint64_t seed;
    int steps;
    const char *slowed; /* an fnmatch pattern */
    double factor;
    double run_noise, step_noise; /* deviations, as shares: for each layer, and each launch */
    uint64_t idle_ns;             /* before each step */
};

/* Adds its decode steps to the current script. */
void run_add(struct run run);
/* The whole trace. */
void run_write(const char *path, struct run run);

/* A launch that begins when the one before it ended. Returns its id. */
uint64_t run_launch(const char *kernel, const char *layer, uint64_t ns);

/* Copies a trace, with the times of the launches that have this weight multiplied. */
void trace_rescale(const char *from, const char *to, const char *layer, double factor);

/* `kshim diff ARGUMENTS --json`, which must exit with `status`. */
json_t *diff(const char *arguments, int status);

#endif
