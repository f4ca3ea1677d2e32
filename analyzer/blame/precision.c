/* The precision map: what rounding each weight would cost, beside the time that it could save. */
#include "analyzer/blame/render.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define MAX_FORMATS 5
#define FORMAT_WIDTH 8

struct saving {
    const struct layer *layer;
    double price; /* infinite if it is not known */
};

/* Errors add in quadrature, so the least square for each unit of time saves most for a given sum.
 * A bound stands for an error that is unresolved. */
static double layer_price(const struct layer *layer, size_t format)
{
    const struct effect *effect = &layer->roundings[format];
    double error = fmax(effect->output_error, effect->bound);
    return isnan(error) ? INFINITY : error * error / fmax((double)layer->time_ns, 1);
}

/* The format that moves the output most is the furthest above the noise. */
static size_t format_coarsest(const struct blame *blame, size_t count)
{
    double sums[MAX_FORMATS] = {0};
    size_t coarsest = 0;
    for (size_t i = 0; i < count; i++) {
        VECTOR_EACH (layer, blame->layers)
            sums[i] += layer->roundings ? fmax(layer->roundings[i].local_error, 0) : 0;
        coarsest = sums[i] > sums[coarsest] ? i : coarsest;
    }
    return coarsest;
}

static int saving_compare(const void *left, const void *right)
{
    const struct saving *a = left, *b = right;
    return a->price != b->price ? COMPARE(a->price, b->price) : COMPARE(a->layer, b->layer);
}

static void heading_print(const struct blame *blame, size_t formats, size_t coarsest)
{
    putchar('\n');
    text_print_line(
        0,
        "The output error from rounding one layer's weight. The cheapest savings are first: "
        "those with the least squared error in %s for their time.",
        blame->formats.items[coarsest]);
    printf("%-*s %7s %6s", BLAME_LAYER_WIDTH, "layer", "time", "so far");
    for (size_t i = 0; i < formats; i++) {
        char *escaped = text_escape(blame->formats.items[i]),
             *name = text_elide(escaped, FORMAT_WIDTH);
        printf(" %*s%s", (int)(FORMAT_WIDTH - text_width(name)), "", name);
        free(name);
        free(escaped);
    }
    putchar('\n');
}

void blame_print_precision(const struct blame *blame)
{
    size_t formats = MIN(blame->formats.count, MAX_FORMATS),
           coarsest = format_coarsest(blame, formats);
    VECTOR(struct saving) savings = {0};
    uint64_t total_ns = 0, so_far_ns = 0;
    VECTOR_EACH (layer, blame->layers) {
        if (!layer->roundings)
            continue;
        *VECTOR_PUSH(savings) = (struct saving){layer, layer_price(layer, coarsest)};
        total_ns += layer->time_ns == UNMEASURED ? 0 : layer->time_ns;
    }
    VECTOR_SORT(savings, saving_compare);
    heading_print(blame, formats, coarsest);
    VECTOR_EACH (saving, savings) {
        const struct layer *layer = saving->layer;
        so_far_ns += layer->time_ns == UNMEASURED ? 0 : layer->time_ns;
        text_print_cell(layer->cell, BLAME_LAYER_WIDTH);
        printf(" %7s %6s", figure_duration(layer->time_ns).text,
               figure_share(so_far_ns, total_ns).text);
        for (size_t i = 0; i < formats; i++)
            printf(" %*s", FORMAT_WIDTH, figure_effect(&layer->roundings[i]).text);
        putchar('\n');
    }
    puts("`so far` is the share of these layers' time, down to that line. No faster kernel was "
         "timed.");
    free(savings.items);
}
