/* Writes fp32 tensors as safetensors or GGUF. */
#ifndef KSHIM_TESTS_HOST_CHECKPOINT_WRITER_H
#define KSHIM_TESTS_HOST_CHECKPOINT_WRITER_H

#include <stdbool.h>
#include <stddef.h>

struct stored {
    char name[64];
    size_t rows, columns;
    const float *values;
};

static inline size_t stored_bytes(const struct stored *tensor)
{
    return tensor->rows * tensor->columns * sizeof *tensor->values;
}

/* The path's ending picks the format. Sizes must be multiples of 64 bytes. */
bool checkpoint_write(const char *path, const struct stored *tensors, size_t count);

#endif
