/* Candidates: twins that are not trusted, and are timed against the program's own work. An entry of
 * the YAML file gives one, or a folder of them. */
#ifndef KSHIM_CONFIG_CANDIDATES_H
#define KSHIM_CONFIG_CANDIDATES_H

#include "config/references.h"

#define MAX_CANDIDATE_ENTRIES 64
#define MAX_CANDIDATES 1024

struct candidates {
    struct reference *items; /* in order of entry */
    size_t count;
    struct sidecar *sidecars;
};

void candidates_read(struct candidates *candidates, struct document *document,
                     const yaml_node_t *list);
void candidates_close(struct candidates *candidates);

#endif
