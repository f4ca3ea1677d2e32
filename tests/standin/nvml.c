/* A stand-in for NVML, with only the functions that read. With STANDIN_NVML=broken it will not
 * start, and with STANDIN_NVML=capped the card is at its power cap. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define POWER_CAP 4

static bool mode_is(const char *wanted)
{
    const char *mode = getenv("STANDIN_NVML");
    return mode && strcmp(mode, wanted) == 0;
}

static int give(const void *card, unsigned *to, unsigned value)
{
    *to = value;
    return !card;
}

int nvmlInit_v2(void)
{
    return mode_is("broken");
}

int nvmlSystemGetDriverVersion(char *version, unsigned size)
{
    snprintf(version, size, "1.2.3");
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus, void **card)
{
    static char only;
    *card = &only;
    return strcmp(bus, "00000000:00:00.0") != 0;
}

int nvmlDeviceGetClockInfo(void *card, int which, unsigned *mhz)
{
    return give(card, mhz, 1000 * (unsigned)which);
}

int nvmlDeviceGetTemperature(void *card, int which, unsigned *celsius)
{
    return give(card, celsius, 40 + (unsigned)which);
}

int nvmlDeviceGetPowerUsage(void *card, unsigned *milliwatts)
{
    return give(card, milliwatts, 100000);
}

int nvmlDeviceGetEnforcedPowerLimit(void *card, unsigned *milliwatts)
{
    return give(card, milliwatts, 300000);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *card, unsigned long long *reasons)
{
    *reasons = mode_is("capped") ? POWER_CAP : 0;
    return !card;
}
