/* Finds the weights that a launch uses, by reading the first bytes behind its pointers. */
#ifndef KSHIM_SHIM_PROGRAM_NAMES_H
#define KSHIM_SHIM_PROGRAM_NAMES_H

#include "shim/driver/device.h"
#include "shim/program/launch.h"
#include "shim/program/product.h"
#include "shim/program/weights.h"

#define SIGHTING_TENSORS 4

struct sighting {
    struct tensor *tensors[SIGHTING_TENSORS]; /* null after the last */
    bool is_product;
    bool is_doubtful; /* found in large structs, whose unused parts hold pointers from the past */
    uint64_t tokens;  /* of a product: how many vectors the weight was applied to */
};

/* `device` may be null. During a capture these give only what is already known. */
struct sighting names_of_launch(struct device *device, const struct launch *launch);
struct sighting names_of_product(struct device *device, const struct operands *operands);

/* The program has put new contents at `address`. */
void names_overwritten(uint64_t address, uint64_t bytes, bool from_host);

/* Changes whenever an earlier answer may no longer hold. */
uint64_t names_version(void);

#endif
