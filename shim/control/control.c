#include "shim/control/control.h"

#include "shim/control/metrics.h"
#include "shim/control/requests.h"
#include "shim/program/recorder.h"

#include <stdatomic.h>

/* Who has the metrics. The writer's thread outlasts recorder_close if a disk has stalled it. */
static PROCESS_STATE atomic_bool is_held;

static bool hold(void)
{
    return !atomic_exchange_explicit(&is_held, true, memory_order_acquire);
}

static void let_go(void)
{
    atomic_store_explicit(&is_held, false, memory_order_release);
}

static void control_see(const struct trace_record *record)
{
    if (!metrics_wants(record) || !hold())
        return;
    metrics_see(record);
    let_go();
}

static void control_flushed(void)
{
    if (!hold())
        return;
    requests_answer();
    metrics_update(false);
    let_go();
}

void control_start(void)
{
    metrics_start();
    recorder_watch(control_see, control_flushed);
}

void control_tick(void)
{
    if (!hold())
        return;
    requests_take();
    let_go();
}

void control_finish(void)
{
    if (hold())
        metrics_finish();
}
