/* What the probe kernels do to their elements. A thread takes `first` and every `step`-th after. */
#ifndef KSHIM_KERNELS_PROBE_ELEMENT_H
#define KSHIM_KERNELS_PROBE_ELEMENT_H

#include "kernels/flat.h"
#include "kernels/probe.h"
#include "kernels/store.h"

#define PROBE_FLIP_ONE_IN 10

PORTABLE struct distance distance_scan(const struct distance_args *args, int64_t first,
                                       int64_t step)
{
    struct distance sum = {0, 0, 0, 0};
    bool view_dense = flat_is_dense(&args->view), base_dense = flat_is_dense(&args->base);
    for (int64_t at = first, count = shape_count(args->view.shape); at < count; at += step) {
        double value, base, error = 0;
        if (flat_load(&args->view, view_dense, at, &value) &&
            flat_load(&args->base, base_dense, at, &base)) {
            sum.broken += !isfinite(value) != !isfinite(base);
            if (isfinite(value) && isfinite(base)) {
                error = value - base;
                sum.squares += error * error;
                sum.base_squares += base * base;
                sum.negatives += value < 0 || base < 0;
            }
        }
        if (args->errors)
            element_put(ELEMENT_F32, args->errors + at * sizeof(float), error);
    }
    return sum;
}

/* Zeros stay, because a mask or padding is not rounded. */
PORTABLE double inject_flip(uint32_t type, double value)
{
    double ulp = float_ulp(type, value), units = fabs(value) / ulp;
    return value == 0 ? value : copysign((units + (fmod(units, 2.0) != 0 ? -1 : 1)) * ulp, value);
}

PORTABLE bool inject_flips(const struct inject_args *args, int64_t at)
{
    return seeded_bits(args->seed, at) % PROBE_FLIP_ONE_IN == 0;
}

PORTABLE double inject_value(const struct inject_args *args, int64_t at, double value)
{
    if (args->injection == INJECT_FLIPS)
        return inject_flips(args, at) ? inject_flip(args->view.type, value) : value;
    uint64_t bits = seeded_bits(args->seed, at);
    double change = args->gain * ELEMENT_AT(const float, args->errors + at * sizeof(float));
    double changed =
        args->injection == INJECT_SHUFFLED && bits % 2 ? value - change : value + change;
    return args->stays_positive ? fmax(changed, value / 4) : changed;
}

/* A block's scale stays, and so does its sum, which is of the values before they were quantized. */
PORTABLE void inject_level(const struct inject_args *args, int64_t at, uint64_t block)
{
    uint32_t type = args->view.type;
    int place = (int)(at % type_traits_of(type).length);
    struct quantized one = quantized_load(type, block, place);
    double level = one.level;
    if (args->injection == INJECT_FLIPS)
        level = inject_flips(args, at) && one.level ? one.level ^ 1 : one.level;
    else if (one.step != 0)
        level = rint(inject_value(args, at, one.step * level) / one.step);
    if (isfinite(level) && level != one.level)
        ELEMENT_AT(int8_t, block + byte_levels_offset(type) + place) =
            (int8_t)fmin(fmax(level, -127.0), 127.0);
}

PORTABLE void inject_float(const struct inject_args *args, int64_t at, uint64_t address)
{
    double value = element_value(args->view.type, address, 0);
    double changed = isfinite(value) ? inject_value(args, at, value) : value;
    if (isfinite(changed) && changed != value)
        element_put(args->view.type, address, changed);
}

PORTABLE void inject_scan(const struct inject_args *args, int64_t first, int64_t step)
{
    bool dense = flat_is_dense(&args->view);
    for (int64_t at = first, count = shape_count(args->view.shape); at < count; at += step) {
        uint64_t address = flat_place(&args->view, dense, at);
        if (address && type_is_float(args->view.type))
            inject_float(args, at, address);
        else if (address)
            inject_level(args, at, address);
    }
}

struct logit_peaks {
    double base, moved;
    double base_at_moved; /* the base's logit where the moved one is largest */
};

/* With p the base's softmax and d the change in the logits, KL = log(sum p e^d) - sum p d. */
struct logit_sums {
    double weights, changes, growths;
};

PORTABLE bool logit_load(const struct divergence_args *args, int64_t at, double *base,
                         double *change)
{
    double value;
    if (!flat_load(&args->view, flat_is_dense(&args->view), at, &value) ||
        !flat_load(&args->base, flat_is_dense(&args->base), at, base))
        return false;
    *change = args->share * (value - *base);
    return isfinite(*change);
}

PORTABLE struct logit_peaks logit_peaks_scan(const struct divergence_args *args, int64_t row,
                                             int lane, int lanes)
{
    struct logit_peaks peaks = {-INFINITY, -INFINITY, -INFINITY};
    int64_t length = args->view.shape[VIEW_LAST];
    for (int64_t at = row * length + lane; at < (row + 1) * length; at += lanes) {
        double base, change;
        if (!logit_load(args, at, &base, &change))
            continue;
        peaks.base = fmax(peaks.base, base);
        if (base + change > peaks.moved) {
            peaks.moved = base + change;
            peaks.base_at_moved = base;
        }
    }
    return peaks;
}

PORTABLE struct logit_sums logit_sums_scan(const struct divergence_args *args, int64_t row,
                                           double peak, int lane, int lanes)
{
    struct logit_sums sums = {0, 0, 0};
    int64_t length = args->view.shape[VIEW_LAST];
    for (int64_t at = row * length + lane; at < (row + 1) * length; at += lanes) {
        double base, change;
        if (!logit_load(args, at, &base, &change))
            continue;
        double weight = exp(base - peak);
        sums.weights += weight;
        sums.changes += weight * change;
        sums.growths += weight * expm1(fmin(change, 600.0));
    }
    return sums;
}

PORTABLE double logit_kl(struct logit_sums sums)
{
    return sums.weights > 0
               ? fmax(log1p(sums.growths / sums.weights) - sums.changes / sums.weights, 0.0)
               : 0;
}

#endif
