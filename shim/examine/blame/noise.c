#include "shim/examine/blame/noise.h"

#include "shim/replay/pause.h"

#include <limits.h>
#include <sys/param.h>

#define LEVEL_BITS 7
#define SPREAD_PLACES 40
#define LAST_PLACES 12 /* near the output, each source has far less noise than the one before */

/* The precision of what it writes; INT_MAX if that may not be flipped. Nothing runs after the
 * output. */
static int source_bits(const struct sources *sources, size_t index)
{
    const struct source *source = &sources->items[index];
    uint32_t type = sources->spots[source->first_spot].view.type;
    if (!source->spot_count || source->is_moved || !type_takes_injection(type) ||
        (!source->is_computed && index != sources->output))
        return INT_MAX;
    return type_is_float(type) ? type_traits_of(type).fraction_bits : LEVEL_BITS;
}

/* A flip in a wide type is lost in the next rounding, so places are taken among the narrowest. */
static int narrowest_find(const struct sources *sources, size_t *count)
{
    int narrowest = INT_MAX;
    for (size_t i = sources->first_sound; i <= sources->output; i++) {
        int bits = source_bits(sources, i);
        *count = bits < narrowest ? 1 : *count + (bits == narrowest);
        narrowest = MIN(narrowest, bits);
    }
    return narrowest;
}

static void noise_spread(struct sources *sources, size_t first, size_t end,
                         const struct trace_probe *loudest)
{
    for (size_t i = first; i < end; i++) {
        sources->items[i].record.noise = loudest->moved;
        sources->items[i].record.noise_kl = loudest->kl;
    }
}

/* Going back from the output, a source gets the most of the nearest place at or before it and all
 * later ones: an error that is enlarged flips every later rounding. */
static const char *places_measure(struct meter *meter, struct trace_probe *loudest,
                                  uint64_t deadline_ns)
{
    struct sources *sources = meter->sources;
    size_t narrow_count = 0, narrow_seen = 0, done = sources->output + 1;
    int narrowest = narrowest_find(sources, &narrow_count);
    for (size_t i = done; i-- > sources->first_sound;) {
        int bits = source_bits(sources, i);
        bool is_spread = bits == narrowest &&
                         (narrow_count - ++narrow_seen) % (narrow_count / SPREAD_PLACES + 1) == 0;
        if (!is_spread && (bits == INT_MAX || i + LAST_PLACES <= sources->output))
            continue;
        struct trace_probe probe;
        if (clock_ns() > deadline_ns)
            return PAUSE_TOO_LONG;
        CUresult result = meter_run(
            meter, &(struct trial){.source = i, .injection = INJECT_FLIPS, .gain = 1}, &probe);
        if (result)
            return driver_error(result);
        if (probe.moved > loudest->moved && isfinite(probe.moved))
            *loudest = probe;
        noise_spread(sources, i, done, loudest);
        done = i;
    }
    noise_spread(sources, 0, done, loudest);
    return NULL;
}

const char *noise_measure(struct meter *meter, struct trace_blame *blame, uint64_t deadline_ns)
{
    struct trace_probe loudest;
    struct trial repeat = {.source = meter->sources->output, &(struct errors){0}, .gain = 1};
    const char *reason = pause_error(meter_run(meter, &repeat, &loudest));
    if (reason || !meter_has_output(meter))
        return reason ? reason : "its output has no finite element but zeros";
    blame->repeat_moved = loudest.moved = MAX(loudest.moved, meter->real_moved);
    blame->reproduced = loudest.moved == 0;
    if (isinf(loudest.moved))
        return "an unaltered replay has a NaN or Inf in its output where the program's run has "
               "none, or the reverse";
    reason = places_measure(meter, &loudest, deadline_ns);
    blame->noise_floor = loudest.moved;
    return reason;
}
