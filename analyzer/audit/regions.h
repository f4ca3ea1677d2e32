/* The stretches of a history that the program timed, or may have. */
#ifndef KSHIM_ANALYZER_AUDIT_REGIONS_H
#define KSHIM_ANALYZER_AUDIT_REGIONS_H

#include "analyzer/audit/history.h"

enum timer {
    TIMER_EVENTS,
    TIMER_HOST, /* from one synchronize to the next: the reading of a clock cannot be seen */
};

struct region {
    enum timer timer;
    uint32_t start, end; /* the acts */
    uint32_t read;       /* the act that read its time */
    uint64_t elapsed_ns;
    /* What was launched in it, less what only another timer waited for. */
    position_list work;
    bool is_idle; /* one of a long run of synchronizes with no work among them */

    /* Set by contenders_find. */
    uint32_t contender;
    uint32_t period; /* its work is so many launches, over and over */
};

typedef VECTOR(struct region) region_list;

/* In order of their starts. Sets each act's `is_joined`. */
region_list regions_find(struct history *history);

/* Keeps those for which `keep` is set. */
void regions_filter(region_list *regions, const bool *keep);
void regions_free(region_list *regions);

#endif
