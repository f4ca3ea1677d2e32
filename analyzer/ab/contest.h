/* The candidates of all the traces, matched by name and ranked. */
#ifndef KSHIM_ANALYZER_AB_CONTEST_H
#define KSHIM_ANALYZER_AB_CONTEST_H

#include "analyzer/ab/results.h"

/* With more candidates than this, only one that leads gets a verdict in words. */
#define AB_FEW_CANDIDATES 3

struct ab_candidate {
    const struct ab_entry *entry;     /* in the first trace that has it */
    enum ab_verdict verdict;          /* on all the cards */
    VECTOR(struct ab_result) results; /* one for each trace */
    const struct ab_result *worst;    /* whose figures, or reason, stand for all */
    size_t cards[AB_VERDICTS];        /* how many of them have each */
    double saved_ns;                  /* in all the traces together, which ranks it */
    size_t order;
};

/* Starts out zeroed. */
struct ab_contest {
    VECTOR(struct ab_run) runs;
    VECTOR(struct ab_candidate) candidates; /* best first */
    size_t verdicts[AB_VERDICTS];           /* how many candidates have each */
};

/* Comes after the last run is added. `least_effect` is NaN for each candidate's own. */
void ab_contest_judge(struct ab_contest *contest, double least_effect);
void ab_contest_free(struct ab_contest *contest);

/* The first candidate is not merely the luckiest of many that are too close to tell. */
bool ab_contest_has_leader(const struct ab_contest *contest);

static inline size_t ab_contest_measured(const struct ab_contest *contest)
{
    return contest->verdicts[AB_FASTER] + contest->verdicts[AB_CANNOT_TELL] +
           contest->verdicts[AB_SLOWER];
}

#endif
