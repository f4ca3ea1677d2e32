/* Runs a scenario as a child process, in a folder of its own and with a time-out.
 *
 * A command reads as in a shell, "KSHIM_AT=all linked loop", and is split at spaces. The program is
 * one that this folder builds, or an absolute path. A run lasts until its test ends. */
#ifndef KSHIM_TESTS_HOST_RUN_H
#define KSHIM_TESTS_HOST_RUN_H

#include "tests/host/trace.h"

#include <sys/types.h>

#define RUN_MAX_TRACES 4

struct run {
    char command[512], folder[256];
    pid_t pid;
    int status; /* as a shell gives it: 128 plus the number of a fatal signal */
    char *out, *err, *measures;
    struct trace traces[RUN_MAX_TRACES]; /* sorted by file name */
    size_t trace_count;
};

/* `shim` is the library to preload, or null. */
struct run *run_start(const char *shim, const char *command);
void run_finish(struct run *run);
/* Reads the traces as they are now. */
void run_load_traces(struct run *run);

/* Sleeps for a moment. False once the run has had all the time that it may take. */
bool run_may_continue(unsigned *polls);

/* With `print`, first says what the runs did, for a test that failed. */
void runs_clear(bool print);

#endif
