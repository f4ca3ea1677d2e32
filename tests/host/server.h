/* Runs the steered scenario, and `kshim ctl` on it. */
#ifndef KSHIM_TESTS_HOST_SERVER_H
#define KSHIM_TESTS_HOST_SERVER_H

#include "tests/host/test.h"

#include <jansson.h>
#include <limits.h>

#define SAMPLED "KSHIM_FULL=0 "
#define SERVED_MATRICES 6
/* `halve`, with a reference that divides by this. */
#define HALVE_RULE(divisor)                                                                        \
    "rules:\n"                                                                                     \
    "- {kernel: halve, layout: [8], ops: {op: elementwise, formula: x / " divisor ", out: x},\n"   \
    "   tensors: {x: {at: ptr(p0), type: fp32, shape: [32]}}}\n"

struct path {
    char text[PATH_MAX];
};

struct path path_in(const struct run *run, const char *name);
void file_put(const char *path, const char *text);

/* Returns once that many processes have served a few steps. */
struct run *server_start(const char *command, int processes);

/* It must end well, with the answer that it gives without the shim. */
void server_stop(struct run *server);

/* With no shim, to its end. */
__attribute__((format(printf, 1, 2))) struct run *run_tool(const char *format, ...);

struct run *ctl(pid_t pid, const char *words);

/* What it printed. It must have succeeded. Lasts until the next few calls. */
json_t *json_of(const struct run *run);

/* The answer of a server that is one process. */
json_t *ctl_json(const struct run *server, const char *words);

json_int_t integer_at(const json_t *object, const char *key);
const char *text_at(const json_t *object, const char *key); /* "" if there is none */

#endif
