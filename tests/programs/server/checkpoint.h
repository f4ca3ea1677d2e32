/* A safetensors file of bf16 vectors and matrices. A fault in it ends the process. */
#ifndef SERVER_CHECKPOINT_H
#define SERVER_CHECKPOINT_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

struct checkpoint {
    const char *path;
    void *mapping;
    size_t mapping_size;
    json_t *header;
    const char *data;
    size_t data_size;
};

struct tensor {
    const void *data;
    size_t bytes;
    int rows, columns; /* a vector is one row */
};

void checkpoint_open(struct checkpoint *checkpoint, const char *path);
void checkpoint_close(struct checkpoint *checkpoint);
bool checkpoint_has(const struct checkpoint *checkpoint, const char *name);
struct tensor checkpoint_tensor(const struct checkpoint *checkpoint, const char *name);
_Noreturn void checkpoint_reject(const struct checkpoint *checkpoint, const char *what,
                                 const char *why);

#endif
