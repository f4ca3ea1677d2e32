/* How a program reaches a wrapper, and where the wrapper goes on to.
 *
 * Each hook has two wrappers. The linked one is exported, and forwards to what the dynamic linker
 * would have bound without the shim. The found one is handed out in place of a pointer that dlsym
 * or cuGetProcAddress returned, and forwards to that pointer. With only one, another preloaded
 * library that looks up the real function would be sent back to itself. */
#ifndef KSHIM_SHIM_HOOK_LOOKUP_H
#define KSHIM_SHIM_HOOK_LOOKUP_H

#include "shim/driver/base.h"

struct hook {
    const char *name;
    const char *library; /* the start of its file name */
    void *found_wrapper;
    void *_Atomic found_target;
    void *_Atomic linked_target;
};

#define DRIVER_LIBRARY "libcuda.so"

/* Defines both wrappers. `call` is an expression of `real` and the parameters; `unavailable` is
 * returned when there is no real function at all. */
#define HOOK_WRAPPERS(type, id, symbol, library, params, call, unavailable)                        \
    static type id##_found params;                                                                 \
    static struct hook id##_hook = {symbol, library, (void *)id##_found, NULL, NULL};              \
    static struct hook *const id##_listed __attribute__((section("kshim_hooks"), used)) =          \
        &id##_hook;                                                                                \
    static type id##_found params                                                                  \
    {                                                                                              \
        void *real = id##_hook.found_target;                                                       \
        return call;                                                                               \
    }                                                                                              \
    EXPORTED type id##_linked params __asm__(symbol);                                              \
    type id##_linked params                                                                        \
    {                                                                                              \
        void *real = id##_hook.linked_target;                                                      \
        if (!real)                                                                                 \
            real = lookup_linked(&id##_hook, __builtin_return_address(0));                         \
        return real ? (call) : (unavailable);                                                      \
    }

/* The function that `caller` would have reached, or null. */
void *lookup_linked(struct hook *hook, const void *caller);

/* Replaces a pointer that the driver returned with its wrapper, if it has one. */
void lookup_substitute(void **function);

/* dlsym's part in C. True if `*result` is the answer; false to leave it to the real dlsym, which
 * `*result` then is. */
bool lookup_dlsym(void *handle, const char *name, const void *caller, void **result);

#endif
