/* Every kind of memory, and running short of it. */
#include "tests/host/scenarios/gpu.h"

#define CHUNK (MIB / 2)
#define CAPACITY (16 * MIB)

static CUmemGenericAllocationHandle chunk_map(CUdeviceptr address, bool accessible)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle;
    CHECK(cuMemCreate(&handle, CHUNK, &properties, 0));
    CHECK(cuMemMap(address, CHUNK, 0, handle, 0));
    if (accessible)
        CHECK(cuMemSetAccess(address, CHUNK, &access, 1));
    return handle;
}

static CUdeviceptr chunks_reserve(size_t count)
{
    CUdeviceptr address;
    CHECK(cuMemAddressReserve(&address, count * CHUNK, 0, 0, 0));
    return address;
}

/* One tensor spans three chunks. A fourth is mapped but not accessible, and a fifth is reserved. */
SCENARIO(chunks)
{
    gpu_start();
    CUdeviceptr x = chunks_reserve(5);
    for (size_t i = 0; i < 4; i++)
        chunk_map(x + i * CHUNK, i < 3);
    buffer_zero(x, 3 * CHUNK);
    launch("increment", x, 3 * CHUNK / sizeof(unsigned), NULL);
    show("x", x, 3 * CHUNK / sizeof(unsigned));
}

SCENARIO(pool)
{
    gpu_start();
    CUdeviceptr x;
    CHECK(cuMemAllocAsync(&x, BYTES, NULL));
    launch("increment", buffer_zero(x, BYTES), WORDS, NULL);
    show("x", x, WORDS);
}

static CUdeviceptr shared_buffer(void)
{
    CUdeviceptr x;
    CUipcMemHandle handle;
    if (variant_is("managed")) {
        CHECK(cuMemAllocManaged(&x, BYTES, CU_MEM_ATTACH_GLOBAL));
    } else if (variant_is("pinned")) {
        void *pinned;
        CHECK(cuMemHostAlloc(&pinned, BYTES, CU_MEMHOSTALLOC_DEVICEMAP));
        x = (uintptr_t)pinned;
    } else if (variant_is("exported_chunk")) {
        x = chunks_reserve(1);
        CHECK(cuMemExportToShareableHandle(&(int){0}, chunk_map(x, true),
                                           CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
    } else {
        x = buffer_new(BYTES);
        CHECK(cuIpcGetMemHandle(&handle, x));
        if (variant_is("imported"))
            CHECK(cuIpcOpenMemHandle(&x, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    }
    return buffer_zero(x, BYTES);
}

SCENARIO(shared)
{
    gpu_start();
    CUdeviceptr x = shared_buffer(), private = buffer_new(BYTES);
    launch("increment", x, WORDS, NULL);
    launch("triple", private, WORDS, NULL);
    show("x", x, WORDS);
}

/* The memory goes with no synchronize between it and the launch that wrote it. */
SCENARIO(free_in_window)
{
    gpu_start();
    CUdeviceptr kept = buffer_new(BYTES), doomed;
    if (variant_is("unmap"))
        chunk_map(doomed = chunks_reserve(1), true);
    else
        CHECK(cuMemAllocAsync(&doomed, BYTES, NULL));
    launch("increment", kept, WORDS, NULL);
    launch("reader", doomed, WORDS, NULL);
    if (variant_is("unmap"))
        CHECK(cuMemUnmap(doomed, CHUNK));
    else
        CHECK(variant_is("async") ? cuMemFreeAsync(doomed, NULL) : cuMemFree(doomed));
    launch("triple", kept, WORDS, NULL);
    show("x", kept, WORDS);
}

SCENARIO(takes_all_memory)
{
    standin_set_capacity(CAPACITY);
    gpu_start();
    CUdeviceptr x = buffer_new(MIB), rest;
    size_t available = CAPACITY - standin_counters().device_bytes, reported, total;
    launch("increment", x, WORDS, NULL);
    measure("held_by_others", "",
            (int64_t)(standin_counters().device_bytes + available - CAPACITY));
    if (variant_is("asks")) {
        CHECK(cuMemGetInfo(&reported, &total));
        result("all_is_available", reported == available);
    }
    result("rest", cuMemAlloc(&rest, available));
    result("more", cuMemAlloc(&rest, 1));
    show("x", x, WORDS);
}

/* With "crowded", the device has less room left than one copy of the buffer needs. */
SCENARIO(large)
{
    standin_set_capacity(variant_is("crowded") ? 3 * MIB : CAPACITY);
    gpu_start();
    CUdeviceptr x = buffer_new(2 * MIB);
    launch("increment", x, 2 * MIB / sizeof(unsigned), NULL);
    show("x", x, 2 * MIB / sizeof(unsigned));
}
