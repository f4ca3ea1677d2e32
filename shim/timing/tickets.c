#include "shim/timing/tickets.h"

#include "shim/driver/profiler.h"
#include "shim/program/gate.h"
#include "shim/program/recorder.h"
#include "shim/program/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define TICKETS (1u << 19)
#define EXPECTATIONS (1u << 21)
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

/* One buffer, as it is read. */
struct delivery {
    uint64_t longest_ns; /* that any work can have taken */
    uint64_t reported, dropped;
    struct name_key {
        const char *name;
        uint64_t key;
    } names[NAME_KEYS]; /* records share their names, which may be a kilobyte long */
};

static PROCESS_STATE struct {
    struct ticket *tickets; /* by correlation id */
    struct expected_node *expected;
    uint64_t expected_count;
    struct watch *watches;
    uint64_t watch_count;
    uint64_t attached_ns;
} book;

static THREAD_STATE struct ticket next_ticket, graph_ticket;

bool tickets_start(void)
{
    book.tickets = calloc(TICKETS, sizeof *book.tickets);
    book.expected = calloc(EXPECTATIONS, sizeof *book.expected);
    book.watches = calloc(WATCHES, sizeof *book.watches);
    book.attached_ns = clock_ns();
    return book.tickets && book.expected && book.watches;
}

void activity_ticket(enum ticket_kind kind, uint64_t launch)
{
    next_ticket = (struct ticket){.launch = launch, .kind = kind};
}

void activity_watch(void)
{
    activity_ticket(TICKET_WATCH, book.watch_count++);
}

uint64_t activity_watches(void)
{
    return book.watch_count;
}

static void watch_take(uint64_t number, struct span span)
{
    struct watch *watch = &book.watches[number % WATCHES];
    watch->start = span.start;
    watch->end = span.end;
    watch->number = number + 1;
}

/* CUPTI's own thread may still be delivering a buffer that was full. */
uint64_t activity_busy_ns(uint64_t first, uint64_t end)
{
    uint64_t busy = 0, reached = 0, deadline = clock_ns() + DELIVERY_NS;
    for (uint64_t number = first; number < end; number++) {
        const struct watch *watch = &book.watches[number % WATCHES];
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
        book.expected[book.expected_count++ % EXPECTATIONS] =
            (struct expected_node){graph_node_runs(node) ? work : 0, (uint32_t)node->rank};
    }
    graph->expected_end = book.expected_count;
}

void activity_ticket_graph(struct graph *graph, uint64_t first_launch)
{
    if (!book.tickets)
        return;
    if (!graph->expected_end || book.expected_count - graph->expected_end > EXPECTATIONS / 2)
        graph_expect(graph);
    next_ticket = graph_ticket = (struct ticket){
        first_launch, 0, TICKET_GRAPH, (uint32_t)graph->count, graph->expected_end - graph->count};
}

void activity_ticket_graph_again(void)
{
    next_ticket = graph_ticket;
}

void tickets_punch(uint32_t correlation)
{
    if (!book.tickets)
        return;
    struct ticket ticket = next_ticket;
    ticket.correlation = correlation;
    if (ticket.kind == TICKET_NONE && gate_held())
        ticket.kind = TICKET_OWN;
    book.tickets[correlation % TICKETS] = ticket;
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
    struct expected_node node = book.expected[(ticket.expected + index) % EXPECTATIONS];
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
    struct ticket ticket = book.tickets[span.correlation % TICKETS];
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

struct delivered tickets_redeem(uint8_t *buffer, size_t filled)
{
    struct delivery delivery = {.longest_ns = clock_ns() - book.attached_ns + CLOCK_SLACK_NS};
    for (CUpti_Activity *record = NULL;
         book.tickets && cupti.ActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS;)
        record_take(&delivery, record);
    return (struct delivered){delivery.reported, delivery.dropped};
}
