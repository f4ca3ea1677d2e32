/* How far a layer's time moves between two runs for no reason, judged by how its peers moved. */
#ifndef KSHIM_ANALYZER_DIFF_PEERS_H
#define KSHIM_ANALYZER_DIFF_PEERS_H

#include "analyzer/diff/diff.h"

/* Sets the `spread` of each entry that has a shift. */
void peers_set_spreads(entry_list *entries);

#endif
