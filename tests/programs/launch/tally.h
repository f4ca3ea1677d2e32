/* The launch-path programs count their own kernels on the GPU, apart from any profiler. */
#ifndef LAUNCH_TALLY_H
#define LAUNCH_TALLY_H

#include <stdio.h>
#include <string.h>

#define TALLY_ROUNDS 8
#define TALLY_BLOCKS 4
#define TALLY_THREADS 32

struct tally {
    unsigned kernels; /* how many ran */
    unsigned sum;     /* of their `amount` parameters */
};

/* One way to launch kernels. `run` adds what they should do to the expected tally. */
struct path {
    const char *name;
    void (*run)(void);
};

static inline void tally_expect(struct tally *expected, unsigned amount)
{
    expected->kernels++;
    expected->sum += amount;
}

/* Takes the path that the command line names, or all of them. */
static inline void paths_run(const struct path *paths, size_t count, const char *only)
{
    for (size_t i = 0; i < count; i++)
        if (!only || strcmp(only, paths[i].name) == 0)
            paths[i].run();
}

/* Gives the exit status. */
static inline int tally_report(const struct tally *found, const struct tally *expected)
{
    printf("kernels: %u\nsum: %u\n", found->kernels, found->sum);
    if (!expected->kernels) {
        fputs("no such launch path\n", stderr);
        return 2;
    }
    if (found->kernels == expected->kernels && found->sum == expected->sum)
        return 0;
    fprintf(stderr, "expected %u kernels and a sum of %u\n", expected->kernels, expected->sum);
    return 1;
}

#endif
