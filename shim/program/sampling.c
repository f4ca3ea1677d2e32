#include "shim/program/sampling.h"

const char *sampling_pause(bool paused)
{
    return paused ? "every launch of this process is recorded" : NULL;
}

struct sampling_status sampling_status(void)
{
    return (struct sampling_status){0};
}

void sampling_wake(void)
{
}
