#include "shim/replay/undo.h"

#include "shim/program/allocations.h"
#include "shim/program/recorder.h"
#include "shim/replay/pause.h"

const char UNDO_UNSAVED[] = "memory changed that kshim had not saved, or may not restore";

struct span {
    size_t first, end;
};

static PROCESS_STATE uint64_t last_serial;
static PROCESS_STATE bool is_broken;

uint64_t undo_serial(void)
{
    return ++last_serial;
}

/* The pages from the start of class `first` to the end of class `last`. */
static struct span span_of(const struct undo *undo, enum page_class first, enum page_class last)
{
    return (struct span){first ? undo->ledger.end[first - 1] : 0, undo->ledger.end[last]};
}

static uint64_t span_address(const struct undo *undo, struct span span)
{
    return undo->device->scratch[undo->scratch.pages].address + span.first * sizeof(struct page);
}

static CUresult pages_run(const struct undo *undo, enum own_kernel kernel, struct span span,
                          struct pages_args args)
{
    args.pages = span_address(undo, span);
    return device_launch(undo->device, kernel, span.end - span.first, &args);
}

static CUresult pages_sum(const struct undo *undo, struct span span)
{
    return pages_run(undo, OWN_PAGES_SUM, span, (struct pages_args){0});
}

static CUresult pages_save(const struct undo *undo, enum page_class last, enum page_image image,
                           bool changed_only)
{
    return pages_run(
        undo, OWN_PAGES_COPY, span_of(undo, PAGES_SAVED, last),
        (struct pages_args){.saved = image, .save = true, .changed_only = changed_only});
}

static CUresult pages_load_changed(const struct undo *undo, enum page_image image)
{
    return pages_run(undo, OWN_PAGES_COPY, span_of(undo, PAGES_SAVED, PAGES_SAVED),
                     (struct pages_args){.saved = image, .changed_only = true});
}

/* Takes new checksums, and brings them to the host. */
static CUresult pages_inspect(const struct undo *undo, struct span span)
{
    CUresult result = pages_sum(undo, span);
    return result ? result
                  : device_copy(undo->device, (uintptr_t)&undo->ledger.pages[span.first],
                                span_address(undo, span),
                                (span.end - span.first) * sizeof(struct page));
}

static bool page_differs(const struct page *page, enum page_image image)
{
    return page->sum[PAGE_LIVE] != page->sum[image];
}

/* Sets `strayed` if any of these unsaved pages has changed; those are asked for next time. */
static CUresult strays_find(const struct undo *undo, struct span span, bool *strayed)
{
    const struct ledger *ledger = &undo->ledger;
    CUresult result = pages_inspect(undo, span);
    for (size_t i = span.first; !result && i < span.end; i++) {
        if (!page_differs(&ledger->pages[i], PAGE_BEFORE))
            continue;
        *strayed = true;
        struct allocation *allocation = allocations_find(ledger->pages[i].address[PAGE_LIVE]);
        if (allocation) {
            allocation->wanted = true;
            allocation->save_whole |= i >= ledger->end[PAGES_WATCHED];
        }
    }
    return result;
}

const char *undo_open(struct undo *undo, struct device *device, uint64_t window,
                      uint64_t deadline_ns)
{
    if (is_broken)
        return "an earlier replay could not be undone";
    undo->device = device;
    const char *reason = ledger_build(&undo->ledger, device, undo->scratch, window, deadline_ns);
    if (reason)
        return reason;
    CUresult result = device_copy(device, device->scratch[undo->scratch.pages].address,
                                  (uintptr_t)undo->ledger.pages,
                                  undo->ledger.end[PAGES_WEIGHTS] * sizeof *undo->ledger.pages);
    if (!result)
        result = pages_sum(undo, span_of(undo, PAGES_SAVED, PAGES_WEIGHTS));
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
    bool strayed = false;
    CUresult result = undo_note(undo);
    if (!result)
        result = strays_find(undo, span_of(undo, PAGES_WATCHED, PAGES_WEIGHTS), &strayed);
    if (strayed)
        return UNDO_UNSAVED;
    if (!result)
        result = pages_save(undo, PAGES_WEIGHTS, PAGE_RESULT, false);
    return pause_error(result ? result : cu.StreamSynchronize(undo->device->stream));
}

/* Looks at the weights that may have been written from `address` on: those within `sure_bytes`, and
 * further on in the same memory, those that may be weights no longer. */
static CUresult weights_inspect(const struct undo *undo, uint64_t address, uint64_t sure_bytes,
                                bool *strayed)
{
    const struct ledger *ledger = &undo->ledger;
    uint64_t end = address + allocations_reach(address);
    CUresult result = CUDA_SUCCESS;
    for (const struct ledger_range *weight = ledger_weights_from(ledger, address);
         !result && weight < ledger->weights + ledger->weight_count && weight->start < end;
         weight++)
        if (weight->page_count && (!weight->in_use || weight->start < address + sure_bytes))
            result = strays_find(
                undo, (struct span){weight->first_page, weight->first_page + weight->page_count},
                strayed);
    return result;
}

CUresult undo_mark(const struct undo *undo, const struct launch *launch, bool *strayed)
{
    *strayed = false;
    CUresult result = undo_note(undo);
    return result ? result : undo_find_strays(undo, launch, strayed);
}

CUresult undo_find_strays(const struct undo *undo, const struct launch *launch, bool *strayed)
{
    *strayed = false;
    CUresult result = strays_find(undo, span_of(undo, PAGES_WATCHED, PAGES_WATCHED), strayed);
    if (!result && launch->address)
        result = weights_inspect(undo, launch->address, launch->bytes, strayed);
    for (size_t i = 0; !result && i < launch->word_count; i++)
        result = weights_inspect(undo, launch->words[i], 1, strayed);
    return result;
}

CUresult undo_rewind(const struct undo *undo)
{
    return pages_load_changed(undo, PAGE_BEFORE);
}

CUresult undo_advance(const struct undo *undo)
{
    return pages_save(undo, PAGES_SAVED, PAGE_BEFORE, true);
}

CUresult undo_forward(const struct undo *undo)
{
    return pages_load_changed(undo, PAGE_RESULT);
}

CUresult undo_note(const struct undo *undo)
{
    return pages_sum(undo, span_of(undo, PAGES_SAVED, PAGES_SAVED));
}

CUresult undo_note_more(const struct undo *undo)
{
    return pages_run(undo, OWN_PAGES_SUM, span_of(undo, PAGES_SAVED, PAGES_SAVED),
                     (struct pages_args){.saved = PAGE_BEFORE, .changed_only = true});
}

CUresult undo_repeat(const struct undo *undo, const struct launch *launch)
{
    CUresult result = undo_rewind(undo);
    if (!result)
        result = launch_submit(launch, undo->device->stream);
    return result ? result : undo_note(undo);
}

CUresult undo_find_changes(const struct undo *undo, struct changes_args *args)
{
    struct span span = span_of(undo, PAGES_SAVED, PAGES_SAVED);
    args->pages = span_address(undo, span);
    return device_launch(undo->device, OWN_CHANGES, span.end - span.first, args);
}

CUresult undo_read_changes(const struct undo *undo, struct changes_args *args)
{
    const struct device *device = undo->device;
    CUresult result = cu.MemsetD8Async(args->out, 0, sizeof(struct changes), device->stream);
    if (result || (result = undo_find_changes(undo, args)))
        return result;
    return device_copy(device, (uintptr_t)device->mailbox, args->out, sizeof(struct changes));
}

/* The saved pages are in order of address. */
bool undo_saves(const struct undo *undo, uint64_t start, uint64_t end)
{
    const struct page *pages = undo->ledger.pages;
    size_t low = 0, count = undo->ledger.end[PAGES_SAVED];
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (pages[middle].address[PAGE_LIVE] + pages[middle].bytes <= start)
            low = middle + 1;
        else
            high = middle;
    }
    for (; start < end && low < count && pages[low].address[PAGE_LIVE] <= start; low++)
        start = pages[low].address[PAGE_LIVE] + pages[low].bytes;
    return start >= end;
}

bool undo_insist(const struct undo *undo, uint64_t start, uint64_t end)
{
    if (undo_saves(undo, start, end))
        return true;
    for (struct allocation *allocation; start < end && (allocation = allocations_find(start));
         start = allocation->address + allocation->bytes)
        allocation->wanted = allocation->save_whole = true;
    return false;
}

/* Others may write to shared memory at any time, so only what is private is compared. */
static bool image_stands(const struct ledger *ledger, struct span span, enum page_image image)
{
    for (size_t i = span.first; i < span.end; i++) {
        if (!page_differs(&ledger->pages[i], image))
            continue;
        const struct allocation *allocation = allocations_find(ledger->pages[i].address[PAGE_LIVE]);
        if (!allocation || allocation_is_private(allocation))
            return false;
    }
    return true;
}

CUresult undo_find_damage(const struct undo *undo, bool *damaged)
{
    struct span unsaved = span_of(undo, PAGES_WATCHED, PAGES_WEIGHTS);
    CUresult result = pages_inspect(undo, unsaved);
    *damaged = !result && !image_stands(&undo->ledger, unsaved, PAGE_BEFORE);
    return result;
}

bool undo_restore(struct undo *undo, bool *reproduced)
{
    struct span saved = span_of(undo, PAGES_SAVED, PAGES_SAVED);
    struct span all = span_of(undo, PAGES_SAVED, PAGES_WEIGHTS);
    CUresult result = pages_inspect(undo, saved);
    *reproduced = !result && image_stands(&undo->ledger, saved, PAGE_RESULT);
    if (!result)
        result = undo_forward(undo);
    if (!result)
        result = pages_inspect(undo, all);
    if (!result && image_stands(&undo->ledger, all, PAGE_RESULT))
        return true;
    is_broken = true;
    recorder_note("WARNING: memory could not be verified after a replay (%s): the program's "
                  "results may be wrong from here on",
                  result ? driver_error(result) : "its checksum differs");
    return false;
}
