/* The two forms of a report. Both go to standard output; docs/report.md describes them. */
#ifndef KSHIM_ANALYZER_RENDER_H
#define KSHIM_ANALYZER_RENDER_H

#include "analyzer/summary.h"

void json_print_summary(const struct summary *summary);

/* The text form is these two in turn. `paths` are for the command that the second suggests. */
void table_print(const struct summary *summary, bool flat);
void findings_print(const struct summary *summary, const string_list *paths);

#endif
