#include "shim/audit/glimpses.h"

#include "shim/program/allocations.h"
#include "shim/program/probes.h"
#include "shim/program/recorder.h"

#include <string.h>
#include <sys/param.h>

#define MAX_WANTED 64
#define PIECES 3 /* the start, the middle and the end, of an operand whose size is known */
#define PIECE_BYTES 256
#define WORD_BYTES 8

_Static_assert(MAX_WANTED *PIECES *PIECE_BYTES <= DEVICE_MAILBOX_BYTES, "one read takes them all");

static PROCESS_STATE struct {
    struct trace_operand wanted[MAX_WANTED];
    size_t count;
    bool in_warm_up;
} glimpses;

static bool address_is_wanted(uint64_t address)
{
    for (size_t i = 0; i < glimpses.count; i++)
        if (glimpses.wanted[i].address == address)
            return true;
    return false;
}

bool glimpses_want(const struct operands *operands)
{
    if (glimpses.count + operands->count > MAX_WANTED)
        return false;
    for (const struct trace_operand *operand = operands->items;
         operand < operands->items + operands->count; operand++)
        if (operand->role != TRACE_ROLE_OUTPUT && operand->bytes >= PIECE_BYTES &&
            !address_is_wanted(operand->address))
            glimpses.wanted[glimpses.count++] = *operand;
    return true;
}

void glimpses_see_warm_up(void)
{
    glimpses.in_warm_up = true;
}

bool glimpses_in_warm_up(void)
{
    return glimpses.in_warm_up;
}

/* The memory may have gone since it was wanted. To read managed memory could move it. */
static size_t pieces_list(uint64_t *addresses, const struct trace_operand *operand)
{
    const struct allocation *allocation = allocations_find(operand->address);
    uint64_t bytes = MIN(operand->bytes, allocations_reach(operand->address));
    if (!allocation || allocation->kind > MEMORY_GLOBAL || bytes < PIECE_BYTES)
        return 0;
    size_t count = operand->role == TRACE_ROLE_UNKNOWN ? 1 : PIECES;
    uint64_t stride = (bytes - PIECE_BYTES) / (PIECES - 1) / WORD_BYTES * WORD_BYTES;
    for (size_t i = 0; i < count; i++)
        addresses[i] = operand->address + i * stride;
    return count;
}

static void glimpse_record(uint64_t act, uint64_t address, const uint8_t *bytes, size_t size)
{
    static const uint8_t zeros[WORD_BYTES];
    bool uniform = memcmp(bytes, bytes + WORD_BYTES, size - WORD_BYTES) == 0;
    RECORD(TRACE_GLIMPSE, glimpse, .act = act, .address = address, .bytes = (uint32_t)size,
           .zeros = uniform && memcmp(bytes, zeros, WORD_BYTES) == 0, .uniform = uniform);
}

void glimpses_take(const struct device *device, uint64_t act)
{
    uint64_t addresses[MAX_WANTED * PIECES];
    size_t pieces[MAX_WANTED], count = glimpses.count, total = 0;
    for (size_t i = 0; i < count; i++)
        total += pieces[i] = pieces_list(addresses + total, &glimpses.wanted[i]);
    const uint8_t *bytes = total ? probes_read(device, addresses, total, PIECE_BYTES) : NULL;
    for (size_t i = 0; bytes && i < count; bytes += pieces[i++] * PIECE_BYTES)
        if (pieces[i])
            glimpse_record(act, glimpses.wanted[i].address, bytes, pieces[i] * PIECE_BYTES);
    glimpses.count = 0;
    glimpses.in_warm_up = false;
}
