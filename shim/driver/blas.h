/* The getters of whichever cuBLAS a call is on its way to. A process may hold several, and a handle
 * means something only to the one that made it. */
#ifndef KSHIM_SHIM_DRIVER_BLAS_H
#define KSHIM_SHIM_DRIVER_BLAS_H

#include "shim/driver/base.h"

#include <cublasLt.h>

#define BLAS_FUNCTIONS(X)                                                                          \
    X(GetStream_v2)                                                                                \
    X(GetPointerMode_v2)                                                                           \
    X(GetMathMode)                                                                                 \
    X(LtMatmulDescGetAttribute)                                                                    \
    X(LtMatrixLayoutGetAttribute)

/* Any may be null. */
struct blas {
#define X(name) __typeof__(cublas##name) *name; // NOLINT(bugprone-macro-parentheses)
    BLAS_FUNCTIONS(X)
#undef X
};

/* `function` is in that cuBLAS, or in another preloaded library that stands before it. Call this
 * with no lock held. */
const struct blas *blas_beside(const void *function, const char *library);

#endif
