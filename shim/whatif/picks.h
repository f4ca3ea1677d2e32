/* Which what-ifs are for a kernel or a library call. */
#ifndef KSHIM_SHIM_WHATIF_PICKS_H
#define KSHIM_SHIM_WHATIF_PICKS_H

#include "shim/examine/setup.h"
#include "shim/examine/subject.h"
#include "shim/program/names.h"

/* A set of what-ifs, by their places in the file. */
struct picks {
    uint64_t bits[MAX_WHAT_IFS / 64];
};

/* Runs the statement that follows for each, in the file's order. */
#define FOR_PICKS(index, picks)                                                                    \
    for (size_t(index) = picks_next(picks, 0); (index) < MAX_WHAT_IFS;                             \
         (index) = picks_next(picks, (index) + 1))

static inline bool what_ifs_exist(void)
{
    return setup.what_ifs.count;
}

/* Call it for all of a thread's work, in order: work with no weight is placed by what came before.
 */
struct picks picks_make(const struct subject *subject, const struct sighting *sighting);

/* The first at or after `from`; MAX_WHAT_IFS if there is none. */
size_t picks_next(const struct picks *picks, size_t from);

static inline void picks_add(struct picks *picks, size_t index)
{
    picks->bits[index / 64] |= 1ULL << index % 64;
}

static inline bool picks_are_empty(const struct picks *picks)
{
    return picks_next(picks, 0) == MAX_WHAT_IFS;
}

#endif
