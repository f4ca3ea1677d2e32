/* Checks are made in examined steps, and times are taken from others. So launches are tallied by
 * layer and kernel, and the checked fraction of a tally's examined launches stands for its time. */
#include "analyzer/coverage.h"

#include "analyzer/rows.h"

#include <stdlib.h>

#define NO_RULE "no rule is for it"
#define NOT_EXAMINED "it did not run in an examined step"

enum scope {
    IN_GROUP,
    IN_KIND,
    SCOPES,
};

/* One layer and kernel, in the steps of one scope. */
struct tally {
    const struct step *step; /* any of them */
    uint32_t site;           /* likewise */
    struct subject subject;  /* what its checks call it */
    uint64_t due, checked;
    const char *reason;
    uint64_t launches, untimed_launches, time_ns;
    uint64_t replays[CACHE_STATES], replay_ns[CACHE_STATES];
};

struct census {
    struct evidence *evidence;
    struct recording *recording;
    uint32_t *site_pairs;        /* equal for sites of the same layer and kernel */
    const char **launch_reasons; /* from skips */
    const char **step_reasons;   /* from those that name no launch or call */
    uint64_t *counted_steps;     /* by group */
    struct index index;
    VECTOR(struct tally) tallies;
};

/* Earlier tallies may move. */
static struct tally *census_tally(struct census *census, enum scope scope, const struct step *step,
                                  uint32_t site)
{
    const uint32_t key[] = {scope, scope == IN_GROUP ? step->group : step->record.kind,
                            step->record.variant, census->site_pairs[site]};
    uint32_t number = index_add(&census->index, key, sizeof key);
    if (number == census->tallies.count)
        *VECTOR_PUSH(census->tallies) = (struct tally){.step = step, .site = site};
    return &census->tallies.items[number];
}

static void census_pair_sites(struct census *census)
{
    struct index pairs = {0};
    for (size_t i = 0; i < census->recording->sites.count; i++) {
        const struct site *site = &census->recording->sites.items[i];
        const uintptr_t key[] = {(uintptr_t)site->layer, site->kind, site->name};
        census->site_pairs[i] = index_add(&pairs, key, sizeof key);
    }
    index_free(&pairs);
}

static void census_add_skip(struct census *census, const struct trace_skip *skip)
{
    struct recording *recording = census->recording;
    const char *reason = evidence_string(census->evidence, recording, skip->reason);
    const struct step *step = recording_step(recording, skip->step);
    position_list launches =
        recording_launches_of(recording, skip->step, skip->call, skip->launch, 0);
    VECTOR_EACH (launch, launches)
        census->launch_reasons[*launch] = reason;
    if (!skip->call && !skip->launch && !step->checked)
        census->step_reasons[step - recording->steps.items] = reason;
    free(launches.items);
}

static void census_add_due(struct census *census, const struct due *due)
{
    const struct recording *recording = census->recording;
    const struct launch *launch = &recording->launches.items[due->launch];
    const struct place *place = census->evidence->launch_places[due->launch];
    const char *reason = census->launch_reasons[due->launch];
    if (!reason)
        reason = place ? "its check compared no element" : census->step_reasons[due->step];
    for (enum scope scope = 0; scope < SCOPES; scope++) {
        struct tally *tally =
            census_tally(census, scope, &recording->steps.items[launch->step], launch->site);
        bool checked = place && place->compared;
        tally->due++;
        tally->checked += checked;
        if (place)
            subject_merge(&tally->subject, &place->subject);
        if (!checked && !tally->reason)
            tally->reason = reason;
    }
}

static void census_add_checks(struct census *census)
{
    struct recording *recording = census->recording;
    VECTOR_EACH (skip, recording->skips)
        if (skip->feature == TRACE_SHADOW)
            census_add_skip(census, skip);
    VECTOR_EACH (due, recording->due)
        if (recording->steps.items[due->step].selected)
            census_add_due(census, due);
}

static void census_add_launches(struct census *census)
{
    const struct recording *recording = census->recording;
    VECTOR_EACH (step, recording->steps)
        census->counted_steps[step->group] += step->counted;
    VECTOR_EACH (launch, recording->launches) {
        const struct step *step = &recording->steps.items[launch->step];
        if (!step->counted)
            continue;
        struct tally *tally = census_tally(census, IN_GROUP, step, launch->site);
        tally->launches++;
        tally->untimed_launches += !launch->timed;
    }
}

static void census_add_times(struct census *census)
{
    const struct recording *recording = census->recording;
    VECTOR_EACH (interval, recording->intervals) {
        const struct step *step = &recording->steps.items[interval->step];
        if (!step->timed)
            continue;
        struct tally *tally = census_tally(census, IN_GROUP, step, interval->site);
        tally->time_ns += interval->share_ns;
        tally->launches += interval->launch == NO_LAUNCH || (interval->more && !tally->launches);
    }
    VECTOR_EACH (replay, recording->replays) {
        const struct step *step = &recording->steps.items[replay->launch->step];
        if (!step->selected)
            continue;
        struct tally *tally = census_tally(census, IN_GROUP, step, replay->launch->site);
        tally->replays[replay->state]++;
        tally->replay_ns[replay->state] += replay->duration_ns;
    }
}

static uint64_t scaled(uint64_t total, uint64_t part, uint64_t whole)
{
    return (uint64_t)((unsigned __int128)total * part / whole);
}

static void portion_take_checks(struct portion *portion, const struct tally *examined)
{
    subject_merge(&portion->subject, &examined->subject);
    if (examined->due)
        portion->checked_ns = scaled(portion->time_ns, examined->checked, examined->due);
    if (examined->site == UNHOOKED_SITE)
        portion->unchecked = "it passed no hook";
    else if (!examined->due)
        portion->unchecked = NOT_EXAMINED;
    else if (examined->checked < examined->due)
        portion->unchecked = examined->reason ? examined->reason : NO_RULE;
}

/* Work that passed no hook may be anything, so it is counted among the kernels. */
static struct portion portion_make(struct census *census, struct tally tally)
{
    struct evidence *evidence = census->evidence;
    const struct site *site = &census->recording->sites.items[tally.site];
    struct kernel *kernel = evidence_kernel(evidence, census->recording, site);
    if (tally.site == UNHOOKED_SITE || site->kind == SITE_JOINT)
        kernel = kernels_add(&evidence->kernels, tally.site ? JOINT_NAME : "(not intercepted)");
    struct portion portion = {.subject.step_kind = tally.step->record.kind,
                              .subject.layer = index_intern(&evidence->strings, site->layer),
                              .group = tally.step->group,
                              .kernel = kernel,
                              .launches = tally.launches,
                              .untimed_launches = tally.untimed_launches,
                              .time_ns = tally.time_ns};
    if (kernel)
        subject_add_kernel(&portion.subject, kernel);
    for (size_t state = 0; state < CACHE_STATES; state++) {
        uint64_t replays = tally.replays[state];
        bool whole = replays && replays * census->counted_steps[portion.group] >= tally.launches;
        portion.replay_ns[state] =
            whole ? scaled(tally.replay_ns[state], tally.launches, replays) : UNMEASURED;
    }
    portion_take_checks(&portion,
                        tally.due ? &tally : census_tally(census, IN_KIND, tally.step, tally.site));
    return portion;
}

void coverage_add(struct coverage *coverage, struct evidence *evidence, struct recording *recording,
                  size_t group_count)
{
    struct census census = {
        .evidence = evidence,
        .recording = recording,
        .site_pairs = memory_zeroed(recording->sites.count, sizeof *census.site_pairs),
        .launch_reasons = memory_zeroed(recording->launches.count, sizeof *census.launch_reasons),
        .step_reasons = memory_zeroed(recording->steps.count, sizeof *census.step_reasons),
        .counted_steps = memory_zeroed(group_count, sizeof *census.counted_steps),
    };
    census_pair_sites(&census);
    census_add_checks(&census);
    census_add_launches(&census);
    census_add_times(&census);
    for (size_t i = 0; i < census.tallies.count; i++)
        if (census.tallies.items[i].launches)
            *VECTOR_PUSH(coverage->portions) = portion_make(&census, census.tallies.items[i]);
    VECTOR_EACH (tally, census.tallies)
        subject_free(&tally->subject);
    free(census.tallies.items);
    free(census.site_pairs);
    free(census.launch_reasons);
    free(census.step_reasons);
    free(census.counted_steps);
    index_free(&census.index);
}

static uint64_t portion_unchecked_ns(const struct portion *portion)
{
    return portion->time_ns - portion->checked_ns;
}

static void coverage_add_unchecked(struct coverage *coverage, struct index *kernels,
                                   const struct portion *portion)
{
    uint32_t number = index_add(kernels, &portion->kernel, sizeof portion->kernel);
    if (number == coverage->unchecked.count)
        *VECTOR_PUSH(coverage->unchecked) = (struct unchecked){portion->kernel, 0, portion};
    struct unchecked *entry = &coverage->unchecked.items[number];
    entry->time_ns += portion_unchecked_ns(portion);
    if (portion_unchecked_ns(portion) > portion_unchecked_ns(entry->largest))
        entry->largest = portion;
}

static int unchecked_compare(const void *left, const void *right)
{
    const struct unchecked *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns)
                                    : COMPARE(a->largest, b->largest);
}

void coverage_finish(struct coverage *coverage)
{
    struct index kernels = {0};
    VECTOR_EACH (portion, coverage->portions) {
        coverage->checked_ns += portion->checked_ns;
        if (!portion->kernel)
            continue;
        coverage->kernel_ns += portion->time_ns;
        coverage->checked_kernel_ns += portion->checked_ns;
        if (portion->unchecked)
            coverage_add_unchecked(coverage, &kernels, portion);
    }
    VECTOR_SORT(coverage->unchecked, unchecked_compare);
    index_free(&kernels);
}

void coverage_free(struct coverage *coverage)
{
    VECTOR_EACH (portion, coverage->portions)
        subject_free(&portion->subject);
    free(coverage->portions.items);
    free(coverage->unchecked.items);
}
