/* The one YAML file, with the built-in rules behind it. The analyzer reads `gates` and `eval`. */
#ifndef KSHIM_CONFIG_FILE_H
#define KSHIM_CONFIG_FILE_H

#include "config/candidates.h"
#include "config/timing.h"
#include "config/what_ifs.h"

struct saving {
    const char *folder; /* null if nothing is to be saved */
    struct selection selection;
    bool failing, as_npy;
    double limit;
};

struct blaming {
    struct selection output; /* empty for the step's last use of a weight */
    unsigned steps;          /* of each kind */
};

/* It points into itself, so it must stay where it was opened. */
struct config_file {
    struct document document;
    struct document *builtins;
    struct rulebook book;
    struct reference *references;
    size_t reference_count;
    struct candidates candidates;
    struct timing_settings timing;
    struct ab_settings ab;
    bool rerun;
    uint32_t sample; /* one row in this many */
    struct saving saving;
    struct blaming blaming;
    struct what_if_list what_ifs;
    const yaml_node_t *gates, *eval;
};

/* A null path gives the defaults. On failure `document.error` says why. Either way it must be
 * closed. */
bool config_file_open(struct config_file *file, const char *path);
void config_file_close(struct config_file *file);

#endif
