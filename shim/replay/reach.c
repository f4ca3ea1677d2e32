#include "shim/replay/reach.h"

#include "shim/program/allocations.h"
#include "shim/program/cubins.h"
#include "shim/program/images.h"
#include "shim/program/steps.h"
#include "shim/program/table.h"
#include "shim/timing/activity.h"

#include <sys/mman.h>
#include <unistd.h>

#define LOWEST_POINTER (1ULL << 32) /* smaller numbers are far more often sizes */
#define HIGHEST_POINTER (1ULL << 57)

static const char SHARED_MEMORY[] = "it uses managed, host, exported or imported memory";
static const char OTHER_GPU[] = "it uses another GPU's memory";
static const char UNKNOWN_MEMORY[] = "it uses memory that kshim did not see allocated";

/* A cubin that has been tried against a loaded module. */
struct pairing {
    uint64_t key;
    bool tried, whole;
};

static PROCESS_STATE struct {
    struct table pairings;
    bool has_surfaces;
    bool globals_unsaved;
    uint64_t globals_window; /* the last that they were asked for in */
} reach;

void reach_forget_modules(void)
{
    table_clear(&reach.pairings);
    allocations_remove_globals();
}

void reach_see_surface(void)
{
    reach.has_surfaces = true;
}

static bool global_add(struct device *device, CUmodule module, const char *name)
{
    CUdeviceptr address;
    size_t bytes;
    unsigned managed = 0;
    if (cu.ModuleGetGlobal(&address, &bytes, module, name) != CUDA_SUCCESS)
        return false;
    if (allocations_find(address))
        return true;
    cu.PointerGetAttribute(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
    allocations_add((struct allocation){.address = address,
                                        .bytes = bytes,
                                        .kind = MEMORY_GLOBAL,
                                        .owner = device->context,
                                        .exported = managed});
    reach.globals_unsaved = true;
    return true;
}

static bool globals_add(struct device *device, CUmodule module, const struct cubin *cubin)
{
    struct pairing *pairing =
        table_get(&reach.pairings, key_join(cubin->key, (uintptr_t)module), sizeof *pairing);
    if (pairing && !pairing->tried) {
        pairing->tried = pairing->whole = true;
        for (size_t i = 0; pairing->whole && i < cubin->global_count; i++)
            pairing->whole = global_add(device, module, cubin->globals[i]);
    }
    return pairing && pairing->whole;
}

/* Cubins are known only by the names of their kernels, so each that has this name is tried. */
static const char *code_refusal(struct device *device, const struct launch *launch)
{
    CUfunction function = launch->function;
    CUmodule module;
    if ((!launch->kernel->is_function &&
         cu.KernelGetFunction(&function, (CUkernel)launch->function)) ||
        cu.FuncGetModule(&module, function))
        return "the driver would not name its module";
    if (!activity_has_cubins())
        images_read(module, launch->kernel->is_function ? NULL : (CUkernel)launch->function,
                    launch->kernel->name_key);
    bool found = false;
    for (const struct definition *each = cubins_find(launch->kernel->name_key); each;
         each = each->next) {
        if (each->has_effects)
            return "it calls printf, malloc or the device runtime";
        found |= globals_add(device, module, each->cubin);
    }
    return found ? NULL : "its module's __device__ variables could not be found";
}

static const char *attributes_refusal(const CUlaunchConfig *config)
{
    for (unsigned i = 0; i < config->numAttrs; i++) {
        CUlaunchAttributeID id = config->attrs[i].id;
        if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
            id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
            return "it records one of the program's events";
    }
    return NULL;
}

/* Undo saves one GPU's memory, and a graph's node may be meant for another. */
static bool memory_is_elsewhere(const struct device *device, uint64_t address)
{
    int ordinal = device->ordinal;
    cu.PointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);
    return ordinal != device->ordinal;
}

static const char *word_refusal(const struct device *device, uint64_t word)
{
    const struct allocation *allocation = allocations_find(word);
    if (allocation && !allocation_is_private(allocation))
        return SHARED_MEMORY;
    if (allocation)
        return memory_is_elsewhere(device, word) ? OTHER_GPU : NULL;
    /* Struct padding may hold addresses of kshim's own, left on the stack. */
    unsigned type;
    bool unknown = word >= LOWEST_POINTER && word < HIGHEST_POINTER && !device_owns(device, word) &&
                   !cu.PointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, word);
    return unknown ? UNKNOWN_MEMORY : NULL;
}

/* Some systems let a kernel use ordinary host memory. Structs are full of host addresses that no
 * kernel follows, so only parameters that are a pointer and no more are tried. */
static bool uses_pageable_memory(const struct device *device, const struct launch *launch)
{
    if (!device_attribute(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS))
        return false;
    for (uint32_t i = 0; i < launch->kernel->parameter_count; i++) {
        struct parameter parameter = launch->kernel->parameters[i];
        if (parameter.bytes != sizeof(uint64_t))
            continue;
        uint64_t word = launch->words[parameter.offset / sizeof word];
        unsigned char resident;
        if (!allocations_find(word) &&
            !mincore(address_pointer(word - word % (uint64_t)getpagesize()), 1, &resident))
            return true;
    }
    return false;
}

static const char *kernel_refusal(struct device *device, const struct launch *launch)
{
    if (!launch->kernel || !launch->kernel->layout_known)
        return "the driver would not describe its parameters";
    if (launch->kernel->is_collective)
        return "it is a collective, which waits for its peers";
    if (reach.has_surfaces)
        return "the program uses surfaces, which cannot be restored";
    const char *reason = attributes_refusal(&launch->config);
    if (!reason)
        reason = code_refusal(device, launch);
    for (size_t i = 0; !reason && i < launch->word_count; i++)
        reason = word_refusal(device, launch->words[i]);
    return !reason && uses_pageable_memory(device, launch) ? SHARED_MEMORY : reason;
}

static bool range_is_private(uint64_t address, uint64_t bytes)
{
    const struct allocation *allocation = allocations_find(address);
    return allocation && allocation_is_private(allocation) && allocations_reach(address) >= bytes;
}

const char *reach_refusal(struct device *device, const struct launch *launch, CUstream stream)
{
    CUcontext context;
    if (cu.StreamGetCtx(stream, &context) || context != device->context)
        return "its stream belongs to another context";
    if (launch->kind == TRACE_KERNEL)
        return kernel_refusal(device, launch);
    if (!launch->address)
        return "it is a copy or memset of more than one row, or of an array";
    if (launch->kind == TRACE_DOWNLOAD)
        return NULL;
    if (memory_is_elsewhere(device, launch->address))
        return OTHER_GPU;
    bool source_known =
        launch->kind == TRACE_UPLOAD
            ? allocations_reach(launch->source) >= launch->bytes
            : launch->element_bytes || range_is_private(launch->source, launch->bytes);
    return source_known && range_is_private(launch->address, launch->bytes) ? NULL : UNKNOWN_MEMORY;
}

/* Marks the allocation at `address`, with the chunks that run on from it, as used in this step.
 * Returns whether all were saved; with `require`, asks for that. */
static bool address_visit(uint64_t address, uint64_t window, bool require)
{
    struct allocation *allocation = allocations_find(address);
    bool saved = true;
    for (uint64_t end = allocation ? address + allocations_reach(address) : 0; address < end;
         allocation++) {
        saved &= allocation->saved_in_window == window;
        allocation->used_in_step = steps_current()->index + 1;
        if (require)
            allocation->saved_in_window = window;
        address = allocation->address + allocation->bytes;
    }
    return saved;
}

static bool launch_visit(const struct launch *launch, uint64_t window, bool require)
{
    bool saved = address_visit(launch->address, window, require);
    for (size_t i = 0; i < launch->word_count; i++)
        saved &= address_visit(launch->words[i], window, require);
    return saved;
}

bool reach_is_saved(const struct launch *launch, uint64_t window)
{
    return launch_visit(launch, window, false) && !reach.globals_unsaved;
}

void reach_require(const struct launch *launch, uint64_t window)
{
    struct allocation *target = allocations_find(launch->address);
    if (launch->kind != TRACE_DOWNLOAD)
        launch_visit(launch, window, true);
    else if (target && target->kind == MEMORY_HOST)
        target->downloaded_in_window = window;
    if (!reach.globals_unsaved && reach.globals_window == window)
        return;
    size_t count;
    struct allocation *list = allocations_list(&count);
    for (size_t i = 0; i < count; i++)
        if (list[i].kind == MEMORY_GLOBAL)
            list[i].saved_in_window = window;
    reach.globals_unsaved = false;
    reach.globals_window = window;
}
