/* From pairs of times to a verdict, for one shape or for many. Times are in nanoseconds, and a
 * difference is the candidate's time less the program's own. NaN stands for what was not measured.
 */
#ifndef KSHIM_ANALYZER_AB_STATISTICS_H
#define KSHIM_ANALYZER_AB_STATISTICS_H

#include "traces/median.h"
#include "traces/timing_records.h"

/* Best first. */
enum ab_verdict {
    AB_FASTER,
    AB_CANNOT_TELL,
    AB_SLOWER,
    AB_NOT_MEASURED,
    AB_FAILED,
    AB_VERDICTS,
};

/* The pairs of one trial in one cache state. With none, the rest is 0. */
struct ab_timing {
    size_t pairs;
    double own_ns, candidate_ns; /* medians */
    struct median difference;
    double threshold_ns; /* a difference that is no larger is not called one */
};

/* One end of a sum's interval lies the root of `squares` beyond `centre`. */
struct ab_end {
    double centre, squares;
};

/* A weighted sum of shapes. Starts out zeroed. */
struct ab_sum {
    double weight, own_ns, difference_ns, threshold_ns;
    struct ab_end low, high;
};

struct ab_effect {
    enum ab_verdict verdict;
    double own_ns, difference_ns, low_ns, high_ns, threshold_ns;
};

struct ab_timing ab_timing_make(const struct trace_pair *pairs, size_t count, double least_effect,
                                uint64_t tick_ns);

static inline bool ab_timing_suffices(const struct ab_timing *timing)
{
    return timing->pairs >= MEDIAN_LEAST_COUNT;
}

/* Adds a shape as it was in `judged`. Its interval and its threshold also cover `other`, which may
 * be the same. Both must suffice. */
void ab_sum_add(struct ab_sum *sum, const struct ab_timing *judged, const struct ab_timing *other,
                double weight);
struct ab_effect ab_sum_effect(const struct ab_sum *sum);

/* It has no figures. */
struct ab_effect ab_effect_without(enum ab_verdict verdict);

/* The program's time over the candidate's, were the difference this. NaN unless both are above 0.
 */
double ab_speedup(const struct ab_effect *effect, double difference_ns);

static inline bool ab_is_measured(const struct ab_effect *effect)
{
    return effect->verdict < AB_NOT_MEASURED;
}

/* As JSON spells it, and as a table does. */
const char *ab_verdict_key(enum ab_verdict verdict);
const char *ab_verdict_words(enum ab_verdict verdict);

#endif
