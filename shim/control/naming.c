#include "shim/control/naming.h"

#include "shim/program/recorder.h"
#include "shim/program/table.h"
#include "traces/layers.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define MOST_KNOWN 65536 /* weights, and likewise ranges and texts */
#define MOST_FUSED 4096
#define MOST_NESTED 16
#define TOO_MANY_BLOCKS 3
#define MOST_PATHS 4096
#define PATH_BYTES 256

struct known_weight {
    uint64_t key;
    struct trace_weight record;
};

/* A range in one step. */
struct extent {
    uint64_t round;
    size_t launches;
    const struct nameable *next; /* these three are of its latest unbroken run */
    size_t blocks;
    const char *layer;
    bool has_inner, is_named;
    struct name name;
};

struct known_range {
    uint64_t key;
    struct trace_range record;
    bool is_too_wide;
    struct extent extent;
};

struct joined_path {
    uint64_t key;
    char text[PATH_BYTES];
};

struct known_text {
    uint64_t key;
    struct name name;
    uint64_t first_round;
};

static PROCESS_STATE struct {
    struct table weights, ranges, texts, paths;
    uint64_t round; /* steps that have been named */
} naming;

void naming_see(const struct trace_record *record)
{
    if (record->tag == TRACE_WEIGHT) {
        struct known_weight *weight =
            table_get_within(&naming.weights, record->weight.layer, sizeof *weight, MOST_KNOWN);
        if (weight)
            weight->record = record->weight;
    } else if (record->tag == TRACE_RANGE) {
        /* Their ids count up, and no more than this many are in use at once. */
        table_remove(&naming.ranges, (uint64_t)record->range.id - MOST_KNOWN);
        struct known_range *range =
            table_get_within(&naming.ranges, record->range.id, sizeof *range, MOST_KNOWN);
        if (range)
            range->record = record->range;
    }
}

/* Remembered, as asking the recorder takes a lock that the program's threads want too. */
struct name name_of_layer(trace_id layer)
{
    struct known_text *known =
        layer ? table_get_within(&naming.texts, layer, sizeof *known, MOST_KNOWN) : NULL;
    if (known && known->name.text)
        return known->name;
    const char *text = layer ? recorder_text(layer) : NULL;
    struct name name = {text, text ? strlen(text) : 0};
    if (known)
        *known = (struct known_text){layer, name, naming.round};
    return name;
}

static struct name name_within(struct name name, size_t length)
{
    return (struct name){name.text, MIN(name.length, length)};
}

/* What holds the weight and those after it that no launch has pointed at, as they are fused. */
static struct name name_of_weight(const struct nameable *launch)
{
    struct name name = name_of_layer(launch->layer);
    const struct known_weight *weight =
        launch->reads_on && name.text ? table_find(&naming.weights, launch->layer) : NULL;
    for (size_t i = 0; weight && i < MOST_FUSED; i++) {
        weight = table_find(&naming.weights, weight->record.follower);
        const char *follower = weight ? name_of_layer(weight->record.layer).text : NULL;
        if (!follower || weight->record.pointed_at)
            break;
        size_t common = layer_common_length(name.text, follower);
        name = common ? name_within(name, common) : name;
    }
    return name;
}

/* How many launches with no weight, from each of two places on, are alike. */
static size_t run_repeated(const struct nameable *one, const struct nameable *other,
                           const struct nameable *end)
{
    size_t length = 0;
    while (other + length < end && !one[length].layer && !other[length].layer &&
           one[length].symbol == other[length].symbol)
        length++;
    return length;
}

static void run_fill(struct nameable *first, const struct nameable *end, struct name name)
{
    for (; first < end; first++)
        if (!first->layer)
            first->name = name;
}

/* Between two weights of a block lies the module that holds both, and between two blocks the
 * earlier. The last block takes what repeats the end of the one before. */
static void gaps_fill(struct nameable *launches, const struct nameable *end)
{
    struct nameable *last = NULL, *last_tail = NULL;
    for (struct nameable *next = launches; next < end; next++) {
        if (!next->layer || !next->name.length || !layer_block_length(next->name.text))
            continue;
        const char *from = last ? last->name.text : NULL, *to = next->name.text;
        if (from && layers_share_block(from, to)) {
            size_t common = MIN(layer_common_length(from, to), next->name.length);
            run_fill(last + 1, next, name_within(last->name, common));
        } else if (from && layers_share_stack(from, to)) {
            run_fill(last + 1, next, name_within(last->name, layer_block_length(from)));
            last_tail = last + 1;
        }
        last = next;
    }
    if (last_tail)
        run_fill(last + 1, last + 1 + run_repeated(last_tail, last + 1, end),
                 name_within(last->name, layer_block_length(last->name.text)));
}

/* A range and those around it, from the inside out. Returns how many. */
static size_t ranges_around(struct known_range *around[MOST_NESTED], trace_id id)
{
    size_t depth = 0;
    while (depth < MOST_NESTED && (around[depth] = table_find(&naming.ranges, id)))
        id = around[depth++]->record.parent;
    return depth;
}

static void range_extend(struct known_range *range, const struct nameable *launch, size_t count,
                         bool is_inner)
{
    struct extent *extent = &range->extent;
    if (extent->round != naming.round)
        *extent = (struct extent){.round = naming.round};
    if (extent->next != launch) {
        extent->blocks = 0;
        extent->layer = NULL;
    }
    const char *layer = launch->name.text;
    if (layer && layer_block_length(layer)) {
        extent->blocks += !extent->layer || !layers_share_block(extent->layer, layer);
        extent->layer = layer;
    }
    extent->next = launch + 1;
    extent->launches++;
    extent->has_inner |= is_inner;
    range->is_too_wide |=
        extent->blocks >= TOO_MANY_BLOCKS || (extent->has_inner && 2 * extent->launches > count);
}

/* The text of a range, if it can be a layer's. One that no earlier step had is mostly a request's,
 * which has not yet shown how wide it is. */
static struct name range_text(const struct known_range *range)
{
    struct name name = name_of_layer(range->record.text);
    const struct known_text *known = table_find(&naming.texts, range->record.text);
    return known && known->first_round < naming.round && !range->is_too_wide ? name
                                                                             : (struct name){0};
}

static struct name path_keep(const char text[PATH_BYTES])
{
    struct joined_path *path =
        table_get_within(&naming.paths, key_of_text(text), sizeof *path, MOST_PATHS);
    if (!path)
        return (struct name){NAME_OF_THE_REST, strlen(NAME_OF_THE_REST)};
    memcpy(path->text, text, sizeof path->text);
    return (struct name){path->text, strlen(text)};
}

/* The path down to it, less a range whose name the next one begins with. */
static struct name name_of_range(trace_id innermost)
{
    struct known_range *around[MOST_NESTED];
    size_t depth = ranges_around(around, innermost), length = 0, kept = 0;
    if (!depth || around[0]->extent.is_named)
        return depth ? around[0]->extent.name : (struct name){0};
    char path[PATH_BYTES] = "";
    struct name outer = {0};
    for (size_t i = depth; i-- && length < sizeof path;) {
        struct name own = range_text(around[i]);
        if (!own.length)
            continue;
        if (!outer.length || layer_common_length(outer.text, own.text) != outer.length)
            kept = length;
        length = kept + (size_t)snprintf(path + kept, sizeof path - kept, "%s%s", kept ? "/" : "",
                                         own.text);
        outer = own;
    }
    around[0]->extent.is_named = true;
    return around[0]->extent.name = kept ? path_keep(path) : outer;
}

void naming_name(struct nameable *launches, size_t count)
{
    struct nameable *end = launches + count;
    naming.round++;
    for (struct nameable *launch = launches; launch < end; launch++)
        launch->name = name_of_weight(launch);
    gaps_fill(launches, end);
    for (const struct nameable *launch = launches; launch < end; launch++) {
        struct known_range *around[MOST_NESTED];
        for (size_t i = ranges_around(around, launch->range); i--;)
            range_extend(around[i], launch, count, i > 0);
    }
    for (struct nameable *launch = launches; launch < end; launch++) {
        struct name name = name_of_range(launch->range);
        launch->name = name.length ? name : launch->name;
    }
}
