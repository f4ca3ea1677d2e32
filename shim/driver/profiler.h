/* CUPTI's entry points. */
#ifndef KSHIM_SHIM_DRIVER_PROFILER_H
#define KSHIM_SHIM_DRIVER_PROFILER_H

#include "shim/driver/base.h"

#include <cupti.h>

/* cuptiFinalize is left out on purpose: once graphs exist, it kills the context. */
#define CUPTI_FUNCTIONS(X)                                                                         \
    X(ActivityDisable)                                                                             \
    X(ActivityEnable)                                                                              \
    X(ActivityFlushAll)                                                                            \
    X(ActivityGetNextRecord)                                                                       \
    X(ActivityGetNumDroppedRecords)                                                                \
    X(ActivityRegisterCallbacks)                                                                   \
    X(EnableCallback)                                                                              \
    X(GetCallbackName)                                                                             \
    X(GetResultString)                                                                             \
    X(Subscribe)                                                                                   \
    X(Unsubscribe)

struct profiler {
#define X(name) __typeof__(cupti##name) *name; // NOLINT(bugprone-macro-parentheses)
    CUPTI_FUNCTIONS(X)
#undef X
};

extern struct profiler cupti;

/* Prefers the copy that the program has loaded, as two in one process fight over the driver. */
bool profiler_load(void);

const char *profiler_error(CUptiResult result);

#endif
