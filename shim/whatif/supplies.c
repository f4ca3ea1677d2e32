#include "shim/whatif/supplies.h"

#include "shim/examine/twin_code.h"
#include "shim/program/config.h"
#include "shim/program/gate.h"
#include "shim/program/steps.h"
#include "shim/program/streams.h"
#include "shim/program/table.h"
#include "shim/replay/pause.h"

#include <sys/param.h>

#define LEAST_SCRATCH_BYTES (1u << 20)

struct loaded_twin {
    uint64_t key;
    bool is_loaded;
};

static PROCESS_STATE struct {
    struct table twins;
    uint64_t stalled_step; /* plus one */
    uint64_t denied_step, denied_bytes;
} supplies;

/* One time-out is enough for a step: each further launch would wait as long. */
const char *supplies_pause(struct device *device)
{
    uint64_t deadline, step = steps_current()->index + 1;
    if (supplies.stalled_step == step && !pause_is_free())
        return PAUSE_BUSY;
    const char *reason = pause_begin(device, &deadline);
    if (reason == PAUSE_BUSY)
        supplies.stalled_step = step;
    return reason;
}

const char *supplies_kernels(struct device *device)
{
    if (!device->kernels_tried)
        return supplies_pause(device);
    return device->kernels_result ? "kshim's kernels could not be loaded" : NULL;
}

const char *supplies_twin(struct device *device, const struct reference *reference)
{
    struct loaded_twin *twin = table_get(
        &supplies.twins, key_join(device->context_id, (uintptr_t)reference), sizeof *twin);
    if (!twin)
        return PAUSE_TOO_LARGE;
    const char *reason = twin->is_loaded ? NULL : supplies_pause(device);
    if (reason)
        return reason;
    struct twin_function function;
    reason = twin_code_load(&function, device, reference);
    twin->is_loaded = reason != TWIN_CODE_PENDING;
    return reason;
}

/* Earlier launches may still be replayed, so the memory that it outgrows stays. With the GPU idle,
 * it can take over that of a stream which has fallen out of use. */
static const char *scratch_grow(struct lasting **grown, struct device *device, uint64_t bytes,
                                uint64_t outgrown)
{
    uint64_t step = steps_current()->index + 1;
    if (supplies.denied_step == step && bytes >= supplies.denied_bytes)
        return PAUSE_TOO_LARGE;
    const char *reason = supplies_pause(device);
    if (reason)
        return reason;
    for (*grown = device->lasting; *grown; *grown = (*grown)->next)
        if (!(*grown)->thread && (*grown)->bytes >= bytes && (*grown)->step + 2 < step)
            return NULL;
    uint64_t wanted = MAX(MAX(bytes, 2 * outgrown), LEAST_SCRATCH_BYTES);
    if ((*grown = device_add_lasting(device, wanted, config.max_memory)) ||
        (*grown = device_add_lasting(device, bytes, config.max_memory)))
        return NULL;
    supplies.denied_step = step;
    supplies.denied_bytes = bytes;
    return PAUSE_TOO_LARGE;
}

const char *supplies_scratch(uint64_t *address, struct device *device, CUstream stream,
                             uint64_t bytes)
{
    uint32_t id = streams_id(stream, device->context), thread = gate_thread();
    struct lasting *best = NULL;
    for (struct lasting *each = device->lasting; each; each = each->next)
        if (each->stream == id && (!each->thread || each->thread == thread) &&
            (!best || each->bytes > best->bytes))
            best = each;
    const char *reason = id ? NULL : PAUSE_TOO_LARGE;
    if (!reason && (!best || best->bytes < bytes))
        reason = scratch_grow(&best, device, bytes, best ? best->bytes : 0);
    if (reason)
        return reason;
    best->stream = id;
    best->thread = thread;
    best->step = steps_current()->index;
    *address = best->address;
    return NULL;
}

void supplies_return(void)
{
    for (const struct device *device = device_list(); device; device = device->next)
        for (struct lasting *each = device->lasting; each; each = each->next)
            if (each->thread == gate_thread())
                each->thread = 0;
}
