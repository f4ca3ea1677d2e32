/* Which regions are samples, and of what. */
#ifndef KSHIM_ANALYZER_AUDIT_SAMPLES_H
#define KSHIM_ANALYZER_AUDIT_SAMPLES_H

#include "analyzer/audit/contenders.h"

/* Drops the regions that are no samples, and gives the rest their `contender` and `period`. Returns
 * the number of contenders. */
size_t samples_choose(struct bench *bench);

#endif
