/* Divides all of the program's memory into pages, and decides which of them undo will save. */
#ifndef KSHIM_SHIM_REPLAY_LEDGER_H
#define KSHIM_SHIM_REPLAY_LEDGER_H

#include "kernels/pages.h"
#include "shim/driver/device.h"

enum page_class {
    PAGES_SAVED,
    PAGES_WATCHED, /* not ours to restore, or no room: a change here stops the replay */
    PAGES_WEIGHTS, /* watched too, but only once a window, as they are most of the memory */
    PAGE_CLASSES,
};

struct ledger {
    struct page *pages;       /* in order of class */
    size_t end[PAGE_CLASSES]; /* where each class ends */
    uint64_t watched_bytes;   /* of all classes */
    uint64_t device_image_bytes, host_image_bytes;
};

/* Saves the allocations whose `saved_in_window` is `window`, or fails. Then adds others while
 * there is room, and marks them so. Reserves the scratch memory that the pages refer to, unless
 * filling it would run past the deadline. */
const char *ledger_build(struct ledger *ledger, struct device *device, uint64_t window,
                         uint64_t deadline_ns);
void ledger_free(struct ledger *ledger);

#endif
