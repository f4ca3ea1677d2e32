/* Divides all of the program's memory into pages, and decides which of them undo will save. */
#ifndef KSHIM_SHIM_REPLAY_LEDGER_H
#define KSHIM_SHIM_REPLAY_LEDGER_H

#include "kernels/pages.h"
#include "shim/driver/device.h"

enum page_class {
    PAGES_SAVED,
    PAGES_WATCHED, /* not ours to restore, or no room: a change here stops the replay */
    PAGES_WEIGHTS, /* most of the memory, so watched once a window and when pointed at */
    PAGE_CLASSES,
};

struct ledger_range {
    uint64_t start, end;
    size_t first_page, page_count;
    bool in_use; /* lately; if not, the program may have put something else in its place */
};

/* Where a ledger's pages and images go. */
struct ledger_scratch {
    enum scratch_use pages, images, host_images;
};

struct ledger {
    struct page *pages;           /* in order of class */
    struct ledger_range *weights; /* sorted */
    size_t weight_count;
    size_t end[PAGE_CLASSES]; /* where each class ends */
    uint64_t watched_bytes;   /* of all classes */
    uint64_t watched_host_bytes;
    uint64_t device_image_bytes, host_image_bytes;
};

/* Saves the allocations whose `saved_in_window` is `window`, or fails. Then adds others while
 * there is room, and marks them so. Reserves the scratch memory that the pages refer to, unless
 * filling it would run past the deadline. */
const char *ledger_build(struct ledger *ledger, struct device *device,
                         struct ledger_scratch scratch, uint64_t window, uint64_t deadline_ns);

/* The first weight that holds `address` or lies above it; the end of the list if there is none. */
const struct ledger_range *ledger_weights_from(const struct ledger *ledger, uint64_t address);

void ledger_free(struct ledger *ledger);

#endif
