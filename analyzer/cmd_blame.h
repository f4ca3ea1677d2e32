/* `kshim blame`, as `kshim run` uses it. */
#ifndef KSHIM_ANALYZER_CMD_BLAME_H
#define KSHIM_ANALYZER_CMD_BLAME_H

#include "analyzer/blame/render.h"

/* Returns the exit status. */
int blame_print(const string_list *parts, const struct blame_options *options);

#endif
