#include "shim/program/names.h"

#include "shim/program/allocations.h"
#include "shim/program/steps.h"
#include "shim/program/streams.h"
#include "shim/program/table.h"

#include <sched.h>

#define MAX_PROBES (1u << 16)
#define MAX_POINTERS 64
#define LARGE_UPLOAD_BYTES 4096
#define DOUBTFUL_BYTES 256
#define BARREN_LIMIT 512 /* a kernel that has shown no weight in so many reads is left alone */
#define READ_PATIENCE_NS 100000000

/* What was last seen at an address. */
struct probe {
    uint64_t key;
    struct tensor *tensor;
    uint64_t contents;
    uint64_t sightings;
    uint64_t users; /* one bit for each kernel, shared among many */
};

static PROCESS_STATE struct {
    struct table probes;
    unsigned checkpoints;
    uint64_t uploads;
    bool stalled;
} names;

uint64_t names_version(void)
{
    return names.uploads + weights_checkpoints();
}

void names_overwritten(uint64_t address, uint64_t bytes, bool from_host)
{
    table_remove(&names.probes, address);
    struct allocation *allocation = allocations_find(address);
    if (allocation && from_host && bytes >= LARGE_UPLOAD_BYTES)
        names.uploads = allocation_touch(allocation);
}

/* Kernels write memory unseen, as when a weight is cast on the GPU. So an address is read again
 * when another kernel uses it, and at ever longer intervals. */
static bool probe_is_due(struct probe *probe, const struct allocation *allocation, uint64_t user)
{
    if (probe->contents != allocation->contents)
        *probe = (struct probe){.key = probe->key, .contents = allocation->contents};
    uint64_t bit = 1ULL << user % 64;
    bool due = !(probe->users & bit) || !(probe->sightings & (probe->sightings + 1));
    probe->sightings++;
    probe->users |= bit;
    return due;
}

/* Weights do not change, so the reads wait for none of the program's work. They may still queue
 * behind it in the hardware, and that work may be waiting for the launch in hand. */
static bool heads_read(const struct device *device, struct probe **probes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (cu.MemcpyAsync((uintptr_t)device->mailbox + i * WEIGHT_HEAD_BYTES, probes[i]->key,
                           WEIGHT_HEAD_BYTES, device->stream))
            return false;
    uint64_t deadline = clock_ns() + READ_PATIENCE_NS;
    CUresult result;
    while ((result = cu.StreamQuery(device->stream)) == CUDA_ERROR_NOT_READY &&
           clock_ns() < deadline)
        sched_yield();
    names.stalled = result == CUDA_ERROR_NOT_READY;
    return !result;
}

/* The first rows of a table, looked up into an activation, start just as the table does. */
static bool is_excerpt(const struct tensor *tensor, uint64_t address, uint64_t bytes)
{
    return allocations_reach(address) < bytes ||
           (address != tensor->address && bytes == tensor->bytes && steps_just_used(tensor));
}

static void probes_refresh(const struct device *device, struct probe **probes, size_t count)
{
    bool read = count && heads_read(device, probes, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = probes[i]->key, bytes = 0;
        const uint8_t *head = (const uint8_t *)device->mailbox + i * WEIGHT_HEAD_BYTES;
        struct tensor *tensor = read ? weights_match(head, &bytes) : NULL;
        probes[i]->tensor = tensor && !is_excerpt(tensor, address, bytes) ? tensor : NULL;
        if (!read)
            probes[i]->users = 0;
        if (probes[i]->tensor) {
            tensor->address = address;
            tensor->bytes = bytes;
        }
    }
}

static bool reads_possible(const struct device *device)
{
    if (!device || !device->stream || streams_any_capturing())
        return false;
    names.stalled = names.stalled && cu.StreamQuery(device->stream) == CUDA_ERROR_NOT_READY;
    return !names.stalled;
}

/* Sets tensors[] to the weights among `words`, in order. Returns how many addresses were read. */
static size_t tensors_find(struct tensor **tensors, const struct device *device,
                           const uint64_t *words, size_t word_count, uint64_t user)
{
    if (names.checkpoints != weights_checkpoints() || table_count(&names.probes) > MAX_PROBES)
        table_clear(&names.probes);
    names.checkpoints = weights_checkpoints();

    bool may_read = reads_possible(device);
    struct probe *seen[MAX_POINTERS], *due[MAX_POINTERS];
    size_t seen_count = 0, due_count = 0;
    for (size_t i = 0; i < word_count && seen_count < MAX_POINTERS; i++) {
        const struct allocation *allocation = allocations_find(words[i]);
        if (!allocation || allocation->kind == MEMORY_HOST || allocation->kind == MEMORY_OPAQUE ||
            allocation->address + allocation->bytes - words[i] < WEIGHT_HEAD_BYTES)
            continue;
        struct probe *probe = may_read ? table_get(&names.probes, words[i], sizeof *probe)
                                       : table_find(&names.probes, words[i]);
        if (probe && may_read && probe_is_due(probe, allocation, user))
            due[due_count++] = probe;
        if (probe && probe->contents == allocation->contents)
            seen[seen_count++] = probe;
    }
    probes_refresh(device, due, due_count);
    for (size_t i = 0, found = 0; i < seen_count && found < SIGHTING_TENSORS; i++)
        if (seen[i]->tensor)
            tensors[found++] = seen[i]->tensor;
    return due_count;
}

struct sighting names_of_launch(struct device *device, const struct launch *launch)
{
    struct sighting sighting = {0};
    struct kernel *kernel = launch->kernel;
    if (!kernel || !weights_checkpoints())
        return sighting;
    sighting.is_doubtful = kernel->parameter_bytes > DOUBTFUL_BYTES;
    size_t reads =
        tensors_find(sighting.tensors, kernel->barren_probes < BARREN_LIMIT ? device : NULL,
                     launch->words, launch->word_count, kernel->key);
    kernel->barren_probes = sighting.tensors[0] ? 0 : kernel->barren_probes + (uint32_t)reads;
    return sighting;
}

struct sighting names_of_product(struct device *device, const struct operands *operands)
{
    const struct {
        uint64_t address;
        int64_t own_side, other_side;
    } sides[] = {{operands->a, operands->m, operands->n}, {operands->b, operands->n, operands->m}};

    struct sighting sighting = {.is_product = true};
    for (size_t i = 0; i < COUNT(sides) && weights_checkpoints() && !sighting.tensors[0]; i++) {
        tensors_find(sighting.tensors, device, &sides[i].address, 1, 0);
        /* A larger operand is several weights fused, and this is only the first of them. */
        if (sighting.tensors[0] &&
            sighting.tensors[0]->elements < (uint64_t)sides[i].own_side * (uint64_t)operands->k)
            sighting.tensors[0] = NULL;
        sighting.tokens = (uint64_t)sides[i].other_side * (uint64_t)operands->batch;
    }
    return sighting;
}
