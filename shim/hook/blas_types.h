/* cuBLAS's types and modes in kshim's terms. What the reference lacks sets `unsupported`. */
#ifndef KSHIM_SHIM_HOOK_BLAS_TYPES_H
#define KSHIM_SHIM_HOOK_BLAS_TYPES_H

#include "shim/driver/blas.h"
#include "shim/program/product.h"

/* Keeps the first reason. */
void product_refuse_if(struct product *product, bool condition, const char *reason);

enum element_type product_element_type(struct product *product, cudaDataType type);
void product_set_precision(struct product *product, cublasComputeType_t compute);

/* A column-major matrix or, if `transposed`, a row-major one. */
struct matrix product_matrix(struct product *product, const void *address, cudaDataType type,
                             int64_t leading, int64_t batch_stride, bool transposed);

#endif
