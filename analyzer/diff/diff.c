/* Finds the groups of steps that are alike on both sides, and counts what became of them. */
#include "analyzer/diff/diff.h"

#include <stdlib.h>

#define NO_GROUP UINT32_MAX

static bool tally_is_empty(const struct tally *tally)
{
    return !tally->shapes.count && !tally->checks.count;
}

/* The only group of this kind, with no count of tokens, that this side has and the other lacks. */
static uint32_t side_lone_group(const struct sides *sides, size_t side, uint32_t kind)
{
    uint32_t found = NO_GROUP;
    for (uint32_t i = 0; i < sides->summary.groups.count; i++) {
        const struct group *group = &sides->summary.groups.items[i];
        if (group->kind != kind || group->has_tokens ||
            tally_is_empty(&sides->of[side].tallies.items[i]) ||
            !tally_is_empty(&sides->of[!side].tallies.items[i]))
            continue;
        if (found != NO_GROUP)
            return NO_GROUP;
        found = i;
    }
    return found;
}

/* A loop with no tokens is known by its first kernel and that kernel's grid, which a build may
 * change. Gives the group that stands for this one on the other side. */
static uint32_t group_counterpart(const struct sides *sides, uint32_t group, size_t side)
{
    uint32_t kind = sides->summary.groups.items[group].kind;
    if ((kind != TRACE_OTHER && kind != TRACE_DECODE) ||
        side_lone_group(sides, side, kind) != group)
        return group;
    uint32_t other = side_lone_group(sides, !side, kind);
    return other == NO_GROUP ? group : other;
}

static void matches_find(struct diff *diff)
{
    heading_list ranked = headings_rank(&diff->headings, false);
    VECTOR_EACH (heading, ranked) {
        uint32_t group = heading->number;
        struct match match = {.groups = {group, group_counterpart(diff->sides, group, SIDE_A)},
                              heading->title};
        if (group_counterpart(diff->sides, group, SIDE_B) != group)
            continue;
        if (!tally_is_empty(match_tally(diff, &match, SIDE_A)) ||
            !tally_is_empty(match_tally(diff, &match, SIDE_B)))
            *VECTOR_PUSH(diff->matches) = match;
    }
    free(ranked.items);
}

/* Takes each step whose size the other side has, as often as it has it. */
static position_list steps_take_mix(const number_list *shapes, const number_list *others)
{
    position_list taken = {0};
    struct index sizes = {0};
    uint64_t *left = memory_zeroed(others->count, sizeof *left);
    VECTOR_EACH (shape, *others)
        left[index_add(&sizes, shape, sizeof *shape)]++;
    for (uint32_t i = 0; i < shapes->count; i++) {
        uint32_t size = index_find(&sizes, &shapes->items[i], sizeof *shapes->items);
        if (size != INDEX_MISSING && left[size]) {
            left[size]--;
            *VECTOR_PUSH(taken) = i;
        }
    }
    free(left);
    index_free(&sizes);
    return taken;
}

/* One class of shape may hold prompts of 33 and of 64 tokens. */
static void match_take_steps(struct match *match, const struct diff *diff)
{
    const struct group *group = &diff->sides->summary.groups.items[match->groups[SIDE_A]];
    bool mixed = group->has_tokens && group->least_shape != group->most_shape;
    for (size_t side = 0; side < SIDES; side++) {
        const number_list *shapes = &match_tally(diff, match, side)->shapes;
        if (mixed)
            match->steps[side] = steps_take_mix(shapes, &match_tally(diff, match, !side)->shapes);
        for (uint32_t i = 0; !mixed && i < shapes->count; i++)
            *VECTOR_PUSH(match->steps[side]) = i;
    }
}

static void contrast_count(struct diff *diff, const struct contrast *contrast, size_t *counts)
{
    counts[contrast->outcome]++;
    diff->open += contrast->open;
}

static void diff_count_all(struct diff *diff)
{
    VECTOR_EACH (match, diff->matches) {
        if (match_is_timed(match)) {
            contrast_count(diff, &match->busy, diff->step_counts);
            contrast_count(diff, &match->length, diff->step_counts);
        }
        for (size_t quantity = 0; quantity < QUANTITIES; quantity++)
            VECTOR_EACH (entry, match->entries[quantity])
                contrast_count(diff, &entry->contrast, diff->counts[quantity]);
    }
    VECTOR_EACH (note, diff->notes)
        diff->open += note->open;
}

struct diff diff_make(const struct sides *sides, double least_effect)
{
    struct diff diff = {.sides = sides, least_effect, headings_make(&sides->summary.groups)};
    matches_find(&diff);
    VECTOR_EACH (match, diff.matches)
        match_take_steps(match, &diff);
    diff_compare_times(&diff);
    diff_compare_errors(&diff);
    diff_compare_circumstances(&diff);
    diff_count_all(&diff);
    return diff;
}

size_t diff_count(const struct diff *diff, enum outcome_kind outcome)
{
    return diff->counts[OF_TIME][outcome] + diff->counts[OF_ERROR][outcome] +
           diff->step_counts[outcome];
}

bool diff_compared_anything(const struct diff *diff)
{
    for (enum outcome_kind outcome = 0; outcome < OUTCOMES; outcome++)
        if (outcome != OUTCOME_ONE_SIDED && diff_count(diff, outcome))
            return true;
    return false;
}

static void match_free(struct match *match)
{
    for (size_t side = 0; side < SIDES; side++) {
        VECTOR_EACH (entry, match->entries[OF_TIME])
            free(entry->own[side].items);
        free(match->steps[side].items);
    }
    for (size_t quantity = 0; quantity < QUANTITIES; quantity++)
        free(match->entries[quantity].items);
}

void diff_free(struct diff *diff)
{
    VECTOR_EACH (match, diff->matches)
        match_free(match);
    VECTOR_EACH (difference, diff->differences) {
        free(difference->values[SIDE_A]);
        free(difference->values[SIDE_B]);
    }
    VECTOR_EACH (note, diff->notes)
        free(note->text);
    free(diff->matches.items);
    free(diff->differences.items);
    free(diff->notes.items);
    headings_free(&diff->headings);
}
