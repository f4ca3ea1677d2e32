/* Layers and steps that were timed as one, on cases small enough to work out on paper. */
#include "tests/unit/timings.h"

#define BLOCKS 2

static uint64_t now_ns;

static uint64_t kernel_run(const char *name, const char *layer, uint64_t gap_ns, uint64_t ns)
{
    now_ns += gap_ns + ns;
    return LAUNCH(name, now_ns - ns, now_ns, layer);
}

/* Each block is up, an activation and down: 100 + `extra_ns`, 10 and 50 ns long, and 20 ns apart.
 * A head follows. Returns the first launch. */
static uint64_t step_run(uint64_t extra_ns, const char *activation)
{
    uint64_t last = 0;
    for (int block = 0; block < BLOCKS; block++) {
        kernel_run("gemm", scratch_keep(string_format("m.%d.up", block)), 20, 100 + extra_ns);
        kernel_run(block ? activation : "silu", NULL, 20, 10);
        last = kernel_run("gemm", scratch_keep(string_format("m.%d.down", block)), 20, 50);
    }
    kernel_run("gemm", "head", 20, 30);
    return last + 1 - 3 * (uint64_t)BLOCKS;
}

/* Cold takes `ns`; hot, and the two as a graph, take 10, 20 and 30 less. */
static void span_add(uint32_t id, const char *layer, uint64_t first, uint64_t count, uint64_t ns,
                     uint32_t ways)
{
    trace_id name = script_string(layer);
    ADD(TRACE_SPAN, .span = {id, script_step_index(), first, first + count - 1, count, name});
    for (uint32_t way = 0; way < ways; way++)
        for (uint64_t i = 0; i < 9; i++)
            ADD(TRACE_SPAN_TIME, .span_time = {id, way % 2, way / 2, ns - way * 10UL + i - 4});
}

static uint64_t examined_begin(void)
{
    script_begin("t.kst");
    timings_card();
    return step_run(5000, "silu");
}

static void peer_run(uint64_t extra_ns, const char *activation, uint64_t tokens)
{
    step_run(extra_ns, activation);
    script_step_of(tokens > 1 ? TRACE_PREFILL : TRACE_DECODE, WARM, tokens);
}

static void blocks_fold_beside_their_time_in_the_run(UNUSED_STATE)
{
    uint64_t first = examined_begin();
    span_add(3, NULL, first, 7, 900, 4);
    span_add(2, "m.1", first + 3, 3, 400, 4);
    span_add(1, "m.0", first, 3, 300, 4);
    script_step_of(TRACE_DECODE, WARM | EXAMINED, 1);
    peer_run(0, "silu", 1);
    peer_run(900, "silu", 1);
    peer_run(4, "silu", 1);
    script_end();
    json_t *root = report("t.kst");
    assert_json(timing_of(root, "spans"),
                "[{'name': 'm.0', 'kind': 'decode', 'launches': 3, 'run_ns': 204,"
                "  'run_busy_ns': 164, 'cold_ns': 300, 'hot_ns': 290, 'graph_cold_ns': 280,"
                "  'graph_hot_ns': 270, 'graph_hot_interval_ns': [266, 274]},"
                " {'name': null, 'launches': 7, 'step_launches': 7, 'parts': 1, 'run_ns': 478,"
                "  'run_busy_ns': 358, 'cold_ns': 900}, {'name': 'm.1', 'cold_ns': 400}]");
    assert_json(row_named(root, "layers", "m.0.up"), "{'cold_ns': null}");
    const char *table = table_of("t.kst");
    assert_contains(table, "m.* (2) 6 328 ns 408 ns 700 ns 680 ns 660 ns 640 ns\n"
                           "step 7 358 ns 478 ns 900 ns 890 ns 880 ns 870 ns\n");
    assert_lacks(table, "window");
    assert_lacks(table, "nothing was timed");
    assert_contains(table_of("t.kst --flat"), "m.1 3 164 ns 204 ns 400 ns");
    assert_json(timing_of(report("t.kst --at 2"), "spans"), "[]");
}

static void windows_are_summed_and_say_what_they_cover(UNUSED_STATE)
{
    uint64_t first = examined_begin();
    span_add(1, NULL, first, 2, 300, 4);
    span_add(2, NULL, first + 3, 3, 400, 2);
    span_add(3, NULL, first + 6, 1, 0, 0);
    ADD(TRACE_SKIP, .skip = {0, 3, 0, TRACE_SPANS, 0, script_string("it cannot be a graph")});
    script_step(TRACE_DECODE, WARM | EXAMINED);
    peer_run(0, "silu", 0);
    script_end();
    assert_json(report("t.kst"),
                "{'timing': {'spans': [{'parts': 2, 'launches': 5, 'step_launches': 7,"
                " 'run_ns': 330, 'cold_ns': 700, 'cold_interval_ns': [692, 708],"
                " 'graph_cold_ns': null, 'graph_cold_interval_ns': null}]},"
                " 'skipped': [{'feature': 'spans', 'count': 3}]}");
    const char *table = table_of("t.kst");
    assert_contains(table, "680 ns - -\n That is 2 windows, with 5 of the step's 7 launches.\n");
    assert_contains(table, "Not timed as a whole: 3 launches: it cannot be a graph\n");
}

static void copies_are_in_order_of_number_and_a_sum_says_so(UNUSED_STATE)
{
    uint64_t first = examined_begin();
    span_add(1, "m.10", first, 1, 100, 1);
    span_add(2, "m.9", first + 1, 2, 200, 1);
    span_add(3, "m.10", first + 3, 3, 300, 1);
    span_add(4, "head", first + 6, 1, 50, 1);
    script_step(TRACE_DECODE, WARM | EXAMINED);
    script_end();
    assert_contains(table_of("t.kst --flat"), "m.9 2 - - 200 ns - - -\nm.10 4 - - 400 ns - - -\n"
                                              " That is the sum of 2 spans, of 1 layer.\nhead 1");
}

static void only_the_same_kernels_give_a_time_in_the_run(UNUSED_STATE)
{
    uint64_t first = examined_begin();
    span_add(1, "m.0", first, 3, 300, 1);
    span_add(2, "m.1", first + 3, 3, 300, 1);
    script_step(TRACE_DECODE, WARM | EXAMINED);
    kernel_run("embed", NULL, 20, 777);
    peer_run(0, "gelu", 0);
    kernel_run("gemm", "m.0.up", 20, 100);
    script_step(TRACE_DECODE, WARM);
    script_end();
    assert_json(timing_of(report("t.kst"), "spans"),
                "[{'run_ns': 200, 'hot_ns': null}, {'run_ns': null, 'run_busy_ns': null}]");
    assert_json(timing_of(report("t.kst --at 0"), "spans"), "[{'run_ns': null}, {'cold_ns': 300}]");
}

static void peers_of_the_same_shape_come_first(UNUSED_STATE)
{
    span_add(1, "m.0", examined_begin(), 3, 300, 1);
    script_step_of(TRACE_PREFILL, WARM | EXAMINED, 100);
    span_add(2, "m.0", step_run(5000, "silu"), 3, 310, 1);
    script_step_of(TRACE_PREFILL, WARM | EXAMINED, 101);
    peer_run(0, "silu", 100);
    peer_run(50, "silu", 102);
    peer_run(50, "silu", 102);
    script_end();
    assert_json(timing_of(report("t.kst"), "spans"),
                "[{'step': 0, 'run_ns': 200}, {'step': 1, 'run_ns': 250}]");
    assert_contains(table_of("t.kst"), "in step 0; --json has the other examined steps\n");
}

static void damaged_spans_are_left_out(UNUSED_STATE)
{
    uint64_t first = examined_begin();
    span_add(1, "nowhere", 500, 3, 300, 4);
    span_add(2, "backwards", first + 3, 0, 300, 4);
    span_add(3, "across\033[2J", first + 5, 4, 300, 1);
    span_add(4, "endless", first, 1, UINT64_MAX - 10, 1);
    ADD(TRACE_SPAN, .span = {5, 77, first, first + 1, UINT64_MAX - 1, script_string("crowded")});
    ADD(TRACE_SPAN_TIME, .span_time = {5, TRACE_HOT, false, 40});
    ADD(TRACE_SPAN_TIME, .span_time = {5, 9, true, 40});
    ADD(TRACE_SPAN_TIME, .span_time = {0, TRACE_HOT, false, 40});
    ADD(TRACE_SPAN_TIME, .span_time = {66, TRACE_HOT, false, 40});
    script_step(TRACE_DECODE, WARM | EXAMINED);
    peer_run(0, "silu", 0);
    peer_run(0, "silu", 0);
    script_end();
    assert_json(timing_of(report("t.kst"), "spans"),
                "[{'name': 'crowded', 'launches': null, 'run_ns': null, 'hot_ns': 40,"
                "  'hot_interval_ns': null, 'graph_hot_ns': null},"
                " {'cold_ns': 300, 'run_ns': null}]");
    assert_contains(table_of("t.kst --at 1"), "across\\x1b[2J 4 - - 300 ns");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(blocks_fold_beside_their_time_in_the_run),
        TEST(windows_are_summed_and_say_what_they_cover),
        TEST(copies_are_in_order_of_number_and_a_sum_says_so),
        TEST(only_the_same_kernels_give_a_time_in_the_run),
        TEST(peers_of_the_same_shape_come_first),
        TEST(damaged_spans_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
