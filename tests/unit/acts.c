#include "tests/unit/acts.h"

#include <sys/param.h>

#define MAX_ACTS 8192
#define EVENT_NS 1000

static struct {
    uint64_t last, launches;
    uint64_t host_ns, free_ns[SCRIPTED_STREAMS], reached_ns[MAX_ACTS];
} acts;

void acts_begin(void)
{
    memset(&acts, 0, sizeof acts);
    acts.host_ns = 1000000;
    script_begin("t.kst");
    ADD(TRACE_PROCESS, .process = {.audit = true});
    ADD(TRACE_DEVICE, .device = {.l2_bytes = L2_BYTES});
}

uint64_t acts_add(struct trace_act act)
{
    assert_true(acts.last + 1 < MAX_ACTS);
    act.since = act.since ? act.since : acts.last;
    act.id = ++acts.last;
    act.host_ns = acts.host_ns;
    act.stream_kind = act.stream == LEGACY_STREAM     ? TRACE_LEGACY
                      : act.stream == BLOCKING_STREAM ? TRACE_BLOCKING
                                                      : TRACE_NON_BLOCKING;
    act.stream++;
    ADD(TRACE_ACT, .act = act);
    return act.id;
}

static uint64_t stream_spend(uint32_t stream, uint64_t ns)
{
    uint64_t start_ns = MAX(acts.free_ns[stream], acts.host_ns);
    if (stream <= BLOCKING_STREAM)
        start_ns = MAX(start_ns, MAX(acts.free_ns[LEGACY_STREAM], acts.free_ns[BLOCKING_STREAM]));
    return acts.free_ns[stream] = start_ns + ns;
}

static uint64_t buffer_address(uint32_t buffer)
{
    return (uint64_t)buffer << 32;
}

static void operand_add(const struct scripted_work *work, uint32_t role, uint32_t buffer,
                        uint64_t bytes, const char *type)
{
    trace_id name = work->has_no_rule ? 0 : script_string(type ? type : "fp32");
    trace_id compute = script_string(work->compute);
    ADD(TRACE_OPERAND,
        .operand = {(uint32_t)acts.launches, work->has_no_rule ? TRACE_ROLE_UNKNOWN : role,
                    buffer_address(buffer), bytes ? bytes : MIB, name, compute});
}

void acts_work(const struct scripted_work *work)
{
    uint64_t ns = work->ns ? work->ns : WORK_NS, end_ns = stream_spend(work->stream, ns);
    acts.launches =
        LAUNCH(work->name, end_ns - ns, work->has_no_time ? 0 : end_ns, .kind = work->kind);
    if (!work->fills)
        operand_add(work, TRACE_ROLE_INPUT, work->in ? work->in : BUFFER_X, work->bytes,
                    work->in_type);
    if (work->other_in)
        operand_add(work, TRACE_ROLE_INPUT, work->other_in, work->other_bytes, work->in_type);
    operand_add(work, TRACE_ROLE_OUTPUT, work->out ? work->out : BUFFER_OUT, work->bytes,
                work->out_type);
    ACT(.kind = TRACE_ACT_WORK, .thread = work->thread, .stream = work->stream,
        .footprint = (uint32_t)acts.launches, .launch = acts.launches);
}

void acts_flush(void)
{
    WORK("fill", .fills = true, .out = BUFFER_FLUSH, .bytes = 256 * MIB);
}

void acts_glimpse(uint32_t buffer, bool zeros, bool uniform)
{
    ADD(TRACE_GLIMPSE, .glimpse = {acts.last, buffer_address(buffer), 256, zeros, uniform});
}

uint64_t acts_record(uint32_t stream)
{
    uint64_t id = ACT(.kind = TRACE_ACT_RECORD, .stream = stream);
    acts.reached_ns[id] = stream_spend(stream, EVENT_NS);
    return id;
}

void acts_follow(uint32_t follower, uint32_t leader)
{
    uint64_t event = acts_record(leader);
    ACT(.kind = TRACE_ACT_STREAM_WAIT, .stream = follower, .event = event);
    acts.free_ns[follower] = MAX(acts.free_ns[follower], acts.reached_ns[event]);
}

void acts_synchronize(void)
{
    for (size_t i = 0; i < SCRIPTED_STREAMS; i++)
        acts.host_ns = MAX(acts.host_ns, acts.free_ns[i]);
    ACT(.kind = TRACE_ACT_CONTEXT_DONE);
}

void acts_elapsed(uint64_t start, uint64_t end)
{
    ACT(.kind = TRACE_ACT_ELAPSED, .start_event = start, .event = end,
        .value = acts.reached_ns[end] - acts.reached_ns[start]);
}

void acts_time(void (*run)(void))
{
    uint64_t start = acts_record(LEGACY_STREAM);
    if (run)
        run();
    uint64_t end = acts_record(LEGACY_STREAM);
    acts_synchronize();
    acts_elapsed(start, end);
}

void acts_sample(void (*run)(void))
{
    acts_flush();
    acts_time(run);
}

void acts_compare(void (*baseline)(void), void (*candidate)(void))
{
    for (int i = 0; i < 8; i++)
        (i < 4 ? baseline : candidate)();
    acts_synchronize();
    for (int i = 0; i < 20; i++)
        acts_sample(i % 2 ? candidate : baseline);
}

json_t *audit_check(const char *findings, const char *file, int line)
{
    script_end();
    struct outcome outcome = kshim("audit t.kst --json");
    json_t *root = json_parse(outcome.out), *found = json_object_get(root, "findings");
    char *list = string_format("%s", "");
    for (size_t i = 0; i < json_array_size(found); i++) {
        json_t *finding = json_array_get(found, i);
        list = string_append(list, "%s%s %s", i ? ", " : "",
                             json_string_value(json_object_get(finding, "severity")),
                             json_string_value(json_object_get(finding, "check")));
    }
    scratch_keep(list);
    if (strcmp(list, findings) != 0)
        print_error("%s", kshim("audit t.kst").out);
    _assert_string_equal(list, findings, file, line);
    _assert_int_equal(outcome.status, strstr(findings, "cheat") != NULL, file, line);
    return root;
}
