#include "shim/timing/activity.h"

#include "shim/driver/profiler.h"
#include "shim/program/config.h"
#include "shim/program/cubins.h"
#include "shim/program/gate.h"
#include "shim/program/recorder.h"
#include "shim/program/table.h"
#include "shim/timing/rivals.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define TICKETS (1u << 19)
#define EXPECTATIONS (1u << 21)
#define BUFFER_BYTES (1u << 20)
#define MAX_BUFFERS 256
#define SPARE_BUFFERS 4
#define NAME_KEYS 128
#define WATCHES 1024
#define DELIVERY_NS 5000000
#define CLOCK_SLACK_NS 60000000000ULL

/* Later versions of these records only add fields at the end. */
#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel_record;
typedef CUpti_ActivityMemcpy6 copy_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
#endif

struct ticket {
    uint64_t launch;
    uint32_t correlation;
    uint32_t kind : 3, nodes : 29;
    uint64_t expected; /* where a graph's nodes are described */
};

/* By the driver's number for a node, which is not its place in the order of launches. */
struct expected_node {
    uint32_t work, rank;
};

struct span {
    enum trace_launch_kind kind;
    const char *name;
    uint64_t start, end, node;
    uint32_t correlation;
};

struct watch {
    _Atomic uint64_t number; /* plus one, once it has its times */
    uint64_t start, end;
};

/* What one buffer held. It is added up apart, as the program's threads write to `activity`. */
struct delivery {
    uint64_t longest_ns; /* that any work can have taken */
    uint64_t reported, dropped;
    struct name_key {
        const char *name;
        uint64_t key;
    } names[NAME_KEYS]; /* records share their names, which may be a kilobyte long */
};

static PROCESS_STATE struct {
    atomic_bool running, was_attached, is_taken;
    bool takes_cubins;
    CUpti_SubscriberHandle subscriber;
    struct ticket *tickets; /* by correlation id */
    struct expected_node *expected;
    uint64_t expected_count;
    struct watch *watches;
    uint64_t watch_count;
    uint64_t attached_ns;
    atomic_uint buffers; /* that CUPTI holds */
    uint8_t *_Atomic spares[SPARE_BUFFERS];
    pthread_mutex_t flushing;
    atomic_bool has_graphs;
    _Atomic uint64_t hooked, reported, dropped, totals_written;
} activity;

static THREAD_STATE struct ticket next_ticket, graph_ticket;

static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                           CUPTI_ACTIVITY_KIND_MEMSET};

bool activity_running(void)
{
    return activity.running;
}

bool activity_has_cubins(void)
{
    return activity.running && activity.takes_cubins;
}

void activity_ticket(enum ticket_kind kind, uint64_t launch)
{
    next_ticket = (struct ticket){.launch = launch, .kind = kind};
}

void activity_watch(void)
{
    activity_ticket(TICKET_WATCH, activity.watch_count++);
}

uint64_t activity_watches(void)
{
    return activity.watch_count;
}

static void watch_take(uint64_t number, struct span span)
{
    struct watch *watch = &activity.watches[number % WATCHES];
    watch->start = span.start;
    watch->end = span.end;
    watch->number = number + 1;
}

/* CUPTI's own thread may still be delivering a buffer that was full. */
uint64_t activity_busy_ns(uint64_t first, uint64_t end)
{
    uint64_t busy = 0, reached = 0, deadline = clock_ns() + DELIVERY_NS;
    for (uint64_t number = first; number < end; number++) {
        const struct watch *watch = &activity.watches[number % WATCHES];
        while (watch->number != number + 1)
            if (clock_ns() > deadline)
                return 0;
        busy += MAX(watch->end, reached) - MAX(watch->start, reached);
        reached = MAX(watch->end, reached);
    }
    return busy;
}

/* Odd for a kernel, 2 for a copy, 4 for a memset, 0 for no work. */
static uint32_t expectation(enum trace_launch_kind kind, uint64_t name_key)
{
    return kind == TRACE_KERNEL ? (uint32_t)name_key | 1 : kind == TRACE_MEMSET ? 4 : 2;
}

static void graph_expect(struct graph *graph)
{
    for (size_t i = 0; i < graph->count; i++) {
        const struct graph_node *node = &graph->nodes[i];
        const struct kernel *kernel = node->launch.kernel;
        uint32_t work = expectation(node->launch.kind, kernel ? kernel->name_key : 0);
        activity.expected[activity.expected_count++ % EXPECTATIONS] =
            (struct expected_node){graph_node_runs(node) ? work : 0, (uint32_t)node->rank};
    }
    graph->expected_end = activity.expected_count;
}

void activity_ticket_graph(struct graph *graph, uint64_t first_launch)
{
    if (!activity.running)
        return;
    if (!graph->expected_end || activity.expected_count - graph->expected_end > EXPECTATIONS / 2)
        graph_expect(graph);
    next_ticket = graph_ticket = (struct ticket){first_launch, 0, TICKET_GRAPH, (uint32_t)graph->count,
                                  graph->expected_end - graph->count};
}

void activity_ticket_graph_again(void)
{
    next_ticket = graph_ticket;
}

void activity_count_hooked(uint64_t kernels)
{
    activity.hooked += kernels;
}

uint64_t activity_hooked(void)
{
    return activity.hooked;
}

static void CUPTIAPI callback(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                              const void *data)
{
    (void)user;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        const CUpti_ModuleResourceData *module =
            ((const CUpti_ResourceData *)data)->resourceDescriptor;
        cubins_add(module->pCubin, module->cubinSize);
        return;
    }
    const CUpti_CallbackData *call = data;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || call->callbackSite != CUPTI_API_ENTER ||
        !activity.tickets)
        return;
    struct ticket ticket = next_ticket;
    ticket.correlation = call->correlationId;
    if (ticket.kind == TICKET_NONE && gate_held())
        ticket.kind = TICKET_OWN;
    activity.tickets[call->correlationId % TICKETS] = ticket;
}

static uint64_t name_key_of(struct delivery *delivery, const char *name)
{
    struct name_key *known = &delivery->names[(uintptr_t)name / 16 % NAME_KEYS];
    if (known->name != name)
        *known = (struct name_key){name, key_of_text(name)};
    return known->key;
}

/* The low half of a node's id is its place in the graph. The driver may run a copy or memset node
 * as a kernel of its own, and then the span is corrected to say so. Returns 0 for a record that
 * does not fit its place, rather than guess. */
static uint64_t node_launch(struct delivery *delivery, struct ticket ticket, struct span *span)
{
    uint32_t index = (uint32_t)span->node;
    if (index >= ticket.nodes)
        return 0;
    struct expected_node node = activity.expected[(ticket.expected + index) % EXPECTATIONS];
    if (node.work && !(node.work & 1) && (!span->name || strncmp(span->name, "mem", 3) == 0)) {
        span->kind = TRACE_COPY;
        return ticket.launch + node.rank;
    }
    bool fits =
        span->name && node.work == expectation(TRACE_KERNEL, name_key_of(delivery, span->name));
    return fits ? ticket.launch + node.rank : 0;
}

/* A forced flush gives running work with no end, and CUPTI 13.0 has given wild times. */
static bool span_is_valid(const struct delivery *delivery, struct span span)
{
    return span.start && span.end >= span.start && span.end - span.start <= delivery->longest_ns;
}

static void span_take(struct delivery *delivery, struct span span)
{
    struct ticket ticket = activity.tickets[span.correlation % TICKETS];
    if (ticket.correlation != span.correlation) {
        if ((int32_t)(ticket.correlation - span.correlation) > 0) {
            delivery->dropped++; /* it came so late that its ticket is gone */
            return;
        }
        ticket = (struct ticket){0};
    }
    if (ticket.kind == TICKET_WATCH && span_is_valid(delivery, span))
        watch_take(ticket.launch, span);
    if (ticket.kind == TICKET_WATCH || ticket.kind == TICKET_OWN)
        return;

    uint64_t launch =
        ticket.kind == TICKET_GRAPH ? node_launch(delivery, ticket, &span) : ticket.launch;
    if (!span_is_valid(delivery, span)) {
        delivery->dropped++;
        return;
    }
    delivery->reported += span.kind == TRACE_KERNEL;
    RECORD(TRACE_TIME, time, .launch = launch, .start_ns = span.start, .end_ns = span.end,
           .kind = launch ? 0 : span.kind, .name = launch ? 0 : recorder_string(span.name));
}

#define SPAN(kind, name, record)                                                                   \
    (struct span)                                                                                  \
    {                                                                                              \
        kind, name, (record)->start, (record)->end, (record)->graphNodeId, (record)->correlationId \
    }

static void record_take(struct delivery *delivery, const CUpti_Activity *record)
{
    const kernel_record *kernel = (const void *)record;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        span_take(delivery, SPAN(TRACE_KERNEL, kernel->name, kernel));
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        span_take(delivery, SPAN(TRACE_COPY, NULL, (const copy_record *)record));
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        span_take(delivery, SPAN(TRACE_COPY, NULL, (const CUpti_ActivityMemcpyPtoP4 *)record));
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        span_take(delivery, SPAN(TRACE_MEMSET, NULL, (const CUpti_ActivityMemset4 *)record));
        break;
    default:
        break;
    }
}

/* A new one would cost the launching thread a page fault for every few records. */
static uint8_t *buffer_find(void)
{
    uint8_t *buffer = NULL;
    for (size_t i = 0; !buffer && i < SPARE_BUFFERS; i++)
        buffer = atomic_exchange(&activity.spares[i], NULL);
    return buffer ? buffer : malloc(BUFFER_BYTES);
}

static void buffer_spare(uint8_t *buffer)
{
    for (size_t i = 0; buffer && i < SPARE_BUFFERS; i++)
        buffer = atomic_exchange(&activity.spares[i], buffer);
    free(buffer);
}

/* Without a buffer, CUPTI drops records and counts them. */
static void CUPTIAPI buffer_give(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = activity.buffers < MAX_BUFFERS ? buffer_find() : NULL;
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
    activity.buffers += *buffer != NULL;
}

static void CUPTIAPI buffer_take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t filled)
{
    (void)context, (void)stream, (void)size;
    struct delivery delivery = {.longest_ns = clock_ns() - activity.attached_ns + CLOCK_SLACK_NS};
    for (CUpti_Activity *record = NULL;
         activity.tickets && cupti.ActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS;)
        record_take(&delivery, record);
    activity.reported += delivery.reported;
    activity.dropped += delivery.dropped;
    activity.buffers -= buffer != NULL;
    buffer_spare(buffer);
}

static CUptiResult callbacks_enable(CUpti_SubscriberHandle subscriber)
{
    static const char *const families[] = {"cuLaunch", "cuGraphLaunch", "cuMemcpy", "cuMemset"};
    CUptiResult result = CUPTI_SUCCESS;
    for (uint32_t id = 1; !result && id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++) {
        const char *name = NULL;
        cupti.GetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
        for (size_t i = 0; name && i < COUNT(families); i++)
            if (strncmp(name, families[i], strlen(families[i])) == 0)
                result = cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
    activity.takes_cubins = config_has_rules();
    if (!result && activity.takes_cubins)
        result = cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                      CUPTI_CBID_RESOURCE_MODULE_LOADED);
    return result;
}

/* Subscribing comes first: it fails if another profiler owns CUPTI, whose buffers we then leave
 * alone. */
static CUptiResult activity_attach(void)
{
    CUptiResult result = cupti.Subscribe(&activity.subscriber, callback, NULL);
    if (result)
        return result;
    result = callbacks_enable(activity.subscriber);
    if (!result)
        result = cupti.ActivityRegisterCallbacks(buffer_give, buffer_take);
    for (size_t i = 0; !result && i < COUNT(kinds); i++)
        result = cupti.ActivityEnable(kinds[i]);
    if (result)
        cupti.Unsubscribe(activity.subscriber);
    return result;
}

void activity_start(void)
{
    activity.tickets = calloc(TICKETS, sizeof *activity.tickets);
    activity.expected = calloc(EXPECTATIONS, sizeof *activity.expected);
    activity.watches = calloc(WATCHES, sizeof *activity.watches);
    activity.attached_ns = clock_ns();
    CUptiResult result = rivals_want_cupti() ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                         : activity.tickets && activity.expected && activity.watches
                             ? activity_attach()
                             : CUPTI_ERROR_OUT_OF_MEMORY;
    activity.is_taken = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (activity.is_taken)
        recorder_note("another profiler had CUPTI first: launches are counted but not timed");
    else if (result)
        recorder_note("cannot attach CUPTI (%s): launches are counted but not timed",
                      profiler_error(result));
    activity.running = activity.was_attached = !result;
}

/* Asking resets the count, so it is never asked for once CUPTI is another's. */
static void dropped_collect(void)
{
    size_t dropped = 0;
    cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped);
    activity.dropped += dropped;
}

/* Our buffers must come back first: the other's callback would get them, and not know them. */
void activity_give_way(void)
{
    pthread_mutex_lock(&activity.flushing);
    if (atomic_exchange(&activity.running, false)) {
        for (size_t i = 0; i < COUNT(kinds); i++)
            cupti.ActivityDisable(kinds[i]);
        cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        dropped_collect();
        cupti.Unsubscribe(activity.subscriber);
        activity.is_taken = true;
        recorder_note("another profiler took CUPTI: later launches are counted but not timed");
    }
    pthread_mutex_unlock(&activity.flushing);
}

/* With CUPTI 13.0, a graph launch that follows the delivery of a buffer can fault and kill the
 * context, unless the records of peer copies are turned off (docs/measurements.md). The lock waits
 * out a flush that has begun. */
void activity_see_graph(void)
{
    if (activity.has_graphs)
        return;
    pthread_mutex_lock(&activity.flushing);
    activity.has_graphs = true;
    if (activity.running)
        cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_MEMCPY2);
    pthread_mutex_unlock(&activity.flushing);
}

void activity_deliver(void)
{
    pthread_mutex_lock(&activity.flushing);
    if (activity.running)
        cupti.ActivityFlushAll(0);
    pthread_mutex_unlock(&activity.flushing);
}

/* Each delivery is a chance of that fault, so with graphs, buffers come only when they are full. */
void activity_flush(bool forced)
{
    pthread_mutex_lock(&activity.flushing);
    if (activity.running && (forced || !activity.has_graphs))
        cupti.ActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    if (activity.running)
        dropped_collect();
    pthread_mutex_unlock(&activity.flushing);
    struct trace_totals totals = {.hooked_kernels = activity.hooked,
                                  .cupti_kernels = activity.reported,
                                  .cupti_dropped = activity.dropped,
                                  .timed = activity.was_attached,
                                  .cupti_taken = activity.is_taken};
    /* An idle program's trace does not grow. */
    uint64_t sum = totals.hooked_kernels + totals.cupti_kernels + totals.cupti_dropped +
                   totals.cupti_taken + 1;
    if (atomic_exchange(&activity.totals_written, sum) != sum)
        recorder_add(&(struct trace_record){.tag = TRACE_TOTALS, .totals = totals});
}
