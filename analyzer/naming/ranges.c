#include "analyzer/naming/ranges.h"

#include "traces/layers.h"

#include <stdlib.h>
#include <string.h>

/* A range that runs through so many blocks would hide them. One block's may stray into the next. */
#define TOO_MANY_BLOCKS 3

struct extent {
    const struct step *step; /* that the next five describe */
    size_t launches, inner_launches;
    size_t next, blocks; /* of its latest unbroken run */
    const char *layer;

    bool too_wide;
    const char *name, *text; /* of the path down to it, and of that path's last range */
};

static void extent_extend(struct extent *extent, const struct step *step, size_t place,
                          const char *layer, bool inner)
{
    if (extent->step != step)
        *extent = (struct extent){step, .too_wide = extent->too_wide};
    if (extent->next != place) {
        extent->blocks = 0;
        extent->layer = NULL;
    }
    extent->next = place + 1;
    extent->launches++;
    extent->inner_launches += inner;
    if (layer && layer_block_length(layer)) {
        extent->blocks += !extent->layer || !layers_share_block(extent->layer, layer);
        extent->layer = layer;
    }
    extent->too_wide |= extent->blocks >= TOO_MANY_BLOCKS ||
                        (extent->inner_launches && 2 * extent->launches > step->launch_count);
}

static void extents_measure(struct extent *extents, const struct recording *recording)
{
    VECTOR_EACH (step, recording->steps) {
        for (size_t place = 0; place < step->launch_count; place++) {
            uint32_t launch = step_launch(recording, step, place);
            trace_id innermost = recording->launches.items[launch].range;
            for (trace_id id = innermost; id; id = recording->ranges.items[id - 1].parent)
                extent_extend(&extents[id - 1], step, place,
                              recording_site(recording, launch)->layer, id != innermost);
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

void ranges_name(struct recording *recording, bool keep_all)
{
    if (!recording->ranges.count)
        return;
    struct extent *extents = memory_zeroed(recording->ranges.count, sizeof *extents);
    if (!keep_all)
        extents_measure(extents, recording);
    for (size_t i = 0; i < recording->ranges.count; i++) {
        const struct range *range = &recording->ranges.items[i];
        if (range->parent) {
            extents[i].name = extents[range->parent - 1].name;
            extents[i].text = extents[range->parent - 1].text;
        }
        extent_name(&extents[i], range->text, recording);
    }
    VECTOR_EACH (launch, recording->launches) {
        trace_id id = launch->range;
        if (id && extents[id - 1].name)
            launch->site =
                recording_rename(recording, launch->site, extents[id - 1].name, NAMED_BY_NVTX);
    }
    free(extents);
}
