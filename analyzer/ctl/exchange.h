/* Puts one request to several processes at once. */
#ifndef KSHIM_ANALYZER_CTL_EXCHANGE_H
#define KSHIM_ANALYZER_CTL_EXCHANGE_H

#include "analyzer/ctl/listeners.h"

/* Those that have failed already are left out, and each other gets its answer or its failure. With
 * `wait`, each is then asked for its status until it has no steps left to examine. */
void exchange_run(listener_list *listeners, struct control_request request, bool wait,
                  uint64_t timeout_ns);

#endif
