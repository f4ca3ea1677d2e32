/* Reads a few bytes of kernels' inputs, to tell whether they are all zeros. That takes time, so it
 * is put off until the program reads a timer, or waits for kernels that are still warming up. */
#ifndef KSHIM_SHIM_AUDIT_GLIMPSES_H
#define KSHIM_SHIM_AUDIT_GLIMPSES_H

#include "shim/driver/device.h"
#include "traces/records.h"

#define MAX_OPERANDS 12

struct operands {
    struct trace_operand items[MAX_OPERANDS];
    size_t count;
};

/* False if too many are wanted already. */
bool glimpses_want(const struct operands *operands);

/* A kernel is new, or has new memory. That holds until the next glimpses_take. */
void glimpses_see_warm_up(void);
bool glimpses_in_warm_up(void);

/* Reads and records all that are wanted. `device` may be null, and `act` is the last one. */
void glimpses_take(const struct device *device, uint64_t act);

#endif
