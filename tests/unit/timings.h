/* Scripts the records of cache timing, and picks out parts of a report. */
#ifndef KSHIM_TESTS_UNIT_TIMINGS_H
#define KSHIM_TESTS_UNIT_TIMINGS_H

#include "tests/unit/script.h"

/* GPU 0: 1 MB of L2, a flush that works, an aim of 1%, and ceilings of 1,000 bytes and 100,000
 * 16-bit operations in a nanosecond. */
void timings_card(void);

/* Sixteen equal samples. */
void timings_sample(uint64_t launch, uint32_t state, uint64_t duration_ns);

/* Of one launch, unless `last_launch` is given. */
#define WORK(launch, ...) timings_work(launch, (struct trace_work){__VA_ARGS__})
void timings_work(uint64_t launch, struct trace_work work);

json_t *timing_of(json_t *root, const char *key);
json_t *roofline_of(json_t *root, const char *array, const char *name);

/* The output of `kshim report ARGUMENTS`, which must succeed, and fit a terminal. Each run of
 * spaces is made one. */
const char *table_of(const char *arguments);

#endif
