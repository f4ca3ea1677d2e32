#include "shim/driver/blas.h"

#include "shim/driver/loader.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

struct known {
    const struct known *next;
    const void *function;
    struct blas blas;
};

static void *getter_find(void *holder, void *fallback, const char *name)
{
    void *getter = holder ? loader_symbol(holder, name) : NULL;
    return getter || !fallback ? getter : loader_symbol(fallback, name);
}

const struct blas *blas_beside(const void *function, const char *library)
{
    static const struct known *_Atomic first;
    static const struct blas none;
    for (const struct known *each = first; each; each = each->next)
        if (each->function == function)
            return &each->blas;

    int host_errno = errno;
    struct known *known = malloc(sizeof *known);
    if (known) {
        void *holder = loader_find_at(function), *fallback = loader_find(library);
#define X(name) known->blas.name = getter_find(holder, fallback, "cublas" #name);
        BLAS_FUNCTIONS(X)
#undef X
        known->function = function;
        known->next = first;
        while (!atomic_compare_exchange_weak(&first, &known->next, known))
            continue;
    }
    errno = host_errno;
    return known ? &known->blas : &none;
}
