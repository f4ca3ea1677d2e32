#include "shim/hook/session.h"

#include "shim/audit/footprints.h"
#include "shim/control/control.h"
#include "shim/driver/loader.h"
#include "shim/driver/profiler.h"
#include "shim/examine/examine.h"
#include "shim/examine/setup.h"
#include "shim/examine/twin_code.h"
#include "shim/hook/route.h"
#include "shim/program/config.h"
#include "shim/program/fatbins.h"
#include "shim/program/gate.h"
#include "shim/program/recorder.h"
#include "shim/program/stacks.h"
#include "shim/program/steps.h"
#include "shim/program/streams.h"
#include "shim/timing/activity.h"
#include "shim/timing/clocks.h"
#include "shim/timing/rivals.h"
#include "shim/timing/stamped_graphs.h"
#include "shim/whatif/change.h"
#include "shim/whatif/tally.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#define TICK_PATIENCE_NS 20000000

enum session_state {
    SESSION_WAITING,
    SESSION_RUNNING,
    SESSION_OVER
};

THREAD_STATE bool session_inside;
static PROCESS_STATE _Atomic enum session_state state;
static PROCESS_STATE pthread_once_t settled;

static void child_reset(void)
{
    process_state_reset();
    gate_forget_thread();
    counters_forget_thread();
    route_forget_thread();
}

__attribute__((constructor)) static void session_load(void)
{
    int host_errno = errno;
    loader_dlsym();
    config_read(true);
    pthread_atfork(NULL, NULL, child_reset);
    errno = host_errno;
}

static void samples_report(bool is_last)
{
    routes_collect();
    stamps_collect();
    activity_count_hooked(sampling_report(is_last));
}

static void session_tick(void)
{
    session_inside = true;
    if (state != SESSION_RUNNING)
        return;
    if (gate_enter_within(TICK_PATIENCE_NS)) {
        if (state == SESSION_RUNNING) {
            samples_report(false);
            stamped_graphs_tidy();
            if (!streams_any_capturing())
                activity_see_no_capture();
        }
        gate_leave();
    }
    control_tick();
    activity_flush(false);
    clocks_tick();
}

/* An exit handler, not a destructor: it is registered after the driver's own, so it runs first.
 * If exit was called from a signal handler in the middle of a hook, the trace stays incomplete. */
static void session_finish(void)
{
    if (state != SESSION_RUNNING || session_inside)
        return;
    session_inside = true;
    gate_enter();
    state = SESSION_OVER;
    counters_bar(BAR_OVER, true);
    counters_stop();
    route_close();
    examine_finish();
    change_plan_finish();
    tally_finish();
    steps_finish();
    samples_report(true);
    gate_leave();
    clocks_tick();
    activity_flush(true);
    recorder_close();
    control_finish();
    session_inside = false;
}

static bool session_start(bool has_cupti, bool has_libunwind)
{
    control_start();
    if (!recorder_open(session_tick))
        return false;
    if (has_cupti)
        activity_start();
    else if (config_is_full())
        recorder_note("libcupti.so.%d was not found: launches are counted but not timed",
                      CUDA_VERSION / 1000);
    if (!has_libunwind)
        recorder_note("libunwind.so.8 was not found: no call stacks are recorded");
    sampling_start();
    setup_read();
    footprints_start();
    tally_start();
    atexit(session_finish);
    return true;
}

/* A script may have set the variables itself since it was loaded. */
static void settings_settle(void)
{
    config_read(false);
}

bool session_running(void)
{
    if (state != SESSION_WAITING)
        return state == SESSION_RUNNING;
    CUcontext context;
    if (!driver_load() || cu.CtxGetCurrent(&context) != CUDA_SUCCESS)
        return false;
    pthread_once(&settled, settings_settle);
    rivals_look();
    bool has_cupti = config_is_full() && (rivals_want_cupti() || profiler_load()),
         has_libunwind = stacks_load();
    gate_enter();
    bool starts = state == SESSION_WAITING;
    if (starts)
        state = session_start(has_cupti, has_libunwind) ? SESSION_RUNNING : SESSION_OVER;
    gate_leave();
    if (starts && state == SESSION_RUNNING) {
        if (config.full || config_times_cache() || setup.candidates.count)
            clocks_start();
        if (config_has_rules() || config.continuous)
            fatbins_prepare();
        twin_code_prepare();
    }
    return state == SESSION_RUNNING;
}

struct device *session_device(void)
{
    bool is_new = false;
    struct device *device = device_current(&is_new);
    if (is_new) {
        recorder_device(device);
        clocks_watch(device);
    }
    return device;
}
