#include "shim/hook/lookup.h"

#include "shim/driver/driver.h"
#include "shim/driver/loader.h"
#include "shim/hook/session.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#define CALL_SITES 256

/* Written once, by the thread that claims `caller`. */
struct call_site {
    const void *_Atomic caller;
    const struct hook *_Atomic hook;
    void *_Atomic target;
};

extern struct hook *const __start_kshim_hooks[], *const __stop_kshim_hooks[];

static struct call_site call_sites[CALL_SITES];

static bool hook_is_driver(const struct hook *hook)
{
    return strcmp(hook->library, DRIVER_LIBRARY) == 0;
}

BEFORE_SANITIZER static struct hook *hook_named(const char *name)
{
    if (!name || name[0] != 'c' || name[1] != 'u')
        return NULL;
    for (struct hook *const *hook = __start_kshim_hooks; hook != __stop_kshim_hooks; hook++)
        if (strcmp((*hook)->name, name) == 0)
            return *hook;
    return NULL;
}

static void *symbol_in(void *library, const struct hook *hook)
{
    return library ? loader_symbol(library, hook->name) : NULL;
}

static void driver_targets_resolve(void)
{
    static atomic_bool resolved;
    void *library = resolved ? NULL : driver_library();
    if (!library)
        return;
    for (struct hook *const *hook = __start_kshim_hooks; hook != __stop_kshim_hooks; hook++)
        if (hook_is_driver(*hook))
            (*hook)->found_target = symbol_in(library, *hook);
    resolved = true;
}

/* The pointer alone says which version of a function the driver chose. */
void lookup_substitute(void **function)
{
    driver_targets_resolve();
    for (struct hook *const *hook = __start_kshim_hooks; *function && hook != __stop_kshim_hooks;
         hook++) {
        if ((*hook)->found_target == *function) {
            *function = (*hook)->found_wrapper;
            return;
        }
    }
}

static const char *file_name_at(const void *address)
{
    Dl_info info;
    return dladdr(address, &info) && info.dli_fname ? basename(info.dli_fname) : "";
}

/* The global scope wins over the caller's own dependencies, unless it holds another major version
 * of the library, which the caller's versioned reference would have passed over. */
static void *target_resolve(const struct hook *hook, const void *caller)
{
    void *global = loader_symbol(RTLD_NEXT, hook->name);
    void *own = symbol_in(loader_find_at(caller), hook);
    bool other_version = global && own &&
                         strncmp(file_name_at(global), hook->library, strlen(hook->library)) == 0 &&
                         strcmp(file_name_at(global), file_name_at(own)) != 0;
    void *target = global && !other_version ? global : own;
    /* After a tail call, the return address is in some other library. */
    if (!target)
        target = symbol_in(loader_find(hook->library), hook);
    if (target)
        loader_find_at(target);
    return target;
}

/* A process has one driver, but may have a cuBLAS for each framework in it. */
void *lookup_linked(struct hook *hook, const void *caller)
{
    struct call_site *site = call_sites;
    for (; site < call_sites + CALL_SITES && site->caller; site++)
        if (site->caller == caller && site->hook == hook)
            return site->target;

    int host_errno = errno;
    void *target = target_resolve(hook, caller);
    errno = host_errno;
    const void *unclaimed = NULL;
    if (hook_is_driver(hook)) {
        hook->linked_target = target;
    } else if (target && site < call_sites + CALL_SITES &&
               atomic_compare_exchange_strong(&site->caller, &unclaimed, caller)) {
        site->target = target;
        site->hook = hook;
    }
    return target;
}

/* A found wrapper has one target, so a second copy of a library goes unwrapped. */
static bool target_claim(struct hook *hook, void *target)
{
    void *unclaimed = NULL;
    if (hook_is_driver(hook))
        driver_targets_resolve();
    else if (atomic_compare_exchange_strong(&hook->found_target, &unclaimed, target))
        loader_find_at(target);
    return hook->found_target == target;
}

static bool dlsym_answer(struct hook *hook, void *handle, const void *caller, void **result)
{
    bool by_caller = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
    void *symbol = loader_dlsym()(by_caller ? RTLD_DEFAULT : handle, hook->name);
    if (loader_is_ours(symbol)) {
        /* A program that asks whether CUDA is there must not be told yes on the strength of our
         * export. This last lookup fails, and leaves dlerror something to say. */
        if (by_caller && symbol_in(loader_find_at(caller), hook))
            return false;
        *result = NULL;
        return !loader_dlsym()(RTLD_NEXT, hook->name);
    }
    *result = hook->found_wrapper;
    return !by_caller && symbol && !session_inside && target_claim(hook, symbol);
}

BEFORE_SANITIZER bool lookup_dlsym(void *handle, const char *name, const void *caller,
                                   void **result)
{
    int host_errno = errno;
    struct hook *hook = hook_named(name);
    bool answered = hook && dlsym_answer(hook, handle, caller, result);
    if (!answered)
        *result = (void *)loader_dlsym();
    errno = host_errno;
    return answered;
}
