#include "shim/hook/work.h"

#include "shim/examine/ab/shapes.h"
#include "shim/hook/graph_changes.h"
#include "shim/hook/placing.h"
#include "shim/hook/route.h"
#include "shim/hook/work_product.h"
#include "shim/program/captures.h"
#include "shim/program/discovery.h"
#include "shim/program/gate.h"
#include "shim/program/ranges.h"
#include "shim/program/recorder.h"
#include "shim/program/stacks.h"
#include "shim/program/steps.h"
#include "shim/program/table.h"
#include "shim/replay/window.h"
#include "shim/timing/activity.h"
#include "shim/whatif/change.h"

static PROCESS_STATE _Atomic uint64_t last_launch;

uint64_t work_take_ids(uint64_t count)
{
    return atomic_fetch_add(&last_launch, count) + 1;
}

static struct naming kernel_place(const struct call *call, struct sighting *sighting)
{
    const struct launch *launch = &call->launch;
    placing_find_checkpoints();
    *sighting = names_of_launch(call->device, launch);
    return placing_name(&(struct arrival){
        .glance = {call->function, call->params, call->extra, false},
        .cue = {.site = key_join((uintptr_t)launch->kernel, launch->origin.stack),
                .signature = steps_follow_weights() ? 0 : launch_signature(launch),
                .shape = key_join((uintptr_t)launch->kernel, launch_blocks(launch)),
                .blocks = launch_blocks(launch),
                .name = launch->kernel ? launch->kernel->name : 0},
        .sighting = sighting,
        .launch = launch});
}

static bool address_is_host(uint64_t address)
{
    const struct allocation *allocation = allocations_find(address);
    unsigned type = CU_MEMORYTYPE_HOST;
    if (!allocation)
        cu.PointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    return allocation ? allocation->kind == MEMORY_HOST : type == CU_MEMORYTYPE_HOST;
}

static struct launch transfer_describe(const struct call *call)
{
    enum trace_launch_kind kind = call->kind == CALL_MEMSET ? TRACE_MEMSET : call->direction;
    if (call->source)
        kind = launch_direction(address_is_host(call->source), address_is_host(call->address));
    return (struct launch){.kind = kind,
                           .address = call->address,
                           .source = call->source,
                           .bytes = call->bytes,
                           .value = call->value,
                           .element_bytes = call->element_bytes};
}

static void transfer_place(const struct call *call)
{
    const struct launch *launch = &call->launch;
    uint64_t host = call->host ? (uintptr_t)call->host : launch_host_end(launch);
    struct allocation *staging = allocations_find(host);
    if (staging)
        staging->is_staging = true;
    if (launch->kind == TRACE_DOWNLOAD)
        steps_see_wait();
    else if (launch->kind == TRACE_UPLOAD && launch->bytes >= WEIGHT_SAMPLE_BYTES)
        checkpoints_discover();
}

uint32_t work_kernel_shape(const struct launch *launch)
{
    return launch->kernel
               ? shapes_see(&(struct subject){.launch = launch, .layer = launch->naming.layer})
               : 0;
}

static void kernel_alter(struct call *call, const struct sighting *sighting)
{
    const struct launch *launch = &call->launch;
    struct target target = {
        .device = call->device,
        .stream = call->stream,
        .subject = {.launch = launch, .first_launch = launch->id, .layer = launch->naming.layer},
        .sighting = sighting};
    struct change *change = change_plan(&target);
    call->examined = examine_launch(call->device, launch, call->stream, change_alteration(change));
    call->change = change ? change_begin(change, &target) : NULL;
    call->is_substituted = call->change && call->change->alteration.replaces;
}

/* Nothing is left in a stream that the program may take to be idle. */
static bool call_may_be_stamped(const struct call *call)
{
    return !call->is_blocking && call->launch.kind != TRACE_DOWNLOAD;
}

static void launch_place(struct call *call)
{
    struct launch *launch = &call->launch;
    bool is_alone = launch->kind == TRACE_KERNEL && !library.id && !pace.is_in_product;
    if (is_alone) {
        launch->origin.stack = placing_site_stack();
        launch->naming = kernel_place(call, &call->sighting);
    } else if (library.id) {
        launch->naming = library.naming;
    }
    if (!launch->origin.stack && placing_unwinds())
        launch->origin.stack = stacks_capture();
    launch->id = work_take_ids(1);
    launch->shape = library.id ? library.shape : work_kernel_shape(launch);
    if (what_ifs_exist() && is_alone)
        kernel_alter(call, &call->sighting);
    else
        call->examined = examine_launch(call->device, launch, call->stream, NULL);
    call->step = steps_current()->index;
    call->is_recorded = !pace.counter && placing_records();
    if (call_may_be_stamped(call) && placing_stamps())
        call->stamping = stamps_plan(call->device, call->stream_id, launch->id, 0);
    activity_ticket(TICKET_LAUNCH, launch->id);
}

void work_launch_begin(struct call *call)
{
    struct launch *launch = &call->launch;
    trace_id range = ranges_current();
    call->is_ignored = call->captured && !range && !library.kept && graph_changes_are_routine();
    if (call->is_ignored) {
        captures_leave_out();
        return;
    }
    if (call->kind == CALL_KERNEL)
        launch_init_kernel(launch, call->function, call->config, call->cooperative, call->params,
                           call->extra);
    else
        *launch = transfer_describe(call);
    launch->origin = (struct origin){call->captured ? stacks_capture() : 0, range, library.kept};
    launch->call = library.id;
    if (call->captured)
        return;
    call->is_ignored = !placing_begin(call->kind == CALL_KERNEL && !pace.is_in_product);
    if (call->kind != CALL_KERNEL && !library.id)
        transfer_place(call);
    if (call->is_ignored)
        activity_ticket(TICKET_OWN, 0);
    else
        launch_place(call);
}

void work_see_code(bool *has_run)
{
    if (!*has_run)
        steps_see_new_code();
    *has_run = true;
}

void work_record(const struct call *call, const struct launch *launch, uint32_t graph, bool altered)
{
    if (launch->kernel)
        work_see_code(&launch->kernel->has_run);
    if (!call->is_recorded) {
        placing_count(launch->kind, 1);
        return;
    }
    struct trace_record record = {.tag = TRACE_LAUNCH, .launch = launch_describe(launch)};
    if (!record.launch.stack)
        record.launch.stack = call->launch.origin.stack;
    if (!record.launch.range)
        record.launch.range = call->launch.origin.range;
    record.launch.step = call->step;
    record.launch.graph = graph;
    record.launch.altered = altered;
    record.launch.thread = gate_thread();
    record.launch.stream = call->stream_id;
    record.launch.device = call->device ? (uint32_t)call->device->ordinal : 0;
    recorder_add(&record);
    if (!graph && launch->kind == TRACE_KERNEL)
        route_see_kernel(&(struct arrival){.glance.handle = call->function,
                                           .sighting = launch->call ? NULL : &call->sighting,
                                           .launch = launch},
                         call->stream, &record.launch);
    steps_see_launches(1);
    sampling_see_recorded();
    activity_count_hooked(launch->kind == TRACE_KERNEL);
}

void work_launch_accepted(struct call *call)
{
    struct launch *launch = &call->launch;
    library.kernels += launch->kind == TRACE_KERNEL;
    if (call->captured) {
        if (!call->is_ignored)
            captures_add(stream_captured_node(call->stream), launch);
        return;
    }
    bool altered = call->change ? change_end(call->change, call->stream, call->context, true)
                                : library.change && launch->kind == TRACE_KERNEL;
    call->change = NULL;
    if (!call->is_ignored)
        work_record(call, launch, 0, altered);
    if (launch->address)
        probes_overwritten(launch->address, launch->bytes, launch->kind == TRACE_UPLOAD);
    if (call->examined.is_windowed)
        window_add(launch);
}

void work_change_end(struct call *call)
{
    change_end(call->change, call->stream, call->context, false);
    call->change = NULL;
}
