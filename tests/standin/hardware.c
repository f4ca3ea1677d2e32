/* What a GPU does by itself: its clocks run, its cache keeps lines, and it may fault. */
#include "tests/standin/internal.h"

struct hardware hardware = {.now_ns = 1000000000};

void standin_spend(uint64_t ns)
{
    hardware.now_ns += ns;
}

void standin_fault(void)
{
    hardware.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
}

void standin_behave(struct standin_behaviour behaviour)
{
    hardware.behaviour = behaviour;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    ENTER(NEED_NO_CAPTURE);
    if (limit != CU_LIMIT_PERSISTING_L2_CACHE_SIZE)
        return CUDA_ERROR_UNSUPPORTED_LIMIT;
    hardware.persisting_bytes = value;
    hardware.has_persisting_lines |= value != 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    ENTER(NEED_CONTEXT);
    *value = hardware.persisting_bytes;
    return limit == CU_LIMIT_PERSISTING_L2_CACHE_SIZE ? CUDA_SUCCESS : CUDA_ERROR_UNSUPPORTED_LIMIT;
}

/* While there is room for them, lines soon persist again. */
CUresult cuCtxResetPersistingL2Cache(void)
{
    ENTER(NEED_NO_CAPTURE);
    hardware.has_persisting_lines = hardware.persisting_bytes;
    return CUDA_SUCCESS;
}
