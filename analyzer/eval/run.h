/* One run of the user's command, with its server if it has one. */
#ifndef KSHIM_ANALYZER_EVAL_RUN_H
#define KSHIM_ANALYZER_EVAL_RUN_H

#include "analyzer/eval/crew.h"

struct run {
    const struct task *task;
    enum side side;
    const string_list *command;
    const char *const *shim; /* the variables that preload it, as crew_start takes them; or null */
    struct crew crew;
};

/* Says why if it fails, and leaves no process. Free the crew either way. */
bool run_perform(struct run *run);

#endif
