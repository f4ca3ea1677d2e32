#include "shim/timing/rivals.h"

#include "shim/driver/loader.h"

#include <cupti.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Not PROCESS_STATE: a forked child inherits its parent's profiler. */
static struct {
    atomic_bool is_injected, has_claimed;
    atomic_uint kinds; /* a bit for each that records kernels */
} rivals;

/* The driver loads whatever the variable names. Nsight can also get in without it. */
void rivals_look(void)
{
    const char *injection = getenv("CUDA_INJECTION64_PATH");
    if ((injection && *injection) || loader_find("libToolsInjection") ||
        loader_find("libcuda-injection"))
        rivals.is_injected = true;
}

bool rivals_are_profiling(void)
{
    return rivals.is_injected || rivals.kinds;
}

bool rivals_want_cupti(void)
{
    return rivals.is_injected || rivals.has_claimed;
}

void rivals_see_claim(void)
{
    rivals.has_claimed = true;
}

void rivals_see_kind(unsigned kind, bool is_on)
{
    if (kind != CUPTI_ACTIVITY_KIND_KERNEL && kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        return;
    if (is_on)
        rivals.kinds |= 1U << kind;
    else
        rivals.kinds &= ~(1U << kind);
}

void rivals_see_end(void)
{
    rivals.kinds = 0;
}
