/* One metric's results in the two runs, paired item by item. */
#ifndef KSHIM_ANALYZER_EVAL_COMPARISON_H
#define KSHIM_ANALYZER_EVAL_COMPARISON_H

#include "analyzer/eval/items.h"

struct pair {
    const char *id;
    double weight;                              /* the length of the reference, or 1 */
    double values[SIDES];                       /* the number of errors, or the score */
    const char *reference, *transcripts[SIDES]; /* normalized; null for a score */
};

struct comparison {
    const struct metric *metric;
    VECTOR(struct pair) pairs; /* in the order of the references, or else of the baseline */
    struct index ids;          /* numbers the pairs; empty if they have no ids */
    struct index strings;
};

/* These say why if they fail. The baseline is taken first. Close it either way. */
bool comparison_open(struct comparison *comparison, const struct metric *metric);
bool comparison_take(struct comparison *comparison, enum side side, const byte_list *output);
void comparison_close(struct comparison *comparison);

/* The mean score, or the error rate of the whole corpus. */
double comparison_value(const struct comparison *comparison, enum side side);

/* How much worse the trial did. */
double pair_loss(const struct pair *pair, const struct metric *metric);

#endif
