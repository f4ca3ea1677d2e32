/* `kshim ab`, as `kshim run` uses it. */
#ifndef KSHIM_ANALYZER_CMD_AB_H
#define KSHIM_ANALYZER_CMD_AB_H

#include "analyzer/loading/files.h"

/* Prints a blank line and the verdicts of those traces that have candidates, and returns the exit
 * status. If none has any, it prints nothing and returns 0. It reads every trace again. */
int ab_print_after_report(const process_list *processes);

#endif
