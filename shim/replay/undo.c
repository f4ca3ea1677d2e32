#include "shim/replay/undo.h"

#include "shim/program/allocations.h"
#include "shim/replay/pause.h"

const char UNDO_UNSAVED[] = "memory changed that kshim had not saved, or may not restore";

/* Each of these works on the pages up to the end of class `last`. */

static CUresult pages_run(const struct undo *undo, enum own_kernel kernel, enum page_class last,
                          struct pages_args args)
{
    args.pages = undo->device->scratch[SCRATCH_PAGES].address;
    return device_launch(undo->device, kernel, undo->ledger.end[last], &args);
}

static CUresult pages_sum(const struct undo *undo, enum page_class last)
{
    return pages_run(undo, OWN_PAGES_SUM, last, (struct pages_args){0});
}

static CUresult pages_save(const struct undo *undo, enum page_class last, enum page_image image,
                           bool changed_only)
{
    return pages_run(
        undo, OWN_PAGES_COPY, last,
        (struct pages_args){.saved = image, .save = true, .changed_only = changed_only});
}

static CUresult pages_load_changed(const struct undo *undo, enum page_image image)
{
    return pages_run(undo, OWN_PAGES_COPY, PAGES_SAVED,
                     (struct pages_args){.saved = image, .changed_only = true});
}

/* Takes new checksums, and brings those from page `first` on to the host. */
static CUresult pages_inspect(const struct undo *undo, size_t first, enum page_class last)
{
    const struct ledger *ledger = &undo->ledger;
    CUresult result = pages_sum(undo, last);
    return result ? result
                  : device_copy(undo->device, (uintptr_t)&ledger->pages[first],
                                undo->device->scratch[SCRATCH_PAGES].address +
                                    first * sizeof *ledger->pages,
                                (ledger->end[last] - first) * sizeof *ledger->pages);
}

static bool page_differs(const struct page *page, enum page_image image)
{
    return page->sum[PAGE_LIVE] != page->sum[image];
}

/* Whether any unsaved page has changed; those that have are asked for next time. */
static bool strays_note(const struct ledger *ledger, enum page_class last)
{
    bool strayed = false;
    for (size_t i = ledger->end[PAGES_SAVED]; i < ledger->end[last]; i++) {
        if (!page_differs(&ledger->pages[i], PAGE_BEFORE))
            continue;
        strayed = true;
        struct allocation *allocation = allocations_find(ledger->pages[i].address[PAGE_LIVE]);
        if (allocation) {
            allocation->wanted = true;
            allocation->save_whole |= i >= ledger->end[PAGES_WATCHED];
        }
    }
    return strayed;
}

const char *undo_open(struct undo *undo, struct device *device, uint64_t window,
                      uint64_t deadline_ns)
{
    undo->device = device;
    const char *reason = ledger_build(&undo->ledger, device, window, deadline_ns);
    if (reason)
        return reason;
    CUresult result =
        device_copy(device, device->scratch[SCRATCH_PAGES].address, (uintptr_t)undo->ledger.pages,
                    undo->ledger.end[PAGES_WEIGHTS] * sizeof *undo->ledger.pages);
    if (!result)
        result = pages_sum(undo, PAGES_WEIGHTS);
    if (!result)
        result = pages_save(undo, PAGES_WEIGHTS, PAGE_BEFORE, false);
    CUresult finished = cu.StreamSynchronize(device->stream);
    if (result || finished)
        undo_close(undo);
    return pause_error(result ? result : finished);
}

void undo_close(struct undo *undo)
{
    ledger_free(&undo->ledger);
}

const char *undo_keep_result(struct undo *undo)
{
    CUresult result = pages_inspect(undo, undo->ledger.end[PAGES_SAVED], PAGES_WEIGHTS);
    if (!result && strays_note(&undo->ledger, PAGES_WEIGHTS))
        return UNDO_UNSAVED;
    if (!result)
        result = pages_save(undo, PAGES_WEIGHTS, PAGE_RESULT, false);
    return pause_error(result ? result : cu.StreamSynchronize(undo->device->stream));
}

CUresult undo_mark(struct undo *undo, bool *strayed)
{
    CUresult result = pages_inspect(undo, undo->ledger.end[PAGES_SAVED], PAGES_WATCHED);
    *strayed = !result && strays_note(&undo->ledger, PAGES_WATCHED);
    return result;
}

CUresult undo_rewind(const struct undo *undo)
{
    return pages_load_changed(undo, PAGE_BEFORE);
}

CUresult undo_advance(const struct undo *undo)
{
    return pages_save(undo, PAGES_WATCHED, PAGE_BEFORE, true);
}

/* Others may write to shared memory at any time, so only what is private is compared. */
static bool result_stands(const struct ledger *ledger, enum page_class last)
{
    for (size_t i = 0; i < ledger->end[last]; i++) {
        if (!page_differs(&ledger->pages[i], PAGE_RESULT))
            continue;
        const struct allocation *allocation = allocations_find(ledger->pages[i].address[PAGE_LIVE]);
        if (!allocation || allocation_is_private(allocation))
            return false;
    }
    return true;
}

const char *undo_restore(struct undo *undo, bool *reproduced)
{
    CUresult result = pages_inspect(undo, 0, PAGES_SAVED);
    *reproduced = !result && result_stands(&undo->ledger, PAGES_SAVED);
    if (!result)
        result = pages_load_changed(undo, PAGE_RESULT);
    if (!result)
        result = pages_inspect(undo, 0, PAGES_WEIGHTS);
    if (result)
        return driver_error(result);
    return result_stands(&undo->ledger, PAGES_WEIGHTS) ? NULL : "its checksum differs";
}
