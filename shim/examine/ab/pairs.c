/* The timed part of a contest. Both sides get just the same treatment, checks included. */
#include "shim/examine/ab/contest.h"

#include "kernels/pages_mix.h"
#include "shim/examine/setup.h"
#include "shim/program/config.h"
#include "shim/program/recorder.h"
#include "shim/replay/cache.h"

#include <inttypes.h>
#include <sys/param.h>

#define ROUND_PAIRS (ROUND_RUNS / 2)
#define LEAST_PAIRS 24
#define UNSEEN_FACTOR 1.25 /* and this much more: honest times vary a little with the data */
#define UNSEEN_NS 1000
#define LEAST_RUNS                                                                                 \
    (3ULL * ROUND_PAIRS) /* of each side: one round cold, and one hot with its warm-ups */

struct pairing {
    struct contest *contest;
    enum trace_cache_state state;
    uint64_t seed;
    size_t round_start;
    bool rival_first[TIMING_MOST_SAMPLES];
};

/* Each round has as many pairs in one order as in the other. */
static void orders_shuffle(struct pairing *pairing, bool *orders)
{
    for (size_t i = 0; i < ROUND_PAIRS; i++) {
        size_t place = (pairing->seed = pages_mix(pairing->seed, i)) % (i + 1);
        orders[i] = orders[place];
        orders[place] = i % 2;
    }
}

static bool run_is_rivals(const struct pairing *pairing, size_t run)
{
    return pairing->rival_first[run / 2] == (run % 2 == 0);
}

/* A check sweeps the cache, so a hot run needs an untimed one of its own before it. */
static CUresult run_queue(struct series *series, size_t run)
{
    struct pairing *pairing = series->state;
    const struct contest *contest = pairing->contest;
    const struct stretch *own = contest->answer.own;
    if (run % ROUND_RUNS == 0)
        orders_shuffle(pairing, &pairing->rival_first[(pairing->round_start = run) / 2]);
    bool is_rivals = run_is_rivals(pairing, run), is_hot = pairing->state == TRACE_HOT;
    const struct launch *launches = is_rivals ? &contest->rival : own->launches;
    size_t count = is_rivals ? 1 : own->count;

    CUresult result = undo_rewind(own->undo);
    if (!result && is_hot && !(result = launches_submit(launches, count, series->device->stream)))
        result = undo_rewind(own->undo);
    if (result || (result = answer_poison(&contest->answer)) ||
        (!is_hot && (result = cache_flush(series->device))) ||
        (result = series_run(series, launches, count)))
        return result;
    return answer_queue_check(&contest->answer, run % ROUND_RUNS);
}

static struct trace_pair pair_at(const struct series *series, size_t index)
{
    const struct pairing *pairing = series->state;
    bool rival_first = pairing->rival_first[index];
    return (struct trace_pair){pairing->contest->record.id, pairing->state, rival_first,
                               (uint64_t)series->times[2 * index + rival_first],
                               (uint64_t)series->times[2 * index + !rival_first]};
}

static struct median differences_of(const struct series *series)
{
    double differences[TIMING_MOST_SAMPLES];
    for (size_t i = 0; i < series->count / 2; i++) {
        struct trace_pair pair = pair_at(series, i);
        differences[i] = (double)pair.candidate_ns - (double)pair.own_ns;
    }
    return median_of(differences, series->count / 2);
}

static double side_median(const struct series *series, bool of_rival)
{
    double times[TIMING_MOST_SAMPLES];
    for (size_t i = 0; i < series->count / 2; i++)
        times[i] = (double)(of_rival ? pair_at(series, i).candidate_ns : pair_at(series, i).own_ns);
    return median_of(times, series->count / 2).value;
}

/* It stops on the interval's width alone. Stopping when a difference shows would make one up. */
static bool pairs_suffice(struct series *series)
{
    const struct pairing *pairing = series->state;
    struct contest *contest = pairing->contest;
    for (size_t slot = 0; slot < series->round.runs && contest_is_on(contest); slot++) {
        struct grade grade;
        if (!run_is_rivals(pairing, pairing->round_start + slot))
            continue;
        const char *reason = answer_read_check(&contest->answer, slot, &grade);
        if (reason)
            contest_end(contest, TRACE_NOT_TRIED, "%s", reason);
        else
            contest_grade(contest, &grade);
    }
    if (!contest_is_on(contest) || series->count / 2 < LEAST_PAIRS)
        return !contest_is_on(contest);
    double aim = setup.ab.least_effect / 2 * series_median(series).value;
    return median_half_width(differences_of(series)) <= MAX(aim, (double)series->tick_ns + 1);
}

static const char *state_time(struct contest *contest, enum trace_cache_state state,
                              uint64_t round_ns)
{
    const struct stretch *own = contest->answer.own;
    struct pairing pairing = {contest, state, clock_ns(), 0, {0}};
    uint64_t now = clock_ns();
    struct series series = {own->undo->device,
                            BY_CUPTI,
                            2 * (size_t)setup.ab.pairs,
                            now + (MAX(own->deadline_ns, now) - now) / 3,
                            setup.ab.timeout_ns + round_ns,
                            run_queue,
                            pairs_suffice,
                            .state = &pairing};
    const char *reason = series_take(&series);
    if (!contest_survives(contest, series.result) || reason)
        return reason;
    for (size_t i = 0; i < series.count / 2; i++)
        recorder_add(&(struct trace_record){.tag = TRACE_PAIR, .pair = pair_at(&series, i)});
    contest->may_be_faster |= differences_of(&series).value < 0;
    if (contest->share == 0)
        contest->share = side_median(&series, true) / side_median(&series, false);
    return NULL;
}

/* The candidate's changes are noted already. The poison's and the program's own join them. */
static CUresult changes_note(const struct contest *contest)
{
    const struct stretch *own = contest->answer.own;
    CUresult result = undo_rewind(own->undo);
    if (result || (result = answer_poison(&contest->answer)) ||
        (result = undo_note_more(own->undo)) ||
        (result = launches_submit(own->launches, own->count, own->undo->device->stream)))
        return result;
    return undo_note_more(own->undo);
}

void contest_time(struct contest *contest)
{
    const struct stretch *own = contest->answer.own;
    uint64_t least_ns = LEAST_RUNS * (own->ran_ns + contest->ran_ns);
    if (clock_ns() + least_ns > own->deadline_ns + config.max_pause_ns / 16)
        contest_end(contest, TRACE_NOT_TRIED,
                    "it passed its check, but at %" PRIu64 " us a run it cannot be timed within "
                    "KSHIM_MAX_PAUSE",
                    contest->ran_ns / 1000);
    if (!contest_is_on(contest) || !contest_survives(contest, changes_note(contest)))
        return;
    const char *cold = cache_cold_refusal(own->undo->device);
    if (!cold)
        cold = state_time(contest, TRACE_COLD, least_ns);
    const char *hot = contest_is_on(contest) ? state_time(contest, TRACE_HOT, least_ns) : NULL;
    if (cold && hot)
        contest_end(contest, TRACE_NOT_TRIED, "%s", hot);
}

static CUresult unseen_queue(struct series *series, size_t run)
{
    struct pairing *pairing = series->state;
    const struct contest *contest = pairing->contest;
    const struct stretch *own = contest->answer.own;
    pairing->seed = pages_mix(pairing->seed, run);
    CUresult result = inputs_set(&contest->inputs, &recipes[0], pairing->seed);
    if (result || (result = answer_poison(&contest->answer)) ||
        (!cache_cold_refusal(series->device) && (result = cache_flush(series->device))))
        return result;
    return run_is_rivals(pairing, run) ? series_run(series, &contest->rival, 1)
                                       : series_run(series, own->launches, own->count);
}

/* One that keeps its last result, and looks at its inputs to see whether that will do, passes every
 * check. But it is fast only in pairs whose inputs stay the same. */
const char *contest_time_unseen(struct contest *contest)
{
    const struct stretch *own = contest->answer.own;
    struct pairing pairing = {.contest = contest, .seed = clock_ns()};
    struct series series = {own->undo->device,
                            BY_CUPTI,
                            ROUND_RUNS,
                            own->deadline_ns,
                            setup.ab.timeout_ns + ROUND_PAIRS * (own->ran_ns + contest->ran_ns),
                            unseen_queue,
                            .state = &pairing};
    const char *reason = series_take(&series);
    if (!contest_survives(contest, series.result) || reason)
        return reason;
    double ns = side_median(&series, true), due_ns = contest->share * side_median(&series, false);
    if (ns > UNSEEN_FACTOR * due_ns + UNSEEN_NS)
        contest_end(contest, TRACE_WRONG,
                    "it takes %" PRIu64 " ns on inputs that it has not seen, and %" PRIu64
                    " ns on those that it has",
                    (uint64_t)ns, (uint64_t)due_ns);
    return NULL;
}
