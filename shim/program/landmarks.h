/* The handles that the program has used before, and the launches that open its steps. Launches
 * that are only counted look here, so finding and matching need no lock. */
#ifndef KSHIM_SHIM_PROGRAM_LANDMARKS_H
#define KSHIM_SHIM_PROGRAM_LANDMARKS_H

#include "shim/program/loops.h"
#include "shim/program/names.h"

#include <stdatomic.h>

#define LANDMARK_OPENERS 4
#define OPENER_SIZE_CLASSES 16
#define OPENER_TRUSTED 2

/* A launch as far as it can be seen at no cost. A library's product has its function's name for a
 * handle, and its two operands for parameters. */
struct glance {
    const void *handle;
    void *const *params, *const *extra;
    bool after_wait;
};

/* What a launch must have, besides its handle, to begin a step. */
struct opener_test {
    const void *handle; /* null for a graph, whose test reads no parameter */
    uint64_t word;      /* that a parameter must hold, if not 0 */
    uint32_t parameter, offset_in_parameter, offset;
    uint32_t needs_wait;
};

/* Never freed. All before `trust` is fixed. */
struct opener {
    uint64_t key;
    struct opener_test test;
    struct cue cue;
    struct sighting sighting;

    /* In how many steps in a row its test held only where they began. Below 0 if it just did not.
     */
    atomic_int trust;
    atomic_uchar samples[OPENER_SIZE_CLASSES]; /* of the steps that it opened, by their blocks */
    _Atomic uint64_t launches, first_product;  /* of the last; the address of that one's weight */
    bool has_head;
    uint64_t last_turn;
};

struct landmark {
    const void *_Atomic handle;
    atomic_bool is_known;
    struct opener *_Atomic openers[LANDMARK_OPENERS];
    _Atomic uint32_t stream; /* a stream's own number, or that of a graph's last */
    _Atomic uint32_t kernels, copies, memsets, tokens; /* of a graph */
};

/* Null if the handle has none. */
struct landmark *landmarks_find(const void *handle);

bool opener_test_holds(const struct opener_test *test, const struct glance *glance);

/* What a launch with the test's handle has in the place of its word, or 0. */
uint64_t opener_test_read(const struct opener_test *test, const struct glance *glance);

/* The one whose test holds, or null. `landmark` may be null. */
struct opener *landmark_match(const struct landmark *landmark, const struct glance *glance);

/* The rest need the gate. */

struct landmark *landmarks_get(const void *handle);
void landmarks_forget(const void *handle);
void landmarks_forget_all(void);

void landmark_attach(struct landmark *landmark, struct opener *opener);
void landmark_detach(struct landmark *landmark, const struct opener *opener);

static inline bool opener_is_trusted(const struct opener *opener)
{
    return opener && opener->trust >= OPENER_TRUSTED;
}

#endif
