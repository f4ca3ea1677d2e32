/* Compares the error of each op of each layer. */
#include "analyzer/diff/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SETTLED_FACTOR 2 /* as in the gates that `kshim check` writes */

static double error_of(const struct check *check)
{
    return check_error(&check->record);
}

static void entry_offer(struct entry *entry, size_t side, const struct check *check, bool fails)
{
    const struct check *worst = entry->checks[side];
    if (!worst || isnan(error_of(check)) || error_of(check) > error_of(worst))
        entry->checks[side] = check;
    entry->fails[side] |= fails;
}

static struct entry entry_for(const struct sides *sides, const struct place *place)
{
    const char *layer = place->subject.layer;
    if (layer) {
        uint32_t number = index_find(&sides->layer_index, layer, strlen(layer));
        const char *fold = number == INDEX_MISSING ? NULL : sides_fold(sides, number);
        return (struct entry){.name = layer, .fold = fold ? fold : layer};
    }
    if (place->kernel)
        return (struct entry){.name = place->kernel->name,
                              .cxx = strcmp(place->kernel->name, place->kernel->symbol) != 0};
    return (struct entry){.name = place->function ? place->function : "(call)"};
}

static void entries_gather(entry_list *entries, const struct diff *diff, const struct match *match)
{
    struct index index = {0}, ops = {0};
    for (size_t side = 0; side < SIDES; side++) {
        VECTOR_EACH (position, match_tally(diff, match, side)->checks) {
            const struct check *check = &diff->sides->summary.evidence.checks.items[*position];
            struct entry entry = entry_for(diff->sides, check->place);
            const char *key[] = {entry.name, index_intern(&ops, check_op(check))};
            uint32_t number = index_add(&index, key, sizeof key);
            if (number >= entries->count)
                *VECTOR_PUSH(*entries) = entry;
            entry_offer(&entries->items[number], side, check, check_fails(&check->record));
        }
    }
    index_free(&index);
    index_free(&ops);
}

static bool entry_is_paired(const struct entry *entry)
{
    return entry->checks[SIDE_A] && entry->checks[SIDE_B];
}

/* Where a layer lost some ops and gained others, as when kernels are fused, the worst of those
 * lost stands against the worst of those gained. */
static entry_list entries_join_leftovers(const entry_list *entries)
{
    entry_list joined = {0};
    struct index names = {0};
    struct entry *leftovers = memory_zeroed(entries->count, sizeof *leftovers);
    VECTOR_EACH (entry, *entries) {
        size_t side = entry->checks[SIDE_A] ? SIDE_A : SIDE_B;
        struct entry *leftover = &leftovers[index_add(&names, &entry->name, sizeof entry->name)];
        if (entry_is_paired(entry))
            continue;
        if (!leftover->name)
            *leftover = *entry;
        entry_offer(leftover, side, entry->checks[side], entry->fails[side]);
    }
    VECTOR_EACH (entry, *entries) {
        struct entry *leftover = &leftovers[index_find(&names, &entry->name, sizeof entry->name)];
        if (entry_is_paired(entry) || !entry_is_paired(leftover)) {
            *VECTOR_PUSH(joined) = *entry;
        } else if (leftover->name) {
            *VECTOR_PUSH(joined) = *leftover;
            leftover->name = NULL;
        }
    }
    free(leftovers);
    index_free(&names);
    return joined;
}

/* How far the error's logarithm would move if the elements were rounded afresh. The variance of a
 * sum of squares is at most the largest square times the sum. */
static double check_deviation(const struct check *check)
{
    const struct trace_check *record = &check->record;
    double largest = record->max_abs / sqrt(record->error_squares);
    return record->error_squares > 0 ? (largest > 0 ? fmin(largest, 1) : 1) / 2 : 0;
}

static void contrast_settle(struct contrast *contrast, enum outcome_kind outcome)
{
    contrast->outcome = outcome;
    contrast->open = outcome == OUTCOME_NOISY && contrast->values[SIDE_B] != 0;
}

static enum outcome_kind outcome_of(bool worse)
{
    return worse ? OUTCOME_WORSE : OUTCOME_BETTER;
}

static void entry_judge(struct entry *entry, struct certainty certainty, double least_effect)
{
    struct contrast *contrast = &entry->contrast;
    double a = contrast->values[SIDE_A], b = contrast->values[SIDE_B];
    double margin = certainty.deviations * hypot(check_deviation(entry->checks[SIDE_A]),
                                                 check_deviation(entry->checks[SIDE_B]));
    if (entry_newly_fails(entry)) {
        contrast_settle(contrast, OUTCOME_WORSE);
    } else if (!isfinite(a) || !isfinite(b)) {
        contrast_settle(contrast,
                        isfinite(a) || isfinite(b) ? outcome_of(isfinite(a)) : OUTCOME_NOISY);
    } else if (a == b) {
        contrast_settle(contrast, OUTCOME_IDENTICAL);
    } else if (isnan(contrast->shift)) {
        contrast_settle(contrast, margin < 1 ? outcome_of(b > a) : OUTCOME_NOISY);
    } else {
        contrast_judge(contrast, margin, certainty, least_effect);
        contrast->open &= contrast->shift + contrast->margin >= log(SETTLED_FACTOR);
    }
}

/* A failed check that A has nothing to set against may well be a regression. */
static void entry_set_contrast(struct entry *entry)
{
    bool has[SIDES];
    double values[SIDES];
    for (size_t side = 0; side < SIDES; side++) {
        has[side] = entry->checks[side];
        values[side] = has[side] ? error_of(entry->checks[side]) : 0;
    }
    entry->contrast = contrast_make(has, values);
    entry->contrast.open |= entry->fails[SIDE_B];
}

void diff_compare_errors(struct diff *diff)
{
    size_t comparisons = 0;
    VECTOR_EACH (match, diff->matches) {
        entry_list all = {0};
        entries_gather(&all, diff, match);
        match->entries[OF_ERROR] = entries_join_leftovers(&all);
        free(all.items);
        VECTOR_EACH (entry, match->entries[OF_ERROR]) {
            entry_set_contrast(entry);
            comparisons += entry_is_paired(entry);
        }
    }
    struct certainty certainty = certainty_for(comparisons);
    VECTOR_EACH (match, diff->matches)
        VECTOR_EACH (entry, match->entries[OF_ERROR])
            if (entry_is_paired(entry))
                entry_judge(entry, certainty, diff->least_effect);
}
