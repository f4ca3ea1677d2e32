#include "analyzer/blame/effects.h"

#include <stdlib.h>

#define BOUND_MATTERS 1.1

/* In the order of a ranking. */
enum standing {
    STANDING_RESOLVED,
    STANDING_UNBOUNDED,
    STANDING_BOUNDED,
    STANDING_NOT_MEASURED,
    STANDING_ZERO,
};

static enum standing effect_standing(const struct effect *effect)
{
    if (!isnan(effect->output_error))
        return effect->output_error > 0 ? STANDING_RESOLVED : STANDING_ZERO;
    if (effect->fate == FATE_NOT_MEASURED)
        return STANDING_NOT_MEASURED;
    return isnan(effect->bound) ? STANDING_UNBOUNDED : STANDING_BOUNDED;
}

int effect_compare(const struct effect *a, const struct effect *b)
{
    enum standing standing = effect_standing(a);
    if (standing != effect_standing(b))
        return COMPARE(standing, effect_standing(b));
    return standing == STANDING_BOUNDED ? COMPARE(b->bound, a->bound)
                                        : COMPARE(b->output_error, a->output_error);
}

bool effect_is_partial(const struct effect *effect)
{
    return effect->leaves_out && !isnan(effect->output_error) &&
           !(effect->bound <= BOUND_MATTERS * effect->output_error);
}

static bool effect_leads(const struct effect *a, const struct effect *b)
{
    bool a_stands_out = a->lead->record.fails || a->lead->record.altered;
    bool b_stands_out = b->lead->record.fails || b->lead->record.altered;
    return a_stands_out != b_stands_out ? a_stands_out : effect_compare(a, b) < 0;
}

/* The most that it can be; NaN if there is no telling. */
static double effect_ceiling(const struct effect *effect)
{
    return isnan(effect->output_error) || effect->leaves_out ? effect->bound : effect->output_error;
}

/* An exact source does not make the sum known when the others are not. */
static struct effect effects_add(const struct effect *effects, size_t count)
{
    const struct effect *lead = effects, *missing = NULL;
    struct effect sum = {.local_error = NAN, .top1 = NAN};
    for (const struct effect *effect = effects; effect < effects + count; effect++) {
        lead = effect_leads(effect, lead) ? effect : lead;
        sum.local_error = fmax(sum.local_error, effect->local_error);
        sum.bound = hypot(sum.bound, effect_ceiling(effect));
        if (isnan(effect->output_error)) {
            missing = !missing || effect_compare(effect, missing) < 0 ? effect : missing;
            continue;
        }
        sum.output_error = hypot(sum.output_error, effect->output_error);
        sum.kl += effect->kl;
        sum.top1 = fmin(sum.top1, effect->top1);
    }
    sum.fate = lead->fate;
    sum.lead = lead->lead;
    sum.reason = lead->reason;
    sum.leaves_out = missing;
    if (!missing)
        sum.bound = NAN;
    else if (sum.output_error == 0)
        sum.output_error = sum.kl = sum.top1 = NAN;
    return sum;
}

static int real_compare(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

double reals_median(double *values, size_t count)
{
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            values[known++] = values[i];
    array_sort(values, known, sizeof *values, real_compare);
    return known ? values[(known - 1) / 2] / 2 + values[known / 2] / 2 : NAN;
}

/* `field` is the offset of a double. */
static double effects_median(const struct effect *effects, size_t count, size_t field)
{
    double *values = memory_zeroed(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = *(const double *)((const char *)&effects[i] + field);
    double median = reals_median(values, count);
    free(values);
    return median;
}

/* The first with the commonest verdict. */
static const struct effect *effects_typical(const struct effect *effects, size_t count)
{
    size_t votes[FATES] = {0};
    const struct effect *typical = effects;
    for (size_t i = 0; i < count; i++)
        votes[effects[i].fate]++;
    for (const struct effect *effect = effects; effect < effects + count; effect++)
        if (votes[effect->fate] > votes[typical->fate] ||
            (votes[effect->fate] == votes[typical->fate] && effect->fate < typical->fate))
            typical = effect;
    return typical;
}

/* The steps that resolve an error are those where it is largest, so a minority of them is not
 * taken for the whole. Overwrites their bounds. */
static struct effect effects_over_steps(struct effect *steps, size_t count)
{
    struct effect result = *effects_typical(steps, count);
    size_t resolved = 0;
    result.least = result.most = NAN;
    for (struct effect *step = steps; step < steps + count; step++) {
        resolved += !isnan(step->output_error);
        result.least = fmin(result.least, step->output_error);
        result.most = fmax(result.most, step->output_error);
        step->bound = effect_ceiling(step);
    }
    result.local_error = effects_median(steps, count, offsetof(struct effect, local_error));
    result.output_error = effects_median(steps, count, offsetof(struct effect, output_error));
    result.kl = effects_median(steps, count, offsetof(struct effect, kl));
    result.top1 = effects_median(steps, count, offsetof(struct effect, top1));
    if (!isnan(result.bound))
        result.bound = effects_median(steps, count, offsetof(struct effect, bound));
    if (2 * resolved < count && result.leaves_out)
        result.output_error = result.least = result.most = result.kl = result.top1 = NAN;
    else if (result.bound < result.output_error)
        result.bound = result.output_error;
    return result;
}

/* A large model's steps each measure a part of it, so only those that miss the least here count. */
struct effect effects_combine(const struct effect *effects, size_t count)
{
    struct effect *steps = memory_zeroed(count, sizeof *steps);
    size_t step_count = 0, least_missed = SIZE_MAX;
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t missed = 0;
        for (; end < count && effects[end].lead->step == effects[first].lead->step; end++)
            missed += effects[end].fate == FATE_NOT_MEASURED;
        if (missed < least_missed) {
            least_missed = missed;
            step_count = 0;
        }
        if (missed == least_missed)
            steps[step_count++] = effects_add(effects + first, end - first);
    }
    struct effect result = effects_over_steps(steps, step_count);
    free(steps);
    return result;
}
