/* One candidate on one shape: the cache state that it is judged in, and the verdict there. */
#include "analyzer/ab/results.h"

/* The run's time fits a state within this share of itself, or within this many nanoseconds. */
#define FIT_SHARE 0.1
#define FIT_NS 300
/* Likewise, two states are too alike for the run's time to tell them apart. */
#define ALIKE_SHARE 0.03
#define ALIKE_NS 100

const char *ab_outcome_name(const struct ab_case *each)
{
    static const char *const outcome_names[] = {
        [TRACE_TIMED] = "timed", [TRACE_WRONG] = "wrong",         [TRACE_CRASHED] = "crashed",
        [TRACE_HUNG] = "hung",   [TRACE_NOT_TRIED] = "not_tried",
    };
    return outcome_names[each->outcome];
}

char *ab_shape_text(const struct ab_shape *shape)
{
    return shape->sizes ? string_format("%s (%s)", shape->function->label, shape->sizes)
                        : string_format("%s", shape->function->label);
}

enum ab_verdict ab_timing_verdict(const struct ab_timing *timing)
{
    struct ab_sum sum = {0};
    if (ab_timing_suffices(timing))
        ab_sum_add(&sum, timing, timing, 1);
    return ab_sum_effect(&sum).verdict;
}

static const char *reason_or(const struct ab_trial *trial, const char *otherwise)
{
    return trial->reason ? trial->reason : otherwise;
}

static void case_set_outcome(struct ab_case *each)
{
    const struct ab_trial *trial = each->trial;
    each->outcome = trial ? trial->record.outcome : TRACE_NOT_TRIED;
    if (!trial) {
        each->reason = "it had no turn: --at left the shape out, or the run ended first";
    } else if (each->outcome == TRACE_BEGUN) {
        each->outcome = TRACE_CRASHED;
        each->reason = "the process ended, or the trace stops, while it ran";
    } else if (each->outcome > TRACE_NOT_TRIED) {
        each->outcome = TRACE_NOT_TRIED;
        each->reason = reason_or(trial, "its outcome is from a later release of kshim");
    } else if (each->outcome != TRACE_TIMED) {
        each->reason = reason_or(trial, "the trace gives no reason");
    }
}

/* Sets `state` if one alone fits. Only a state with enough pairs can. */
static enum ab_fit case_fit(struct ab_case *each)
{
    double run_ns = each->shape->run_ns, off_ns[CACHE_STATES];
    const struct ab_timing *timings = each->timings;
    if (isnan(run_ns))
        return AB_FIT_UNKNOWN;
    for (size_t state = 0; state < CACHE_STATES; state++) {
        bool timed = ab_timing_suffices(&timings[state]);
        off_ns[state] = timed ? fabs(timings[state].own_ns - run_ns) : INFINITY;
    }
    uint32_t nearer = off_ns[TRACE_HOT] < off_ns[TRACE_COLD] ? TRACE_HOT : TRACE_COLD;
    if (off_ns[nearer] > fmax(FIT_SHARE * run_ns, FIT_NS))
        return AB_FIT_NEITHER;
    double apart_ns = fabs(timings[TRACE_COLD].own_ns - timings[TRACE_HOT].own_ns);
    if (isfinite(off_ns[!nearer]) && apart_ns <= fmax(ALIKE_SHARE * run_ns, ALIKE_NS))
        return AB_FIT_BOTH;
    each->state = each->other_state = nearer;
    return AB_FIT_ONE;
}

/* With no one state that fits, the figures are of the state in which the candidate does worse. */
static void case_choose_state(struct ab_case *each)
{
    const struct ab_timing *cold = &each->timings[TRACE_COLD], *hot = &each->timings[TRACE_HOT];
    each->fit = case_fit(each);
    if (each->fit == AB_FIT_ONE)
        return;
    if (ab_timing_suffices(cold) && ab_timing_suffices(hot)) {
        each->state = hot->difference.value > cold->difference.value ? TRACE_HOT : TRACE_COLD;
        each->other_state = !each->state;
    } else {
        each->state = each->other_state = ab_timing_suffices(hot) ? TRACE_HOT : TRACE_COLD;
    }
}

/* A time may be a tick short. */
static void case_check_limit(struct ab_case *each, const struct ab_run *run)
{
    const struct trace_work *work = ab_run_work(run, each->trial);
    for (uint32_t state = 0; work && state < CACHE_STATES; state++) {
        const struct ab_timing *timing = &each->timings[state];
        double least_ns = work_least_ns(work, &run->ceilings, state);
        each->beyond_limit |=
            ab_timing_suffices(timing) && timing->candidate_ns + (double)run->tick_ns < least_ns;
        if (state == each->state && least_ns > 0)
            each->least_ns = least_ns;
    }
}

static void case_measure(struct ab_case *each, const struct ab_run *run, double least_effect)
{
    bool suffices = false;
    for (uint32_t state = 0; state < CACHE_STATES; state++) {
        size_t count;
        const struct trace_pair *pairs = ab_run_pairs(run, each->trial, state, &count);
        each->timings[state] = ab_timing_make(pairs, count, least_effect, run->tick_ns);
        suffices |= ab_timing_suffices(&each->timings[state]);
    }
    if (!suffices) {
        each->reason = "the trace has too few of its pairs for an interval";
        return;
    }
    struct ab_sum sum = {0};
    case_choose_state(each);
    ab_sum_add(&sum, &each->timings[each->state], &each->timings[each->other_state], 1);
    each->effect = ab_sum_effect(&sum);
    case_check_limit(each, run);
}

struct ab_case ab_case_make(const struct ab_run *run, const struct ab_shape *shape,
                            const struct ab_trial *trial, double least_effect)
{
    struct ab_case each = {.shape = shape,
                           .trial = trial,
                           .effect = ab_effect_without(AB_NOT_MEASURED),
                           .least_ns = NAN};
    case_set_outcome(&each);
    if (trial && each.outcome == TRACE_TIMED)
        case_measure(&each, run, least_effect);
    return each;
}
