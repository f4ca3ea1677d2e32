/* Compares the time of each layer, and of whole steps. */
#include "analyzer/diff/diff.h"

#include "analyzer/diff/peers.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define LEAST_SPREAD 0.005 /* for what moves a whole run, which one pair of runs cannot show */
#define TICK_NS 32.0
#define HOST_DRIFT 0.5   /* the margin for a time that is all the host's */
#define MINOR_SHARE 0.01 /* of a step's GPU time */

/* One match on its way to its verdicts. */
struct bout {
    const struct diff *diff;
    struct match *match;
    const struct tally *tallies[SIDES];
    struct certainty certainty;
};

/* Null stands for all zeros. A row that runs in few steps has a typical time of 0, and counts as
 * absent. `sampling` gets the margin that the scatter from step to step calls for. */
static struct contrast series_contrast(const struct bout *bout, const uint64_t *const ns[SIDES],
                                       double *sampling)
{
    bool has[SIDES];
    double typical_ns[SIDES];
    *sampling = 0;
    for (size_t side = 0; side < SIDES; side++) {
        const position_list *steps = &bout->match->steps[side];
        double *values = memory_zeroed(steps->count, sizeof *values);
        for (size_t i = 0; ns[side] && i < steps->count; i++)
            values[i] = (double)ns[side][steps->items[i]];
        struct typical typical = typical_of(values, steps->count, bout->certainty);
        free(values);
        typical_ns[side] = typical.value;
        has[side] = typical.value > 0;
        if (has[side])
            *sampling = hypot(*sampling, typical.half_width / typical.value);
    }
    return contrast_make(has, typical_ns);
}

static bool match_has_enough(const struct match *match)
{
    return MIN(match->steps[SIDE_A].count, match->steps[SIDE_B].count) >= LEAST_STEPS;
}

/* Between the stamps of eager launches, the host's work is timed too. */
static double bout_eager_share(const struct bout *bout)
{
    const struct group *groups = bout->diff->sides->summary.groups.items;
    const struct group *group = &groups[bout->match->groups[SIDE_A]];
    return group->busy_ns ? (double)group->eager_ns / (double)group->busy_ns : 0;
}

static void time_judge(const struct bout *bout, struct contrast *contrast, double sampling,
                       double spread, double host_share)
{
    if (!contrast_is_paired(contrast) || !match_has_enough(bout->match))
        return;
    double between = bout->certainty.deviations * hypot(spread, LEAST_SPREAD);
    double tick_ns = fmax(TICK_NS, (double)bout->diff->sides->summary.sampling.cost.tick_ns);
    double tick = tick_ns / MIN(contrast->values[SIDE_A], contrast->values[SIDE_B]);
    host_share = fmax(host_share, bout_eager_share(bout));
    double margin = hypot(hypot(sampling, between), hypot(tick, HOST_DRIFT * host_share));
    contrast_judge(contrast, margin, bout->certainty, bout->diff->least_effect);
}

static bool track_uses(const struct track *track, const struct kernel *kernel)
{
    VECTOR_EACH (use, track->uses)
        if (use->kernel == kernel)
            return true;
    return false;
}

static uint64_t track_median_launches(const struct track *track, const position_list *steps)
{
    number_list counts = {0};
    VECTOR_EACH (place, *steps)
        *VECTOR_PUSH(counts) = track->launches[*place];
    uint64_t median = median_or_unmeasured(&counts);
    free(counts.items);
    return median;
}

/* A kernel that ran in a few steps only, as between requests, is no sign of a changed build. */
static void entry_set_kernels(struct entry *entry, const struct bout *bout,
                              const struct track *const tracks[SIDES])
{
    for (size_t side = 0; side < SIDES; side++) {
        if (!tracks[side])
            continue;
        size_t steps = bout->tallies[side]->shapes.count;
        entry->launches[side] = track_median_launches(tracks[side], &bout->match->steps[side]);
        VECTOR_EACH (use, tracks[side]->uses)
            if (tracks[!side] && 2 * use->launches >= steps &&
                !track_uses(tracks[!side], use->kernel))
                *VECTOR_PUSH(entry->own[side]) = use->kernel;
    }
}

bool entry_kernels_changed(const struct entry *entry)
{
    return contrast_is_paired(&entry->contrast) &&
           (entry->own[SIDE_A].count || entry->own[SIDE_B].count ||
            entry->launches[SIDE_A] != entry->launches[SIDE_B]);
}

static void layer_add(const struct bout *bout, size_t layer)
{
    const struct sides *sides = bout->diff->sides;
    const struct row *row = sides_row(sides, layer);
    const struct track *tracks[SIDES] = {tally_track(bout->tallies[SIDE_A], layer),
                                         tally_track(bout->tallies[SIDE_B], layer)};
    if (!tracks[SIDE_A] && !tracks[SIDE_B])
        return;
    const uint64_t *ns[SIDES] = {tracks[SIDE_A] ? tracks[SIDE_A]->ns : NULL,
                                 tracks[SIDE_B] ? tracks[SIDE_B]->ns : NULL};
    struct entry entry = {.name = row->name, sides_fold(sides, layer), row_is_demangled(row)};
    entry.contrast = series_contrast(bout, ns, &entry.sampling);
    entry.crosses_bus = tracks[SIDE_A] && tracks[SIDE_A]->crosses_bus;
    if (!entry.contrast.has[SIDE_A] && !entry.contrast.has[SIDE_B])
        return;
    entry_set_kernels(&entry, bout, tracks);
    *VECTOR_PUSH(bout->match->entries[OF_TIME]) = entry;
}

/* The peers' scatter holds the scatter from step to step, which is counted by itself. A shift that
 * they share cannot be told from a regression, so it is taken to be as large as their own. */
static double entry_run_spread(const struct entry *entry, struct certainty certainty)
{
    double sampled = entry->sampling / certainty.deviations;
    return sqrt(2 * fmax(entry->spread * entry->spread - sampled * sampled, 0));
}

/* Returns the spread of the sum of all the layers. */
static double layers_judge(const struct bout *bout)
{
    double busy_ns = bout->match->busy.values[SIDE_A], sum_spread = 0;
    peers_set_spreads(&bout->match->entries[OF_TIME]);
    VECTOR_EACH (entry, bout->match->entries[OF_TIME]) {
        double spread = entry_run_spread(entry, bout->certainty);
        double share = entry->contrast.values[SIDE_A] / busy_ns;
        time_judge(bout, &entry->contrast, entry->sampling, spread, entry->crosses_bus);
        entry->contrast.open &= entry->fold || (share >= MINOR_SHARE && !entry->crosses_bus);
        sum_spread = hypot(sum_spread, share * spread);
    }
    return sum_spread;
}

static double match_idle_share(const struct match *match)
{
    double share = 0;
    for (size_t side = 0; side < SIDES; side++)
        share = fmax(share, 1 - match->busy.values[side] / match->length.values[side]);
    return share;
}

static void bout_run(const struct bout *bout)
{
    struct match *match = bout->match;
    const struct tally *a = bout->tallies[SIDE_A], *b = bout->tallies[SIDE_B];
    double busy_sampling, length_sampling;
    match->busy = series_contrast(bout, (const uint64_t *[]){a->busy_ns.items, b->busy_ns.items},
                                  &busy_sampling);
    match->length = series_contrast(
        bout, (const uint64_t *[]){a->length_ns.items, b->length_ns.items}, &length_sampling);
    for (size_t layer = 0; layer < bout->diff->sides->layer_rows.count; layer++)
        layer_add(bout, layer);
    double spread = layers_judge(bout);
    time_judge(bout, &match->busy, busy_sampling, spread, 0);
    time_judge(bout, &match->length, length_sampling, spread, match_idle_share(match));
    match->length.open = false; /* more steps would not settle the host's part */
}

static size_t comparisons_count(const struct diff *diff)
{
    size_t count = 0;
    VECTOR_EACH (match, diff->matches) {
        if (!match_has_enough(match))
            continue;
        count += 2; /* the step's GPU time and its length */
        for (size_t layer = 0; layer < diff->sides->layer_rows.count; layer++)
            count += tally_track(match_tally(diff, match, SIDE_A), layer) &&
                     tally_track(match_tally(diff, match, SIDE_B), layer);
    }
    return count;
}

void diff_compare_times(struct diff *diff)
{
    struct certainty certainty = certainty_for(comparisons_count(diff));
    VECTOR_EACH (match, diff->matches) {
        struct bout bout = {diff,
                            match,
                            {match_tally(diff, match, SIDE_A), match_tally(diff, match, SIDE_B)},
                            certainty};
        if (match_is_timed(match))
            bout_run(&bout);
    }
}
