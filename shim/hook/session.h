/* The life of a process's trace: it begins once the program has initialized the driver, and ends
 * at exit. A forked child starts with none. */
#ifndef KSHIM_SHIM_HOOK_SESSION_H
#define KSHIM_SHIM_HOOK_SESSION_H

#include "shim/driver/device.h"

/* Set while a thread is in a hook. Whatever the driver, CUPTI or a signal handler calls from there
 * is only forwarded. */
extern THREAD_STATE bool session_inside;

/* Whether calls are being recorded. Starts the trace if it is time. Call it without the gate. */
bool session_running(void);

/* The calling thread's context, which the trace is told of the first time. */
struct device *session_device(void);

#endif
