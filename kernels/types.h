/* Element types, shared by host and device code. */
#ifndef KSHIM_KERNELS_TYPES_H
#define KSHIM_KERNELS_TYPES_H

#include <stdint.h>

enum element_type {
    ELEMENT_F32,
    ELEMENT_F16,
    ELEMENT_BF16,
};

/* A batch of matrices in device memory. Strides count elements. */
struct matrix {
    uint64_t address; /* of the first element or, if `indirect`, of one pointer per batch */
    int64_t row_stride, column_stride, batch_stride;
    uint32_t type; /* enum element_type */
    uint32_t indirect;
};

#endif
