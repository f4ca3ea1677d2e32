#include "shim/control/layer_sums.h"

#include "shim/program/table.h"
#include "traces/layers.h"
#include "traces/settings.h"

#include <string.h>
#include <sys/param.h>

#define MOST_LAYERS 2048
#define NO_LAYER "(none)"
#define SEVERAL_LAYERS "(several)"

struct layer_sum {
    uint64_t key; /* of the label, so that no two series have the same */
    struct layer_sum *next;
    struct name name;
    bool is_timed[STEP_KINDS];
    uint64_t time_ns[STEP_KINDS];
    uint64_t checks, failures;
    uint64_t checked_step;
    double error; /* the worst in that step */
    char label[];
};

static PROCESS_STATE struct {
    struct table table;
    struct layer_sum *first, *last; /* in the order that they were met */
    uint64_t steps[STEP_KINDS];
} sums;

static struct layer_sum *sum_get(struct name name, size_t limit)
{
    struct label label = label_make(name.text, name.length);
    size_t size = strlen(label.text) + 1;
    struct layer_sum *sum =
        table_get_within(&sums.table, key_of_text(label.text), sizeof *sum + size, limit);
    if (!sum || sum->name.text)
        return sum;
    sum->name = name;
    memcpy(sum->label, label.text, size);
    *(sums.last ? &sums.last->next : &sums.first) = sum;
    return sums.last = sum;
}

static struct layer_sum *sum_reserved(const char *text)
{
    return sum_get((struct name){text, strlen(text)}, SIZE_MAX);
}

struct layer_sum *layer_sum_of(struct name name)
{
    struct layer_sum *sum = name.length ? sum_get(name, MOST_LAYERS) : sum_reserved(NO_LAYER);
    return sum ? sum : sum_reserved(NAME_OF_THE_REST);
}

struct layer_sum *layer_sum_join(struct layer_sum *one, struct layer_sum *other)
{
    if (!one || !other || one == other)
        return one ? one : other;
    size_t common = MIN(layer_common_length(one->name.text, other->name.text),
                        MIN(one->name.length, other->name.length));
    size_t block = layer_block_length(one->name.text);
    return block && common >= block ? layer_sum_of((struct name){one->name.text, common})
                                    : sum_reserved(SEVERAL_LAYERS);
}

void layer_sum_add_time(struct layer_sum *sum, uint32_t kind, uint64_t ns)
{
    if (!sum)
        return;
    sum->is_timed[kind] = true;
    sum->time_ns[kind] += ns;
}

void layer_sum_add_check(struct layer_sum *sum, uint64_t step, double error, bool fails)
{
    if (!sum)
        return;
    if (!sum->checks || step != sum->checked_step || isnan(error) || error > sum->error)
        sum->error = error;
    sum->checked_step = step;
    sum->checks++;
    sum->failures += fails;
}

void layer_sums_count_step(uint32_t kind)
{
    sums.steps[kind]++;
}

static void times_print(struct page *page)
{
    page_begin(page, "timed_steps_total", "counter", "Steps whose time is in the layers' totals.");
    for (uint32_t kind = 0; kind < STEP_KINDS; kind++) {
        if (!sums.steps[kind])
            continue;
        page_sample(page, "");
        page_label(page, "kind", step_kind_name(kind));
        page_count(page, sums.steps[kind]);
    }
    page_begin(page, "layer_seconds_total", "counter", "A layer's time in the timed steps.");
    for (uint32_t kind = 0; kind < STEP_KINDS; kind++) {
        for (const struct layer_sum *sum = sums.first; sum; sum = sum->next) {
            if (!sum->is_timed[kind])
                continue;
            page_sample(page, "");
            page_label(page, "kind", step_kind_name(kind));
            page_label(page, "layer", sum->label);
            page_seconds(page, sum->time_ns[kind]);
        }
    }
}

/* Begins a sample if the layer has been checked. */
static bool checked_sample(struct page *page, const struct layer_sum *sum)
{
    if (!sum->checks)
        return false;
    page_sample(page, "");
    page_label(page, "layer", sum->label);
    return true;
}

static void checks_print(struct page *page)
{
    page_begin(page, "layer_checks_total", "counter", "Outputs compared with their reference.");
    for (const struct layer_sum *sum = sums.first; sum; sum = sum->next)
        if (checked_sample(page, sum))
            page_count(page, sum->checks);
    page_begin(page, "layer_failed_checks_total", "counter",
               "Outputs that were further off than their types explain.");
    for (const struct layer_sum *sum = sums.first; sum; sum = sum->next)
        if (checked_sample(page, sum))
            page_count(page, sum->failures);
    page_begin(page, "layer_error_ratio", "gauge",
               "The worst relative L2 error in the latest step that checked the layer.");
    for (const struct layer_sum *sum = sums.first; sum; sum = sum->next)
        if (checked_sample(page, sum))
            page_ratio(page, sum->error);
}

void layer_sums_print(struct page *page)
{
    times_print(page);
    checks_print(page);
}
