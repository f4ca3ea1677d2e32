/* What the what-ifs do to one kernel or library call: launches to run around it, on its stream.
 * They can be run again, and use no memory but the program's and scratch that is never given back.
 */
#ifndef KSHIM_SHIM_PROGRAM_ALTERATION_H
#define KSHIM_SHIM_PROGRAM_ALTERATION_H

#include "shim/program/launch.h"

/* Zeroed, it does nothing. */
struct alteration {
    struct launch_list before, after;
    bool replaces; /* the program's kernel does not run; never set for a library call */
};

static inline bool alteration_is_real(const struct alteration *alteration)
{
    return alteration &&
           (alteration->before.count || alteration->after.count || alteration->replaces);
}

static inline void alteration_free(struct alteration *alteration)
{
    launch_list_free(&alteration->before);
    launch_list_free(&alteration->after);
    alteration->replaces = false;
}

#endif
