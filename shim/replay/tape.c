#include "shim/replay/tape.h"

#include "shim/program/allocations.h"
#include "shim/program/captures.h"
#include "shim/program/gate.h"
#include "shim/replay/pause.h"
#include "shim/replay/reach.h"

#include <stdlib.h>

#define MAX_ENTRIES 65536
#define MAX_PAYLOAD_BYTES ((uint64_t)1 << 30)

const char TAPE_SHARED[] = "another thread used the GPU in the middle of it";

struct tape_product {
    struct tape_product *next;
    struct captured_product copy;
};

/* The host refills its staging buffers as it pleases, and no replay touches them. */
const char *tape_open(struct tape *tape, struct device *device)
{
    uint64_t deadline;
    const char *reason = pause_begin(device, &deadline);
    if (reason)
        return reason;
    size_t count;
    uint64_t serial = undo_serial();
    struct allocation *list = allocations_list(&count);
    for (size_t i = 0; i < count; i++) {
        list[i].saved_in_window = serial;
        if (list[i].kind == MEMORY_HOST && list[i].is_staging)
            list[i].downloaded_in_window = serial;
    }
    *tape = (struct tape){
        .undo.scratch = {SCRATCH_TAPE_PAGES, SCRATCH_TAPE_IMAGES, SCRATCH_TAPE_HOST_IMAGES},
        .thread = gate_thread(),
        .latecomers.last_serial = allocations_newest()};
    if ((reason = undo_open(&tape->undo, device, serial, deadline)))
        *tape = (struct tape){0};
    return reason;
}

void tape_close(struct tape *tape)
{
    for (size_t i = 0; i < tape->count; i++) {
        launch_free(&tape->entries[i].launch);
        free(tape->entries[i].payload);
    }
    free(tape->entries);
    for (struct tape_product *product; (product = tape->products); free(product))
        tape->products = product->next;
    latecomers_free(&tape->latecomers);
    undo_close(&tape->undo);
    *tape = (struct tape){0};
}

const char *tape_refusal(const struct tape *tape, struct device *device,
                         const struct launch *launch, CUstream stream)
{
    if (tape_is_open(tape) && tape->thread != gate_thread())
        return TAPE_SHARED;
    if (!device || (tape_is_open(tape) && tape->undo.device != device))
        return "it runs in more than one context";
    if (launch->kind == TRACE_KERNEL && tape->stream && tape->stream != stream)
        return "it runs kernels on more than one stream, which may wait for each other";
    if (launch->kind == TRACE_DOWNLOAD)
        return NULL;
    /* An upload is repeated from a copy, so only where it goes matters. */
    struct launch fill = {.kind = TRACE_MEMSET,
                          .address = launch->address,
                          .bytes = launch->bytes,
                          .element_bytes = 1};
    return reach_refusal(device, launch->kind == TRACE_UPLOAD ? &fill : launch, stream);
}

const struct product *tape_keep_product(struct tape *tape, const struct product *product)
{
    struct tape_product *kept = malloc(sizeof *kept);
    if (!kept)
        return NULL;
    kept->next = tape->products;
    tape->products = kept;
    captures_copy_product(&kept->copy, product);
    return &kept->copy.product;
}

static bool entries_grow(struct tape *tape)
{
    size_t capacity = 2 * tape->capacity + 256;
    struct tape_entry *entries = reallocarray(tape->entries, capacity, sizeof *entries);
    if (entries) {
        tape->entries = entries;
        tape->capacity = capacity;
    }
    return entries;
}

static const char *payload_take(struct tape *tape, bool from_source)
{
    uint64_t deadline;
    const char *reason = tape->lacks_payload ? pause_begin(tape->undo.device, &deadline) : NULL;
    if (reason || !tape->lacks_payload)
        return reason;
    struct tape_entry *entry = &tape->entries[tape->count - 1];
    struct launch *launch = &entry->launch;
    tape->lacks_payload = false;
    tape->payload_bytes += launch->bytes;
    if (tape->payload_bytes > MAX_PAYLOAD_BYTES || !(entry->payload = malloc(launch->bytes + 1)))
        return "it uploads more than 1 GiB, or more than the host has room for";
    uint64_t from = from_source ? launch->source : launch->address;
    launch->source = (uintptr_t)entry->payload;
    return pause_error(device_copy(tape->undo.device, launch->source, from, launch->bytes));
}

const char *tape_add(struct tape *tape, const struct launch *launch, CUstream stream,
                     enum tape_role role, const struct product *product)
{
    const char *reason = latecomers_take(&tape->latecomers, tape->undo.device);
    if (reason)
        return reason;
    if (tape->count == MAX_ENTRIES)
        return "it has more than 65,536 launches";
    if (tape->count == tape->capacity && !entries_grow(tape))
        return PAUSE_TOO_LARGE;
    struct tape_entry *entry = &tape->entries[tape->count];
    *entry = (struct tape_entry){.role = role, .product = product};
    if (!launch_copy(&entry->launch, launch))
        return PAUSE_TOO_LARGE;
    tape->count++;
    tape->lacks_payload = launch->kind == TRACE_UPLOAD;
    tape->stream = launch->kind == TRACE_KERNEL ? stream : tape->stream;
    return NULL;
}

const char *tape_settle(struct tape *tape)
{
    return payload_take(tape, false);
}

const char *tape_settle_early(struct tape *tape)
{
    return payload_take(tape, true);
}

static const char *tape_turn_back(struct tape *tape, uint64_t *deadline_ns)
{
    const char *reason = pause_begin(tape->undo.device, deadline_ns);
    if (reason || (reason = latecomers_verify(&tape->latecomers, tape->undo.device)) ||
        (reason = tape_settle(tape)) || (reason = undo_keep_result(&tape->undo)))
        return reason;
    if ((reason = pause_error(undo_rewind(&tape->undo))))
        undo_restore(&tape->undo, &(bool){0});
    return reason;
}

const char *tape_rewind(struct tape *tape, uint64_t *deadline_ns)
{
    CUcontext popped;
    const char *reason = pause_error(cu.CtxPushCurrent(tape->undo.device->context));
    if (!reason && (reason = tape_turn_back(tape, deadline_ns)))
        cu.CtxPopCurrent(&popped);
    return reason;
}

CUresult tape_play(const struct tape *tape, size_t first, size_t end)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = first; !result && i < end; i++)
        if (tape->entries[i].role != TAPE_REPLACED)
            result = launch_submit(&tape->entries[i].launch, tape->undo.device->stream);
    return result;
}

/* A launch may rewrite unsaved memory with the bytes that it had, where an altered run wrote
 * others. So each launch's last run is an unaltered one. */
bool tape_restore(struct tape *tape, size_t next)
{
    CUcontext popped;
    tape_play(tape, next, tape->count);
    latecomers_restore(&tape->latecomers, tape->undo.device);
    bool restored = undo_restore(&tape->undo, &(bool){0});
    cu.CtxPopCurrent(&popped);
    return restored;
}
