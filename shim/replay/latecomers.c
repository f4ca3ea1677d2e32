#include "shim/replay/latecomers.h"

#include "shim/program/allocations.h"
#include "shim/replay/pause.h"
#include "shim/replay/undo.h"

#include <stdlib.h>
#include <string.h>

#define MAX_BYTES ((uint64_t)64 << 20)

static const char UNSEEN[] = "it used memory that kshim had not seen before";

struct latecomer {
    struct latecomer *next;
    uint64_t address, bytes;
    char copies[]; /* as it was found, and then room to read it again */
};

static const char *latecomer_add(struct latecomers *latecomers, const struct device *device,
                                 const struct allocation *allocation)
{
    latecomers->bytes += allocation->bytes;
    if (allocation->kind != MEMORY_GLOBAL || !allocation_is_private(allocation) ||
        latecomers->bytes > MAX_BYTES)
        return UNSEEN;
    struct latecomer *added = malloc(sizeof *added + 2 * allocation->bytes);
    if (!added)
        return PAUSE_TOO_LARGE;
    *added = (struct latecomer){latecomers->first, allocation->address, allocation->bytes};
    latecomers->first = added;
    return pause_error(device_copy(device, (uintptr_t)added->copies, added->address, added->bytes));
}

const char *latecomers_take(struct latecomers *latecomers, const struct device *device)
{
    if (latecomers->last_serial == allocations_newest())
        return NULL;
    size_t count;
    const struct allocation *list = allocations_list(&count);
    const char *reason = NULL;
    for (size_t i = 0; !reason && i < count; i++)
        if (list[i].serial > latecomers->last_serial)
            reason = latecomer_add(latecomers, device, &list[i]);
    latecomers->last_serial = allocations_newest();
    return reason;
}

const char *latecomers_verify(const struct latecomers *latecomers, const struct device *device)
{
    for (struct latecomer *each = latecomers->first; each; each = each->next) {
        char *now = each->copies + each->bytes;
        CUresult result = device_copy(device, (uintptr_t)now, each->address, each->bytes);
        if (result || memcmp(now, each->copies, each->bytes) != 0)
            return result ? driver_error(result) : UNDO_UNSAVED;
    }
    return latecomers->last_serial == allocations_newest() ? NULL : UNSEEN;
}

void latecomers_restore(const struct latecomers *latecomers, const struct device *device)
{
    for (const struct latecomer *each = latecomers->first; each; each = each->next)
        device_copy(device, each->address, (uintptr_t)each->copies, each->bytes);
}

void latecomers_free(struct latecomers *latecomers)
{
    for (struct latecomer *each; (each = latecomers->first); free(each))
        latecomers->first = each->next;
}
