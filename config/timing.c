#include "config/timing.h"

#define LEAST_SAMPLES 16
#define MOST_SHAPES 65536
#define MOST_SECONDS 3600

struct timing_settings timing_read(struct document *document, const yaml_node_t *map)
{
    map_check(document, map, "timing", "interval samples layers");
    return (struct timing_settings){
        .interval = node_share(document, map_find(document, map, "interval"), 0.02),
        .samples = node_whole(document, map_find(document, map, "samples"), 96, LEAST_SAMPLES,
                              TIMING_MOST_SAMPLES),
        .layers = text_list_read(document, map_find(document, map, "layers"))};
}

struct ab_settings ab_settings_read(struct document *document, const yaml_node_t *map)
{
    map_check(document, map, "ab", "least_effect pairs shapes timeout");
    return (struct ab_settings){
        .least_effect = node_share(document, map_find(document, map, "least_effect"), 0.005),
        .pairs = node_whole(document, map_find(document, map, "pairs"), 200, LEAST_SAMPLES,
                            TIMING_MOST_SAMPLES),
        .shapes = node_whole(document, map_find(document, map, "shapes"), 256, 1, MOST_SHAPES),
        .timeout_ns = 1000000000ULL * node_whole(document, map_find(document, map, "timeout"), 10,
                                                 1, MOST_SECONDS)};
}
