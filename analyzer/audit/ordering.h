/* Happens-before: which work is sure to be done by the time that an event is reached, or a wait on
 * the host returns. It follows streams, events, the legacy stream's rules and the host's waits. */
#ifndef KSHIM_ANALYZER_AUDIT_ORDERING_H
#define KSHIM_ANALYZER_AUDIT_ORDERING_H

#include "analyzer/audit/history.h"

/* A new list of the work after `start` that happens before `end`, in order. */
position_list ordering_work_before(const struct history *history, uint32_t start, uint32_t end);

#endif
