/* The names of trace files. */
#ifndef KSHIM_TRACES_PATHS_H
#define KSHIM_TRACES_PATHS_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct path_values {
    const char *host;
    const char *rank; /* null stands for 0 */
    pid_t pid;
};

/* Puts the values for %h, %r and %p, and % for %%. Any other % stays. False if it is too long. */
bool path_expand(char path[PATH_MAX], const char *pattern, const struct path_values *values);

#endif
