#ifndef KSHIM_TRACES_ID_H
#define KSHIM_TRACES_ID_H

#include <stdint.h>

/* Strings, modules, stacks and ranges are each numbered 1, 2, 3... in the order they are written,
 * and are written before their first use. 0 means none. */
typedef uint32_t trace_id;

#endif
