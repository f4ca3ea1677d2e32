/* Finds the weights behind device pointers, by reading two samples of what they point at. */
#ifndef KSHIM_SHIM_PROGRAM_PROBES_H
#define KSHIM_SHIM_PROGRAM_PROBES_H

#include "shim/driver/device.h"
#include "shim/program/weights.h"

#define PROBE_POINTERS 64
#define PROBE_FINDS 4

struct finds {
    struct tensor *whole[PROBE_FINDS]; /* in the order of their pointers; null after the last */
    struct tensor *begun; /* the memory starts as this does and goes on otherwise, as a shard may */
    size_t reads;
};

/* `user` stands for the kernel. With no device, or during a capture, this gives only what is
 * already known. */
struct finds probes_find(const struct device *device, const uint64_t *words, size_t word_count,
                         uint64_t user);

/* Reads `bytes` at each address, waiting for none of the program's work, into memory that lasts
 * while the gate is held. Null if that cannot be done now. It must all fit the device's mailbox. */
const uint8_t *probes_read(const struct device *device, const uint64_t *addresses, size_t count,
                           size_t bytes);

/* The program has put new contents at `address`. */
void probes_overwritten(uint64_t address, uint64_t bytes, bool from_host);

/* kshim is about to change the weight at `address`, which keeps its name. */
void probes_expect_rewrite(uint64_t address);

/* Changes whenever an earlier answer may no longer hold. */
uint64_t probes_version(void);

#endif
