/* The names of trace files. */
#ifndef KSHIM_TRACES_PATHS_H
#define KSHIM_TRACES_PATHS_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#define TRACE_EXTENSION ".kst"
#define PATH_ATTEMPTS 1000 /* names that are tried for one file */

struct path_values {
    const char *host;
    const char *rank; /* null stands for 0 */
    pid_t pid;
};

/* Puts the values for %h, %r and %p, and % for %%. Any other % stays. False if it is too long. */
bool path_expand(char path[PATH_MAX], const char *pattern, const struct path_values *values);

/* Whether path_expand would change its first `length` bytes. */
bool path_has_pattern(const char *path, size_t length);

/* Whether missing folders are to be made: it ends in a slash, or has a pattern before its last. */
bool path_makes_folders(const char *pattern);

/* A trace is never overwritten. At attempt 0 this is `wanted`. Then it gains the pid, unless that
 * is 0, and then a counter, which tells apart the programs that one pid has run through exec. */
bool path_of_attempt(char path[PATH_MAX], const char *wanted, pid_t pid, unsigned attempt);

/* Part 0 of a trace is `first`: out.kst, out.part1.kst, and if that is taken out.part1.1.kst. */
bool path_of_part(char path[PATH_MAX], const char *first, unsigned part, unsigned attempt);

/* Whether the names are those of parts of one trace. */
bool paths_are_parts(const char *earlier, const char *later);

#endif
