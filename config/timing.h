/* The YAML file's `timing` and `ab`. */
#ifndef KSHIM_CONFIG_TIMING_H
#define KSHIM_CONFIG_TIMING_H

#include "config/references.h"

#define TIMING_MOST_SAMPLES 512

struct timing_settings {
    double interval;         /* the share of a median that it is to be known to */
    unsigned samples;        /* at most */
    struct text_list layers; /* that are timed as one; empty for each block */
};

struct ab_settings {
    double least_effect;
    unsigned pairs, shapes; /* at most */
    uint64_t timeout_ns;    /* after which a candidate has hung */
};

struct timing_settings timing_read(struct document *document, const yaml_node_t *map);
struct ab_settings ab_settings_read(struct document *document, const yaml_node_t *map);

#endif
