/* Finds the processes below kshim, whatever group or session they have moved to. */
#ifndef KSHIM_ANALYZER_EVAL_DESCENDANTS_H
#define KSHIM_ANALYZER_EVAL_DESCENDANTS_H

#include "analyzer/memory.h"

/* Their ids, parents first, without the strangers and those below them. Free its items. */
number_list descendants_find(const number_list *strangers);

#endif
