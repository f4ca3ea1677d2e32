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
#define MOST_PATHS 4096
#define PATH_BYTES 256

struct known_weight {
    uint64_t key;
    struct trace_weight record;
};

struct known_range {
    uint64_t key;
    struct trace_range record;
    uint64_t round; /* of naming, which the rest are of */
    size_t launches;
    bool has_inner, is_named;
    struct name name;
};

struct joined_path {
    uint64_t key;
    char text[PATH_BYTES];
};

struct known_text {
    uint64_t key;
    struct name name;
};

static PROCESS_STATE struct {
    struct table weights, ranges, texts, paths;
    uint64_t round;
} naming;

void naming_see(const struct trace_record *record)
{
    if (record->tag == TRACE_WEIGHT) {
        struct known_weight *weight =
            table_get_within(&naming.weights, record->weight.layer, sizeof *weight, MOST_KNOWN);
        if (weight)
            weight->record = record->weight;
    } else if (record->tag == TRACE_RANGE) {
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
        known->name = name;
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

/* How many launches with no weight, from each of two places on, are of the same kernels. */
static size_t run_repeated(const struct nameable *one, const struct nameable *other,
                           const struct nameable *end)
{
    size_t length = 0;
    while (other + length < end && !one[length].layer && !other[length].layer &&
           one[length].kernel == other[length].kernel)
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

static void ranges_count(trace_id innermost)
{
    struct known_range *around[MOST_NESTED];
    for (size_t i = ranges_around(around, innermost); i--;) {
        struct known_range *range = around[i];
        if (range->round != naming.round)
            *range = (struct known_range){range->key, range->record, .round = naming.round};
        range->launches++;
        range->has_inner |= i > 0;
    }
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

/* The path down to it, less ranges that are around most of the step, and less a range whose name
 * the next one begins with. */
static struct name name_of_range(trace_id innermost, size_t step_launches)
{
    struct known_range *around[MOST_NESTED];
    size_t depth = ranges_around(around, innermost), length = 0, kept = 0;
    if (!depth || around[0]->is_named)
        return depth ? around[0]->name : (struct name){0};
    char path[PATH_BYTES] = "";
    struct name outer = {0};
    for (size_t i = depth; i-- && length < sizeof path;) {
        struct name own = name_of_layer(around[i]->record.text);
        if (!own.length || (around[i]->has_inner && 2 * around[i]->launches > step_launches))
            continue;
        if (!outer.length || layer_common_length(outer.text, own.text) != outer.length)
            kept = length;
        length = kept + (size_t)snprintf(path + kept, sizeof path - kept, "%s%s", kept ? "/" : "",
                                         own.text);
        outer = own;
    }
    around[0]->is_named = true;
    return around[0]->name = kept ? path_keep(path) : outer;
}

void naming_name(struct nameable *launches, size_t count)
{
    bool has_weights = false;
    for (size_t i = 0; i < count; i++) {
        launches[i].name = name_of_weight(&launches[i]);
        has_weights |= launches[i].layer != 0;
    }
    if (has_weights) {
        gaps_fill(launches, launches + count);
        return;
    }
    naming.round++;
    for (size_t i = 0; i < count; i++)
        ranges_count(launches[i].range);
    for (size_t i = 0; i < count; i++)
        launches[i].name = name_of_range(launches[i].range, count);
}
