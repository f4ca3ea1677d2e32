/* What every part of the shim leans on. The shim lives in someone else's process, so:
 *  - it never aborts, exits, installs a signal handler or keeps a descriptor open, but for
 *    process_kill_after;
 *  - a failure of its own, out of memory included, costs a measurement and nothing else;
 *  - it holds no lock while a call of the program's is in the driver;
 *  - a forked child starts afresh: all state that belongs to one process is PROCESS_STATE. */
#ifndef KSHIM_SHIM_DRIVER_BASE_H
#define KSHIM_SHIM_DRIVER_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed in a forked child, so zero must be its initial value. That holds for glibc's mutexes and
 * condition variables. What it pointed to is left alone, as another thread may have been halfway
 * through changing it. */
#define PROCESS_STATE __attribute__((section("kshim_state")))

#define THREAD_STATE _Thread_local __attribute__((tls_model("initial-exec")))
#define EXPORTED __attribute__((visibility("default")))
/* ASan calls dlsym while it starts, before there is any shadow memory to check. */
#define BEFORE_SANITIZER __attribute__((no_sanitize("address")))
#define COUNT(array) (sizeof(array) / sizeof *(array))

void process_state_reset(void);

/* Only for when a user's candidate has hung: nothing but the end of the process stops its kernel.
 */
void process_kill_after(uint64_t ns);

/* One line on standard error. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

uint64_t clock_ns(void);

static inline void *address_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

#endif
