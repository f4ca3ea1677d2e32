#include "analyzer/ab/contest.h"

#include <stdlib.h>

struct roster {
    struct index names, candidates;
};

/* Up to, but not for, the run at `end`. */
static void candidate_fill_absences(struct ab_candidate *candidate, const struct ab_run *runs,
                                    size_t end)
{
    while (candidate->results.count < end) {
        struct ab_result absent =
            ab_result_absent(&runs[candidate->results.count], candidate->entry);
        *VECTOR_PUSH(candidate->results) = absent;
    }
}

/* Candidates of one trace that share a name stay apart, and are matched in their order. */
static struct ab_candidate *contest_match(struct ab_contest *contest, struct roster *roster,
                                          size_t run, const struct ab_entry *entry)
{
    for (uintptr_t repeat = 0;; repeat++) {
        const uintptr_t key[] = {(uintptr_t)index_intern(&roster->names, entry->name), repeat};
        uint32_t number = index_add(&roster->candidates, key, sizeof key);
        if (number >= contest->candidates.count) {
            struct ab_candidate *candidate = VECTOR_PUSH(contest->candidates);
            *candidate = (struct ab_candidate){.entry = entry, .order = number};
            return candidate;
        }
        if (contest->candidates.items[number].results.count <= run)
            return &contest->candidates.items[number];
    }
}

/* A failure is worst. Otherwise a result with figures stands before one without. */
static bool result_is_worse(const struct ab_result *result, const struct ab_result *than)
{
    const struct ab_effect *a = &result->effect, *b = &than->effect;
    if (a->verdict == AB_NOT_MEASURED || b->verdict == AB_NOT_MEASURED)
        return a->verdict != AB_NOT_MEASURED;
    if (a->verdict != b->verdict)
        return a->verdict > b->verdict;
    return ab_speedup(a, a->difference_ns) < ab_speedup(b, b->difference_ns);
}

static void candidate_judge(struct ab_candidate *candidate)
{
    const struct ab_result *worst = candidate->results.items;
    VECTOR_EACH (result, candidate->results)
        worst = result_is_worse(result, worst) ? result : worst;
    if (!worst)
        return;
    candidate->worst = worst;
    candidate->verdict = worst->effect.verdict;
    VECTOR_EACH (result, candidate->results) {
        if (candidate->verdict == AB_FAILED && result->effect.verdict != AB_FAILED)
            ab_result_fail(result, string_format("it failed in %s", worst->run->path));
        candidate->cards[result->effect.verdict]++;
        candidate->saved_ns -= ab_is_measured(&result->effect) ? result->effect.difference_ns : 0;
    }
    if (candidate->verdict == AB_FASTER && candidate->cards[AB_NOT_MEASURED])
        candidate->verdict = AB_CANNOT_TELL;
}

static int candidate_compare(const void *left, const void *right)
{
    const struct ab_candidate *a = left, *b = right;
    if (a->verdict != b->verdict)
        return COMPARE(a->verdict, b->verdict);
    return a->saved_ns != b->saved_ns ? COMPARE(b->saved_ns, a->saved_ns)
                                      : COMPARE(a->order, b->order);
}

void ab_contest_judge(struct ab_contest *contest, double least_effect)
{
    struct roster roster = {0};
    const struct ab_run *runs = contest->runs.items;
    for (size_t run = 0; run < contest->runs.count; run++) {
        for (uint32_t i = 0; i < runs[run].entries.count; i++) {
            struct ab_candidate *candidate =
                contest_match(contest, &roster, run, &runs[run].entries.items[i]);
            candidate_fill_absences(candidate, runs, run);
            *VECTOR_PUSH(candidate->results) = ab_result_make(&runs[run], i, least_effect);
        }
    }
    VECTOR_EACH (candidate, contest->candidates) {
        candidate_fill_absences(candidate, runs, contest->runs.count);
        candidate_judge(candidate);
        contest->verdicts[candidate->verdict]++;
    }
    VECTOR_SORT(contest->candidates, candidate_compare);
    index_free(&roster.names);
    index_free(&roster.candidates);
}

bool ab_contest_has_leader(const struct ab_contest *contest)
{
    const struct ab_candidate *first = contest->candidates.items;
    return contest->candidates.count <= AB_FEW_CANDIDATES || first->verdict != AB_CANNOT_TELL ||
           first->cards[AB_FASTER] || contest->verdicts[AB_CANNOT_TELL] == 1;
}

void ab_contest_free(struct ab_contest *contest)
{
    VECTOR_EACH (candidate, contest->candidates) {
        VECTOR_EACH (result, candidate->results)
            ab_result_free(result);
        free(candidate->results.items);
    }
    VECTOR_EACH (run, contest->runs)
        ab_run_free(run);
    free(contest->candidates.items);
    free(contest->runs.items);
}
