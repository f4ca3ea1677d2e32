#include "traces/median.h"

#include <math.h>
#include <stdlib.h>

static int value_compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* How many values may be passed over at each end, or -1. The number that lie below the true median
 * is binomial. Its terms are taken relative to the middle one, so that none overflows. */
static long values_beyond(size_t count)
{
    size_t below = count / 2;
    double term = 1, total = count % 2 ? 2 : 1;
    for (size_t i = below; i > 0; i--) {
        term *= (double)i / (double)(count - i + 1);
        total += 2 * term;
    }
    double tails = count % 2 ? total : total + 1; /* of `below` or fewer, and its mirror image */
    for (term = 1; tails > (1 - MEDIAN_CONFIDENCE) * total; below--) {
        if (!below)
            return -1;
        tails -= 2 * term;
        term *= (double)below / (double)(count - below + 1);
    }
    return (long)below;
}

struct median median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, value_compare);
    long beyond = values_beyond(count);
    return (struct median){(values[(count - 1) / 2] + values[count / 2]) / 2,
                           beyond < 0 ? -INFINITY : values[beyond],
                           beyond < 0 ? INFINITY : values[count - 1 - (size_t)beyond]};
}
