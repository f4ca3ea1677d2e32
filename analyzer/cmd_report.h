/* `kshim report`, which `kshim run` ends with too. */
#ifndef KSHIM_ANALYZER_CMD_REPORT_H
#define KSHIM_ANALYZER_CMD_REPORT_H

#include "analyzer/summary.h"

/* Zeroed options ask for the table of layers over the timed steps. */
struct report_options {
    enum view_kind by;
    struct step_selector at;
    const char *at_text;
    enum named_by source;
    bool json, flat;
};

/* Returns the exit status. */
int report_print(const string_list *paths, const struct report_options *options);

#endif
