/* Decodes the columns of a block, many rows at a time. */
#ifndef KSHIM_TRACES_COLUMNS_H
#define KSHIM_TRACES_COLUMNS_H

#include "traces/bytes.h"
#include "traces/format.h"

struct coded_column {
    const struct field *field;
    struct cursor codes;
    uint64_t limit;   /* the largest valid value */
    uint64_t *values; /* room for the rows that are asked for */
    uint64_t latest;  /* the last value; for a sparse field, the last that was not zero */

    /* Set by columns_link. */
    const struct coded_column *base; /* whose latest value its codes are differences from */
    bool woven;                      /* its base is another column, or it is another's base */
};

struct column_fault {
    const struct field *field; /* null if there is none */
    bool ran_out;              /* or else a value is over its limit */
};

void columns_link(struct coded_column *columns, size_t count);

/* Returns how many of the rows are good. After a fault, the columns are of no more use. */
size_t columns_decode(struct coded_column *columns, size_t count, size_t rows,
                      struct column_fault *fault);

#endif
