/* The table of one error's path through the later layers. */
#include "analyzer/blame/render.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define LAYER_WIDTH 40
#define KERNEL_WIDTH 27

static const char *echo_remark(const struct echo *echo)
{
    if (echo->cancels)
        return "<- cancels";
    if (echo->state == ECHO_DIRTY)
        return echo->kept ? "kept" : "";
    return echo->state == ECHO_CLEAN ? "gone" : "in the noise";
}

/* A layer's last tensor stands for it, but the error's own layer shows where it begins. */
static bool echo_is_telling(const struct source *source, const struct echo *echo)
{
    bool is_last = echo + 1 == source->path.items + source->path.count;
    return echo->at == source || echo->cancels || (echo->kept && echo->state == ECHO_DIRTY) ||
           is_last ||
           (echo[1].at->layer != echo->at->layer && (echo->own > 0 || echo->shuffled > 0));
}

static void echo_print(const struct blame *blame, const struct source *source,
                       const struct echo *echo)
{
    const char *remark = echo_remark(echo);
    char *kernel = echo->tensor
                       ? string_format("%s [%" PRIu32 "]", echo->at->kernel->label, echo->tensor)
                       : string_format("%s", echo->at->kernel->label);
    text_print_cell(layer_label(source_layer(blame, echo->at)), LAYER_WIDTH);
    putchar(' ');
    text_print_cell(kernel, KERNEL_WIDTH);
    printf(" %8s %8s%s%s\n", figure_real(echo_per_gain(source, echo, TRACE_OWN_ERROR)).text,
           figure_real(echo_per_gain(source, echo, TRACE_SHUFFLED)).text, *remark ? "  " : "",
           remark);
    free(kernel);
}

static void echoes_print(const struct blame *blame, const struct source *source, bool all)
{
    size_t left_out = 0;
    printf("%-*s %-*s %8s %8s\n", LAYER_WIDTH, "layer", KERNEL_WIDTH, "kernel", "own", "random");
    VECTOR_EACH (echo, source->path) {
        if (all || echo_is_telling(source, echo))
            echo_print(blame, source, echo);
        else
            left_out++;
    }
    if (left_out)
        printf("--all shows %zu more tensor%s, inside layers or not moved.\n", left_out,
               plural(left_out));
}

void blame_print_path(const struct blame *blame, const struct source *source, bool all)
{
    const struct trace_probe *probe = source_followed(source, TRACE_OWN_ERROR);
    char *name = source_describe(blame, source);
    putchar('\n');
    text_print_line(0, "%s in step %" PRIu64 ": local error %s, output error %s, %s.", name,
                    source->record.step, figure_real(source->effect.local_error).text,
                    figure_effect(&source->effect).text, fate_name(source->effect.fate));
    free(name);
    if (!probe || !source->path.count) {
        text_print_line(0, "Its error was not followed%s%s.", source->effect.reason ? ": " : "",
                        source->effect.reason ? source->effect.reason : "");
        return;
    }
    text_print_line(
        0,
        "How far its own error moves each later tensor%s. It was added with a gain of %g, and "
        "the figures are for each unit of that, noise included.",
        source_followed(source, TRACE_SHUFFLED) ? ", beside random error of the same size" : "",
        probe->gain);
    echoes_print(blame, source, all);
}
