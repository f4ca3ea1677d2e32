#include "analyzer/naming/ranges.h"

#include "traces/layers.h"

#include <stdlib.h>
#include <string.h>

/* A range that runs through so many blocks would hide them. One block's may stray into the next. */
#define TOO_MANY_BLOCKS 3

static void extent_extend(struct extent *extent, struct naming *naming, const struct step *step,
                          size_t place, const char *block, bool inner)
{
    if (extent->too_wide)
        return;
    if (extent->step != naming->measured_steps || extent->next != place) {
        extent->blocks = 0;
        extent->block = NULL;
    }
    if (extent->step != naming->measured_steps)
        extent->launches = extent->inner_launches = 0;
    extent->step = naming->measured_steps;
    extent->next = place + 1;
    extent->launches++;
    extent->inner_launches += inner;
    if (block) {
        extent->blocks += extent->block != block;
        extent->block = block;
    }
    extent->too_wide = extent->blocks >= TOO_MANY_BLOCKS ||
                       (extent->inner_launches && 2 * extent->launches > step->launch_count);
    naming->widenings += extent->too_wide;
}

static void blocks_extend(string_list *blocks, struct recording *recording)
{
    while (blocks->count < recording->sites.count) {
        const char *layer = recording->sites.items[blocks->count].layer;
        size_t length = layer ? layer_block_length(layer) : 0;
        *VECTOR_PUSH(*blocks) = length ? index_intern_part(&recording->names, layer, length) : NULL;
    }
}

static void extents_measure(struct naming *naming, struct recording *recording)
{
    blocks_extend(&naming->blocks, recording);
    VECTOR_EACH (step, recording->steps) {
        naming->measured_steps++;
        for (size_t place = 0; !step->is_context && place < step->launch_count; place++) {
            const struct launch *launch =
                &recording->launches.items[step_launch(recording, step, place)];
            for (trace_id id = launch->range; id; id = recording->ranges.items[id - 1].parent)
                extent_extend(&naming->extents.items[id - 1], naming, step, place,
                              naming->blocks.items[launch->site], id != launch->range);
        }
    }
}

/* Hooks on modules mark each with its full name, which then needs no path before it. */
static void extent_name(struct extent *extent, const char *text, struct recording *recording)
{
    if (extent->too_wide || !text)
        return;
    size_t kept = extent->name ? strlen(extent->name) + 1 : 0;
    if (kept && layer_common_length(extent->text, text) == strlen(extent->text))
        kept -= strlen(extent->text) + 1;
    char *name = kept ? string_format("%.*s/%s", (int)kept - 1, extent->name, text)
                      : string_format("%s", text);
    extent->name = index_intern(&recording->names, name);
    extent->text = text;
    free(name);
}

/* Names the ranges around it first, outermost first, unless their names are up to date. */
static const char *range_name(struct recording *recording, trace_id id)
{
    struct extent *extents = recording->naming.extents.items;
    uint64_t now = recording->naming.widenings + 1;
    while (extents[id - 1].named_at != now) {
        trace_id stale = id, parent;
        while ((parent = recording->ranges.items[stale - 1].parent) &&
               extents[parent - 1].named_at != now)
            stale = parent;
        struct extent *extent = &extents[stale - 1];
        extent->name = parent ? extents[parent - 1].name : NULL;
        extent->text = parent ? extents[parent - 1].text : NULL;
        extent->named_at = now;
        extent_name(extent, recording->ranges.items[stale - 1].text, recording);
    }
    return extents[id - 1].name;
}

void ranges_name(struct recording *recording, bool keep_all)
{
    struct naming *naming = &recording->naming;
    if (!recording->ranges.count)
        return;
    while (naming->extents.count < recording->ranges.count)
        *VECTOR_PUSH(naming->extents) = (struct extent){0};
    if (!keep_all)
        extents_measure(naming, recording);
    VECTOR_EACH (launch, recording->launches) {
        const char *name = launch->range ? range_name(recording, launch->range) : NULL;
        if (name)
            launch->site = recording_rename(recording, launch->site, name, NAMED_BY_NVTX);
    }
}
