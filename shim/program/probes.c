#include "shim/program/probes.h"

#include "shim/program/allocations.h"
#include "shim/program/recorder.h"
#include "shim/program/steps.h"
#include "shim/program/streams.h"
#include "shim/program/table.h"
#include "traces/layers.h"

#include <sched.h>

#define MAX_PROBES (1u << 16)
#define LARGE_UPLOAD_BYTES 4096
#define RECENT_UPLOADS 64
#define READ_PATIENCE_NS 100000000

/* What was last seen at an address. */
struct probe {
    uint64_t key;
    struct tensor *whole, *begun;
    uint64_t serial; /* of its allocation */
    uint64_t sightings;
    uint64_t users; /* one bit for each kernel, shared among many */
};

/* A weight that kshim has changed, so that it no longer starts as the checkpoint's does. */
struct rewrite {
    struct probe probe; /* as it was before */
    uint64_t bytes;
    uint64_t head; /* a hash of how it starts now; 0 until that has been seen */
};

struct overwrite {
    uint64_t address, bytes;
    bool hit_weight;
};

static PROCESS_STATE struct {
    struct table known, rewrites;
    unsigned checkpoints;
    uint64_t changes;
    uint64_t recent_uploads[RECENT_UPLOADS];
    bool stalled;
} probes;

uint64_t probes_version(void)
{
    return probes.changes + weights_checkpoints();
}

static void probe_reset(struct probe *probe, uint64_t serial)
{
    if (probe->whole && probe->whole->address == probe->key)
        probe->whole->address = probe->whole->bytes = 0;
    *probe = (struct probe){.key = probe->key, .serial = serial};
}

static void probe_overwrite(void *entry, void *argument)
{
    struct probe *probe = entry;
    struct overwrite *overwrite = argument;
    if (probe->key - overwrite->address >= overwrite->bytes)
        return;
    overwrite->hit_weight |= probe->whole || probe->begun;
    probe_reset(probe, probe->serial);
}

/* A server uploads its input to the same place for each token, which changes no name. */
void probes_overwritten(uint64_t address, uint64_t bytes, bool from_host)
{
    struct overwrite overwrite = {address, bytes, false};
    struct probe *first = table_find(&probes.known, address);
    if (from_host && bytes >= LARGE_UPLOAD_BYTES) {
        uint64_t key = key_join(address, bytes);
        probes.changes += probes.recent_uploads[key % RECENT_UPLOADS] != key;
        probes.recent_uploads[key % RECENT_UPLOADS] = key;
        table_each(&probes.known, probe_overwrite, &overwrite);
    } else if (first) {
        probe_overwrite(first, &overwrite);
    }
    table_remove(&probes.rewrites, address);
    probes.changes += overwrite.hit_weight;
}

/* Kernels write memory unseen, as when a weight is cast on the GPU. So an address is read again
 * when another kernel uses it, and at ever longer intervals. */
static bool probe_is_due(struct probe *probe, const struct allocation *allocation, uint64_t user)
{
    if (probe->serial != allocation->serial)
        probe_reset(probe, allocation->serial);
    uint64_t bit = 1ULL << user % 64;
    bool due = !(probe->users & bit) || !(probe->sightings & (probe->sightings + 1));
    probe->sightings++;
    probe->users |= bit;
    return due;
}

static uint8_t *slot_at(const struct device *device, size_t slot)
{
    return (uint8_t *)device->mailbox + slot * WEIGHT_SAMPLE_BYTES;
}

static bool read_queue(const struct device *device, size_t slot, uint64_t address)
{
    return !probes.stalled && !cu.MemcpyAsync((uintptr_t)slot_at(device, slot), address,
                                              WEIGHT_SAMPLE_BYTES, device->stream);
}

/* Weights do not change, so the reads wait for none of the program's work. They may still queue
 * behind it in the hardware, and that work may be waiting for the launch in hand. */
static bool reads_finish(const struct device *device)
{
    uint64_t deadline = clock_ns() + READ_PATIENCE_NS;
    CUresult result;
    while ((result = cu.StreamQuery(device->stream)) == CUDA_ERROR_NOT_READY &&
           clock_ns() < deadline)
        sched_yield();
    probes.stalled = result == CUDA_ERROR_NOT_READY;
    return !result;
}

/* The next of these overwrites the sample. Null if it cannot be read. */
static const uint8_t *sample_read(const struct device *device, uint64_t address)
{
    return read_queue(device, PROBE_POINTERS, address) && reads_finish(device)
               ? slot_at(device, PROBE_POINTERS)
               : NULL;
}

/* Of the forms that start as the memory does, the only one that also ends so. */
static const struct form *form_confirm(const struct device *device, const struct form *forms,
                                       uint64_t address)
{
    const struct form *confirmed = NULL;
    const uint8_t *tail = NULL;
    uint64_t tail_offset = 0;
    for (const struct form *form = forms; form; form = form->next) {
        if (allocations_reach(address) < form->bytes)
            continue;
        if (!tail || tail_offset != form->tail_offset)
            tail = sample_read(device, address + (tail_offset = form->tail_offset));
        if (!tail || (confirmed && form_has_tail(form, tail)))
            return NULL;
        if (form_has_tail(form, tail))
            confirmed = form;
    }
    return confirmed;
}

static const struct form *follower_find(const struct device *device, const struct tensor *tensor)
{
    uint64_t end = tensor->address + tensor->bytes;
    if (allocations_reach(tensor->address) < tensor->bytes + WEIGHT_SAMPLE_BYTES)
        return NULL;
    const uint8_t *head = sample_read(device, end);
    const struct form *form = head ? form_confirm(device, weights_match(head), end) : NULL;
    bool follows = form && form->tensor != tensor && form->tensor->is_matrix &&
                   layers_share_block(tensor->layer, form->tensor->layer);
    return follows ? form : NULL;
}

static void tensor_record(struct tensor *tensor)
{
    RECORD(TRACE_WEIGHT, weight, .layer = tensor_layer(tensor), .pointed_at = tensor->pointed_at,
           .follower = tensor->follower ? tensor_layer(tensor->follower) : 0);
}

/* Matrices that were fused after loading lie one after another, and launches point only at the
 * first. So the run that follows a matrix is listed too, up to a part that is already known. */
static void tensor_place(const struct device *device, const struct form *form, uint64_t address)
{
    struct tensor *tensor = form->tensor;
    if (tensor->address == address)
        tensor->allocation_serial = allocations_find(address)->serial;
    if (tensor->address == address && tensor->is_matrix && !tensor->pointed_at) {
        tensor->pointed_at = true;
        tensor_record(tensor);
    }
    for (bool first = true; form && form->tensor->address != address; first = false) {
        tensor = form->tensor;
        tensor->address = address;
        tensor->bytes = form->bytes;
        tensor->allocation_serial = allocations_find(address)->serial;
        tensor->pointed_at = first;
        if (!tensor->is_matrix)
            return;
        address += form->bytes;
        form = follower_find(device, tensor);
        tensor->follower = form ? form->tensor : NULL;
        tensor_record(tensor);
    }
}

/* A table that is looked up whole, as one of positions may be, leaves a copy in an activation. */
static bool is_lookup(const struct form *form, uint64_t address)
{
    const struct tensor *tensor = form->tensor;
    return address != tensor->address && form->bytes == tensor->bytes && steps_just_used(tensor);
}

void probes_expect_rewrite(uint64_t address)
{
    const struct probe *probe = table_find(&probes.known, address);
    struct rewrite *rewrite = probe ? table_get(&probes.rewrites, address, sizeof *rewrite) : NULL;
    if (rewrite && (rewrite->probe.serial != probe->serial ||
                    rewrite->probe.whole != probe->whole || rewrite->probe.begun != probe->begun))
        *rewrite = (struct rewrite){*probe, probe->whole ? probe->whole->bytes : 0, 0};
}

/* The first new contents are taken for kshim's, and any others for the program's. While the start
 * is still a checkpoint's, the change is under way. */
static bool rewrite_recall(struct probe *probe, const uint8_t *head, const struct form *forms)
{
    struct rewrite *rewrite = table_find(&probes.rewrites, probe->key);
    if (!rewrite || rewrite->probe.serial != probe->serial)
        return false;
    uint64_t hash = XXH3_64bits(head, WEIGHT_SAMPLE_BYTES) | 1;
    if (!rewrite->head && !forms)
        rewrite->head = hash;
    if (rewrite->head && rewrite->head != hash)
        return false;
    probe->begun = rewrite->probe.begun;
    if ((probe->whole = rewrite->probe.whole)) {
        probe->whole->address = probe->key;
        probe->whole->bytes = rewrite->bytes;
    }
    return true;
}

/* A read that comes too late changes nothing that is known, and is tried again. */
static void probes_refresh(const struct device *device, struct probe **due, size_t count)
{
    bool read = count;
    for (size_t i = 0; read && i < count; i++)
        read = read_queue(device, i, due[i]->key);
    read = read && reads_finish(device);
    for (size_t i = 0; i < count; i++) {
        struct probe *probe = due[i];
        const struct form *forms = read ? weights_match(slot_at(device, i)) : NULL;
        const struct form *form = form_confirm(device, forms, probe->key);
        if (probes.stalled) {
            probe->users = 0;
            continue;
        }
        if (read && !form && rewrite_recall(probe, slot_at(device, i), forms))
            continue;
        if (probe->whole && (!form || form->tensor != probe->whole))
            probe_reset(probe, probe->serial);
        probe->whole = form && !is_lookup(form, probe->key) ? form->tensor : NULL;
        probe->begun = forms && !forms->next && !form ? forms->tensor : NULL;
        if (probe->whole)
            tensor_place(device, form, probe->key);
        if (!read || probes.stalled)
            probe->users = 0;
    }
}

static bool reads_possible(const struct device *device)
{
    if (!device || !device->stream || streams_any_capturing())
        return false;
    probes.stalled = probes.stalled && cu.StreamQuery(device->stream) == CUDA_ERROR_NOT_READY;
    return !probes.stalled;
}

const uint8_t *probes_read(const struct device *device, const uint64_t *addresses, size_t count,
                           size_t bytes)
{
    if (!reads_possible(device))
        return NULL;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < count; i++)
        result = cu.MemcpyAsync((uintptr_t)device->mailbox + i * bytes, addresses[i], bytes,
                                device->stream);
    return reads_finish(device) && !result ? device->mailbox : NULL;
}

struct finds probes_find(const struct device *device, const uint64_t *words, size_t word_count,
                         uint64_t user)
{
    if (probes.checkpoints != weights_checkpoints() || table_count(&probes.known) > MAX_PROBES)
        table_clear(&probes.known);
    probes.checkpoints = weights_checkpoints();

    bool may_read = reads_possible(device);
    struct probe *seen[PROBE_POINTERS], *due[PROBE_POINTERS];
    struct finds finds = {0};
    size_t seen_count = 0;
    for (size_t i = 0; i < word_count && seen_count < PROBE_POINTERS; i++) {
        const struct allocation *allocation = allocations_find(words[i]);
        if (!allocation || allocation->kind == MEMORY_HOST || allocation->kind == MEMORY_OPAQUE ||
            allocation->address + allocation->bytes - words[i] < WEIGHT_SAMPLE_BYTES)
            continue;
        struct probe *probe = may_read ? table_get(&probes.known, words[i], sizeof *probe)
                                       : table_find(&probes.known, words[i]);
        if (probe && may_read && probe_is_due(probe, allocation, user))
            due[finds.reads++] = probe;
        if (probe && probe->serial == allocation->serial)
            seen[seen_count++] = probe;
    }
    probes_refresh(device, due, finds.reads);
    probes.changes += probes.stalled;
    for (size_t i = 0, found = 0; i < seen_count && found < PROBE_FINDS; i++) {
        if (seen[i]->whole)
            finds.whole[found++] = seen[i]->whole;
        if (!finds.begun)
            finds.begun = seen[i]->begun;
    }
    return finds;
}
