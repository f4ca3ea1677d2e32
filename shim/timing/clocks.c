#include "shim/timing/clocks.h"

#include "shim/driver/loader.h"
#include "shim/program/recorder.h"
#include "shim/timing/activity.h"

#include <stdatomic.h>
#include <stdio.h>

#define MAX_CARDS 32
#define REPLAY_PERIOD_NS 50000000 /* a reading takes far longer than most kernels */

/* nvml.h is not part of every toolkit. These functions return 0 on success. */
#define NVML_CLOCK_SM 1
#define NVML_CLOCK_MEMORY 2
#define NVML_TEMPERATURE_GPU 0
#define NVML_FUNCTIONS(X)                                                                          \
    X(Init_v2, (void))                                                                             \
    X(SystemGetDriverVersion, (char *, unsigned))                                                  \
    X(DeviceGetHandleByPciBusId_v2, (const char *, void **))                                       \
    X(DeviceGetClockInfo, (void *, int, unsigned *))                                               \
    X(DeviceGetTemperature, (void *, int, unsigned *))                                             \
    X(DeviceGetPowerUsage, (void *, unsigned *))                                                   \
    X(DeviceGetEnforcedPowerLimit, (void *, unsigned *))                                           \
    X(DeviceGetCurrentClocksThrottleReasons, (void *, unsigned long long *))

static struct {
#define X(name, parameters) int(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    NVML_FUNCTIONS(X)
#undef X
} nvml;

static PROCESS_STATE struct {
    atomic_bool ready;
    trace_id driver;
    void *_Atomic cards[MAX_CARDS]; /* by CUDA's ordinal */
    _Atomic uint64_t launched;      /* at the last tick */
    struct trace_clocks latest;
    uint64_t latest_ns;
} clocks;

static bool nvml_load(void)
{
    void *library = loader_open("libnvidia-ml.so.1");
    bool whole = library;
#define X(name, parameters) whole = whole && (nvml.name = loader_symbol(library, "nvml" #name));
    NVML_FUNCTIONS(X)
#undef X
    return whole && !nvml.Init_v2();
}

void clocks_start(void)
{
    char driver[80];
    if (!nvml_load()) {
        recorder_note("libnvidia-ml.so.1 was not found, or did not start: no clocks are recorded");
        return;
    }
    if (!nvml.SystemGetDriverVersion(driver, sizeof driver))
        clocks.driver = recorder_string(driver);
    clocks.ready = true;
}

/* NVML numbers all of the machine's cards, and CUDA only those that the process may use. */
void clocks_watch(const struct device *device)
{
    char bus[32];
    void *card;
    if (!clocks.ready || device->ordinal >= MAX_CARDS)
        return;
    snprintf(bus, sizeof bus, "%08x:%02x:%02x.0",
             (unsigned)device_attribute(device, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
             (unsigned)device_attribute(device, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
             (unsigned)device_attribute(device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
    if (!nvml.DeviceGetHandleByPciBusId_v2(bus, &card))
        clocks.cards[device->ordinal] = card;
}

static struct trace_clocks card_record(uint32_t ordinal, bool in_replay)
{
    struct trace_clocks reading = {ordinal, .driver = clocks.driver, .in_replay = in_replay};
    void *card = ordinal < MAX_CARDS ? clocks.cards[ordinal] : NULL;
    unsigned long long throttles = 0;
    if (!card)
        return reading;
    nvml.DeviceGetClockInfo(card, NVML_CLOCK_SM, &reading.sm_mhz);
    nvml.DeviceGetClockInfo(card, NVML_CLOCK_MEMORY, &reading.memory_mhz);
    nvml.DeviceGetTemperature(card, NVML_TEMPERATURE_GPU, &reading.celsius);
    nvml.DeviceGetPowerUsage(card, &reading.milliwatts);
    nvml.DeviceGetEnforcedPowerLimit(card, &reading.milliwatt_limit);
    nvml.DeviceGetCurrentClocksThrottleReasons(card, &throttles);
    reading.throttles = throttles;
    recorder_add(&(struct trace_record){.tag = TRACE_CLOCKS, .clocks = reading});
    return reading;
}

void clocks_tick(void)
{
    uint64_t launched = activity_hooked();
    if (!clocks.ready || atomic_exchange(&clocks.launched, launched) == launched)
        return;
    for (uint32_t ordinal = 0; ordinal < MAX_CARDS; ordinal++)
        card_record(ordinal, false);
}

struct trace_clocks clocks_in_replay(const struct device *device)
{
    if (clocks.latest.device != (uint32_t)device->ordinal ||
        clock_ns() - clocks.latest_ns > REPLAY_PERIOD_NS) {
        clocks.latest = card_record((uint32_t)device->ordinal, true);
        clocks.latest_ns = clock_ns();
    }
    return clocks.latest;
}
