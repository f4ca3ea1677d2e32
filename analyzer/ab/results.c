#include "analyzer/ab/results.h"

#include <stdlib.h>
#include <string.h>

static double case_time_ns(const struct ab_case *each)
{
    double ns = isnan(each->shape->run_ns) ? each->effect.own_ns : each->shape->run_ns;
    return (double)ab_case_count(each) * ns;
}

static int case_compare(const void *left, const void *right)
{
    const struct ab_case *a = left, *b = right;
    double a_ns = fmax(case_time_ns(a), 0), b_ns = fmax(case_time_ns(b), 0);
    return a_ns != b_ns ? COMPARE(b_ns, a_ns) : COMPARE(a->shape, b->shape);
}

/* A shape on which a candidate had no turn leaves no word of whom it was for. It counts against
 * this one, unless this one was always passed over when a shape of that function was offered. */
static bool shape_may_be_for(const struct ab_run *run, const struct ab_shape *shape, uint32_t entry)
{
    bool passed_over = false;
    if (shape->offered || run->entries.items[entry].fault)
        return false;
    for (uint32_t i = 0; i < run->shapes.count; i++) {
        if (run->shapes.items[i].function != shape->function)
            continue;
        if (ab_run_trial(run, entry, i))
            return true;
        passed_over |= run->shapes.items[i].offered;
    }
    return !passed_over;
}

/* Returns how many shapes its `when` left out. */
static size_t result_add_cases(struct ab_result *result, uint32_t entry)
{
    const struct ab_run *run = result->run;
    size_t not_meant = 0;
    for (uint32_t i = 0; i < run->shapes.count; i++) {
        const struct ab_shape *shape = &run->shapes.items[i];
        const struct ab_trial *trial = ab_run_trial(run, entry, i);
        if (trial && trial->record.outcome == TRACE_NOT_MEANT)
            not_meant++;
        else if (trial || shape_may_be_for(run, shape, entry))
            *VECTOR_PUSH(result->cases) = ab_case_make(run, shape, trial, result->least_effect);
    }
    VECTOR_SORT(result->cases, case_compare);
    return not_meant;
}

static void sum_add_case(struct ab_sum *sum, const struct ab_case *each, double weight)
{
    ab_sum_add(sum, &each->timings[each->state], &each->timings[each->other_state], weight);
}

static void result_weigh(struct ab_result *result)
{
    struct ab_sum sum = {0};
    double all_ns = 0, measured_ns = 0;
    VECTOR_EACH (each, result->cases) {
        result->shapes[each->effect.verdict]++;
        result->beyond_limit += each->beyond_limit;
        result->count += ab_case_count(each);
        all_ns += ab_case_count(each) ? case_time_ns(each) : 0;
        if (!ab_is_measured(&each->effect))
            continue;
        result->measured_count += ab_case_count(each);
        measured_ns += case_time_ns(each);
        sum_add_case(&sum, each, (double)ab_case_count(each));
    }
    result->effect = ab_sum_effect(&sum);
    result->measured_share = all_ns > 0 ? measured_ns / all_ns : NAN;
}

/* Shapes can add up to a win that none has alone. Then all that lean that way are winners. */
static void result_find_lacking(struct ab_result *result)
{
    bool only_together = result->effect.verdict == AB_FASTER && !result->shapes[AB_FASTER];
    VECTOR_EACH (each, result->cases) {
        bool wins =
            each->effect.verdict == AB_FASTER || (only_together && each->effect.difference_ns < 0);
        each->lacks_rechecks =
            wins && (each->trial->record.rechecks & AB_ALL_RECHECKS) != AB_ALL_RECHECKS;
        result->lacking += each->lacks_rechecks;
    }
}

static void result_add_savings(struct ab_result *result)
{
    const struct ab_run *run = result->run;
    const struct ab_case **by_shape = memory_zeroed(run->shapes.count, sizeof *by_shape);
    struct ab_sum *sums = memory_zeroed(run->steps.count, sizeof *sums);
    VECTOR_EACH (each, result->cases)
        if (ab_is_measured(&each->effect))
            by_shape[each->shape - run->shapes.items] = each;
    VECTOR_EACH (use, run->uses)
        if (by_shape[use->shape])
            sum_add_case(&sums[use->group], by_shape[use->shape],
                         (double)use->count / (double)run->steps.items[use->group].steps);
    for (uint32_t group = 0; group < run->steps.count; group++)
        if (sums[group].weight > 0)
            *VECTOR_PUSH(result->savings) = (struct ab_saving){
                group, ab_sum_effect(&sums[group]),
                sums[group].own_ns * (double)run->summary.groups.items[group].steps};
    free(by_shape);
    free(sums);
}

static int saving_compare(const void *left, const void *right)
{
    const struct ab_saving *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->group, b->group);
}

/* A new string, or null if it failed on no shape. */
static char *result_failure(const struct ab_result *result)
{
    const struct ab_case *first = NULL;
    size_t count = 0;
    VECTOR_EACH (each, result->cases) {
        if (!ab_case_failed(each))
            continue;
        count++;
        first = first && first->outcome >= each->outcome ? first : each;
    }
    if (!first)
        return NULL;
    char *shape = ab_shape_text(first->shape);
    char *reason = string_format("%s on %s: %s", ab_outcome_name(first), shape, first->reason);
    free(shape);
    return count > 1 ? string_append(reason, "; it failed on %zu shapes in all", count) : reason;
}

static char *result_absence(const struct ab_result *result, size_t not_meant)
{
    if (result->entry->fault)
        return string_format("it did not compile or load: %s", result->entry->fault);
    VECTOR_EACH (each, result->cases)
        if (each->trial)
            return string_format("no shape was timed: %s", each->reason);
    if (not_meant)
        return string_format("its `when` left out every shape that it was offered");
    if (result->cases.count)
        return string_format("it met no launch: its patterns match none, --at left them out, or "
                             "the run ended first");
    return string_format("it met no launch: its patterns match none that the program made");
}

void ab_result_fail(struct ab_result *result, char *reason)
{
    free(result->reason);
    result->reason = reason;
    result->effect = ab_effect_without(AB_FAILED);
    VECTOR_EACH (each, result->cases)
        *each = (struct ab_case){each->shape,  each->trial,    each->outcome,
                                 each->reason, result->effect, .least_ns = NAN};
    memset(result->shapes, 0, sizeof result->shapes);
    result->shapes[AB_FAILED] = result->cases.count;
    result->savings.count = result->lacking = result->beyond_limit = 0;
    result->measured_count = 0;
    result->measured_share = NAN;
}

struct ab_result ab_result_make(const struct ab_run *run, uint32_t entry, double least_effect)
{
    struct ab_result result = {.run = run, .entry = &run->entries.items[entry]};
    double own = result.entry->least_effect;
    if (isnan(least_effect))
        least_effect = own >= 0 && own < 1 ? own : AB_DEFAULT_LEAST_EFFECT;
    result.least_effect = least_effect;
    size_t not_meant = result_add_cases(&result, entry);
    result_weigh(&result);
    result_find_lacking(&result);
    result_add_savings(&result);
    VECTOR_SORT(result.savings, saving_compare);
    char *failure = result_failure(&result);
    if (failure)
        ab_result_fail(&result, failure);
    else if (!ab_is_measured(&result.effect))
        result.reason = result_absence(&result, not_meant);
    return result;
}

struct ab_result ab_result_absent(const struct ab_run *run, const struct ab_entry *entry)
{
    return (struct ab_result){.run = run,
                              .entry = entry,
                              .least_effect = NAN,
                              .effect = ab_effect_without(AB_NOT_MEASURED),
                              .reason = string_format("the trace has no candidate of this name"),
                              .measured_share = NAN};
}

void ab_result_free(struct ab_result *result)
{
    free(result->reason);
    free(result->cases.items);
    free(result->savings.items);
}
