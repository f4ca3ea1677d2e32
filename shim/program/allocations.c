#include "shim/program/allocations.h"

#include "shim/program/recorder.h"
#include "shim/program/steps.h"
#include "shim/program/table.h"

#include <stdlib.h>
#include <string.h>

struct backing {
    uint64_t key;
    enum memory_kind kind;
    bool exported;
};

static PROCESS_STATE struct {
    struct allocation *list;
    size_t count, capacity;
    struct table backings;
    uint64_t last_serial;
    bool incomplete;
} memory;

/* The index of the first allocation that ends after `address`. */
static size_t index_after(uint64_t address)
{
    size_t low = 0, high = memory.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (memory.list[middle].address + memory.list[middle].bytes <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct allocation *allocations_find(uint64_t address)
{
    const struct allocation *last = memory.count ? &memory.list[memory.count - 1] : NULL;
    if (!last || address < memory.list[0].address || address >= last->address + last->bytes)
        return NULL;
    size_t i = index_after(address);
    return i < memory.count && memory.list[i].address <= address ? &memory.list[i] : NULL;
}

struct allocation *allocations_list(size_t *count)
{
    *count = memory.count;
    return memory.list;
}

static void allocation_record(const struct allocation *allocation, bool freed)
{
    if (allocation->kind != MEMORY_GLOBAL)
        RECORD(TRACE_MEMORY, memory, .step = steps_current()->index, .bytes = allocation->bytes,
               .freed = freed, .host = allocation->kind == MEMORY_HOST);
}

static void index_remove(size_t i)
{
    allocation_record(&memory.list[i], true);
    memmove(&memory.list[i], &memory.list[i + 1], (--memory.count - i) * sizeof *memory.list);
}

static bool list_grow(void)
{
    size_t capacity = memory.capacity * 2 + 64;
    struct allocation *list = reallocarray(memory.list, capacity, sizeof *list);
    if (!list)
        return false;
    memory.list = list;
    memory.capacity = capacity;
    return true;
}

void allocations_add(struct allocation allocation)
{
    if (!allocation.bytes)
        return;
    if (allocation.kind == MEMORY_MAPPED) {
        const struct backing *backing = table_find(&memory.backings, allocation.backing);
        allocation.kind = backing ? backing->kind : MEMORY_OPAQUE;
        allocation.exported = backing && backing->exported;
    }
    size_t i = index_after(allocation.address);
    while (i < memory.count && memory.list[i].address < allocation.address + allocation.bytes)
        index_remove(i);
    if (memory.count == memory.capacity && !list_grow()) {
        memory.incomplete = true;
        return;
    }
    allocation.serial = ++memory.last_serial;
    memmove(&memory.list[i + 1], &memory.list[i], (memory.count++ - i) * sizeof *memory.list);
    memory.list[i] = allocation;
    allocation_record(&allocation, false);
}

void allocations_remove(uint64_t address, uint64_t bytes)
{
    size_t i = index_after(address);
    while (i < memory.count && memory.list[i].address - address < (bytes ? bytes : 1))
        index_remove(i);
}

void allocations_remove_owned(CUcontext owner)
{
    for (size_t i = memory.count; i--;)
        if (memory.list[i].owner == owner)
            index_remove(i);
}

void allocations_remove_globals(void)
{
    for (size_t i = memory.count; i--;)
        if (memory.list[i].kind == MEMORY_GLOBAL)
            index_remove(i);
}

uint64_t allocations_newest(void)
{
    return memory.last_serial;
}

bool allocations_incomplete(void)
{
    return memory.incomplete;
}

uint64_t allocations_reach(uint64_t address)
{
    const struct allocation *last = allocations_find(address);
    if (!last)
        return 0;
    while (last->kind == MEMORY_MAPPED && last + 1 < memory.list + memory.count &&
           last[1].kind == MEMORY_MAPPED && last[1].address == last->address + last->bytes)
        last++;
    return last->address + last->bytes - address;
}

bool allocation_is_private(const struct allocation *allocation)
{
    return allocation->kind <= MEMORY_GLOBAL && !allocation->exported;
}

void allocations_export(uint64_t address, uint64_t bytes)
{
    for (size_t i = index_after(address);
         i < memory.count && memory.list[i].address < address + (bytes ? bytes : 1); i++)
        memory.list[i].exported = true;
}

void backing_add(uint64_t handle, enum memory_kind kind)
{
    struct backing *backing = table_get(&memory.backings, handle, sizeof *backing);
    if (backing)
        *backing = (struct backing){.key = handle, .kind = kind};
}

void backing_remove(uint64_t handle)
{
    table_remove(&memory.backings, handle);
}

void backing_export(uint64_t handle)
{
    struct backing *backing = table_find(&memory.backings, handle);
    if (backing)
        backing->exported = true;
    for (size_t i = 0; i < memory.count; i++)
        if (memory.list[i].backing == handle)
            memory.list[i].exported = true;
}
