/* An error that is gone from a step's output may still be in memory that the next step reads, such
 * as a KV cache. This follows a blamed step's tensors until they are read or overwritten. */
#ifndef KSHIM_SHIM_EXAMINE_BLAME_KEPT_H
#define KSHIM_SHIM_EXAMINE_BLAME_KEPT_H

#include "shim/examine/blame/sources.h"

/* Plays the entry of a kernel that has no rule, and learns which of its pointers it writes behind.
 */
CUresult kept_learn(const struct tape *tape, size_t entry);

/* Starts to watch the touched spots that outlive the tape. */
void kept_begin(const struct tape *tape, const struct sources *sources, uint64_t step);

/* The program's later work. These need no pause. */
void kept_see_launch(const struct launch *launch);
void kept_see_product(const struct product *product);

/* `is_whole` says that the step after the blamed one has been seen. */
void kept_end(bool is_whole);

/* The blamed step whose tensors are being watched, plus one; else 0. */
uint64_t kept_watched(void);

#endif
