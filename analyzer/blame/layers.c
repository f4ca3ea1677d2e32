/* Gathers the sources into the report's layers, and ranks those. */
#include "analyzer/blame/effects.h"

#include <stdlib.h>
#include <string.h>

uint32_t blame_add_layer(struct blame *blame, uint32_t launch, const char *name)
{
    const struct breakdown *rows = &blame->summary.layers;
    const struct row *row = NULL;
    if (launch != NO_LAUNCH) {
        row = &rows->rows.items[rows->site_rows[blame->recording.launches.items[launch].site]];
        name = row->name;
    }
    uint32_t number = index_add(&blame->layer_index, name, strlen(name));
    if (number == blame->layers.count)
        *VECTOR_PUSH(blame->layers) = (struct layer){.name = name};
    if (!blame->layers.items[number].row)
        blame->layers.items[number].row = row;
    return number;
}

static struct effect sources_effect(const source_list *sources)
{
    VECTOR(struct effect) effects = {0};
    VECTOR_EACH (source, *sources)
        *VECTOR_PUSH(effects) = (*source)->effect;
    struct effect effect = effects.count ? effects_combine(effects.items, effects.count)
                                         : effect_unmeasured(NAN, "it has no reference");
    free(effects.items);
    return effect;
}

/* A part is the nth source of a step with the same function, as its kernel may vary with the shape.
 */
static void layer_divide(struct layer *layer)
{
    struct index seen = {0}, parts = {0};
    VECTOR_EACH (source, layer->sources) {
        uintptr_t key[] = {(uintptr_t)(*source)->function, 0, (uintptr_t)(*source)->step};
        for (size_t known = seen.keys.count; index_add(&seen, key, sizeof key) < known;)
            key[1]++;
        uint32_t number = index_add(&parts, key, 2 * sizeof *key);
        if (number == layer->parts.count)
            *VECTOR_PUSH(layer->parts) = (struct part){0};
        struct part *part = &layer->parts.items[number];
        *VECTOR_PUSH(part->sources) = *source;
        layer->fails |= part->fails |= (*source)->record.fails;
        layer->altered |= part->altered |= (*source)->record.altered;
    }
    VECTOR_EACH (part, layer->parts)
        part->effect = sources_effect(&part->sources);
    index_free(&seen);
    index_free(&parts);
}

static bool source_has_weight(const struct source *source)
{
    VECTOR_EACH (probe, source->probes)
        if ((*probe)->kind == TRACE_ROUNDED)
            return true;
    return source->record.weight;
}

static void layer_round(const struct blame *blame, struct layer *layer)
{
    VECTOR(struct effect) effects = {0};
    VECTOR_EACH (format, blame->formats) {
        effects.count = 0;
        VECTOR_EACH (source, layer->sources)
            if (source_has_weight(*source))
                *VECTOR_PUSH(effects) = source_estimate(blame, *source, *format);
        if (!effects.count)
            break;
        if (!layer->roundings)
            layer->roundings = memory_zeroed(blame->formats.count, sizeof *layer->roundings);
        layer->roundings[format - blame->formats.items] =
            effects_combine(effects.items, effects.count);
    }
    free(effects.items);
}

static uint64_t layer_time(const struct blame *blame, const struct layer *layer)
{
    number_list times = {0};
    VECTOR_EACH (step, blame->steps) {
        const struct cell *cell = layer->row ? row_find_cell(layer->row, step->step->group) : NULL;
        uint64_t time_ns = cell_figures(cell, &blame->summary.groups).time_ns;
        if (time_ns != UNMEASURED)
            *VECTOR_PUSH(times) = time_ns;
    }
    uint64_t median = median_or_unmeasured(&times);
    free(times.items);
    return median;
}

/* Infinite errors share the whole among them. */
static void layers_share(struct blame *blame)
{
    double norm = 0, infinite = 0;
    VECTOR_EACH (layer, blame->layers) {
        norm = hypot(norm, fmax(layer->effect.output_error, 0));
        infinite += isinf(layer->effect.output_error) != 0;
    }
    VECTOR_EACH (layer, blame->layers) {
        double error = layer->effect.output_error;
        layer->share = isinf(error) ? 1 / infinite : norm > 0 ? pow(error / norm, 2) : error;
    }
}

/* An exact copy beside a kernel with no reference does not make their layer exact. */
static struct effect layer_effect(const struct layer *layer)
{
    struct effect effect = sources_effect(&layer->sources);
    return layer->no_reference.count && effect.local_error == 0 && effect.output_error == 0
               ? effect_unmeasured(NAN, "only its exact kernels have a reference")
               : effect;
}

static int layer_compare(const void *left, const void *right)
{
    const struct layer *const *a = left, *const *b = right;
    int by_effect = effect_compare(&(*a)->effect, &(*b)->effect);
    return by_effect ? by_effect : COMPARE(*a, *b);
}

void layers_rank(struct blame *blame)
{
    VECTOR_EACH (step, blame->steps)
        VECTOR_EACH (source, step->sources)
            *VECTOR_PUSH(blame->layers.items[(*source)->layer].sources) = *source;
    VECTOR_EACH (layer, blame->layers) {
        layer->effect = layer_effect(layer);
        layer->time_ns = layer_time(blame, layer);
        layer_divide(layer);
        layer_round(blame, layer);
        *VECTOR_PUSH(blame->ranked) = layer;
    }
    layers_share(blame);
    VECTOR_SORT(blame->ranked, layer_compare);
}
