/* A median and its 99% confidence interval, which assumes nothing of how the values are spread. The
 * shim stops sampling by it, and the analyzer reports it. */
#ifndef KSHIM_TRACES_MEDIAN_H
#define KSHIM_TRACES_MEDIAN_H

#include <stdbool.h>
#include <stddef.h>

#define MEDIAN_CONFIDENCE 0.99
#define MEDIAN_LEAST_COUNT 8 /* fewer values give no such interval */

struct median {
    double value;
    double low, high; /* infinite for too few values */
};

/* Sorts the values, of which there must be some. */
struct median median_of(double *values, size_t count);

static inline double median_half_width(struct median median)
{
    return (median.high - median.low) / 2;
}

#endif
