/* Idle time, odd blocks, slow steps and skew. */
#include "tests/unit/script.h"

#define BLOCKS 5
#define KERNEL_NS 100

struct delays {
    uint64_t kernel_ns[BLOCKS], host_ns[BLOCKS];
};

static uint64_t now;

static void trace_begin(const char *path, uint64_t pid)
{
    script_begin(path);
    now = 1000;
    ADD(TRACE_PROCESS, .process = {.pid = pid});
}

static void kernel_run(const char *layer, uint64_t wait_ns, uint64_t run_ns)
{
    now += wait_ns + run_ns;
    LAUNCH("kernel", now - run_ns, now, layer);
}

static void pass_run(struct delays delays)
{
    for (int block = 0; block < BLOCKS; block++) {
        kernel_run(scratch_keep(string_format("h.%d.attn", block)), delays.host_ns[block],
                   KERNEL_NS);
        kernel_run(scratch_keep(string_format("h.%d.mlp", block)), 0,
                   KERNEL_NS + delays.kernel_ns[block]);
    }
}

static void decodes_run(int count, uint64_t tokens, struct delays delays)
{
    for (int i = 0; i < count; i++) {
        pass_run(delays);
        script_step_of(TRACE_DECODE, WARM, tokens);
    }
}

static void delays_are_laid_at_their_blocks(UNUSED_STATE)
{
    trace_begin("t.kst", 1);
    decodes_run(2, 1, (struct delays){.kernel_ns = {0, 200, 0, 3}, .host_ns = {[3] = 2000}});
    script_end();
    json_t *root = report("t.kst");
    assert_json(row_named(root, "layers", "h.3.attn"), "{'time_ns': 200, 'idle_ns': 4000}");
    assert_json(root,
                "{'blocks': [{'name': 'h.0', 'stack': 'h.*', 'time': {'odd': false}},"
                " {'time': {'step_ns': 400, 'median_ns': 200, 'odd': true, 'layer': 'h.1.mlp'},"
                "  'idle': {'odd': false}}, {}, {'time': {'odd': false},"
                "  'idle': {'step_ns': 2000, 'odd': true, 'layer': 'h.3.attn'}}, {}]}");
    const char *table = kshim("report t.kst").out;
    assert_contains(table, "Odd block: h.1 runs 200 ns more than the median block's 200 ns");
    assert_contains(table, "Odd block: h.3 keeps the GPU idle 2.00 us more");
}

static void a_token_lasts_from_the_one_before_but_a_request_does_not(UNUSED_STATE)
{
    trace_begin("t.kst", 1);
    for (int request = 0; request < 2; request++) {
        pass_run((struct delays){0});
        script_step(TRACE_PREFILL, WARM);
        pass_run((struct delays){.host_ns = {50}});
        kernel_run(NULL, 7, 3);
        if (!request)
            kernel_run(NULL, 900000, 20);
        now += 5;
        script_step(TRACE_DECODE, WARM);
    }
    script_end();
    assert_json(report("t.kst --by step"),
                "{'step_list': [{'wall_ns': 1000}, {'wall_ns': 1060, 'launches': 11},"
                " {'wall_ns': 1025, 'launches': 11}, {'wall_ns': 1060, 'idle_ns': 57}]}");
}

static void batch_sizes_are_groups_and_prompts_are_classes(UNUSED_STATE)
{
    static const uint64_t prompts[] = {33, 64, 65};
    trace_begin("t.kst", 1);
    decodes_run(1, 40, (struct delays){0});
    decodes_run(2, 41, (struct delays){0});
    for (size_t i = 0; i < COUNT(prompts); i++) {
        pass_run((struct delays){0});
        script_step_of(TRACE_PREFILL, WARM, prompts[i]);
    }
    script_end();
    assert_json(report("t.kst"),
                "{'step_kinds': [{'max_tokens': 40}, {'min_tokens': 41, 'count': 2},"
                " {'min_tokens': 33, 'max_tokens': 64}, {'min_tokens': 65}]}");
    assert_contains(kshim("report t.kst").out, "\nprefill, 33 to 64 tokens ");
}

static void the_slowest_steps_come_with_their_causes(UNUSED_STATE)
{
    trace_begin("t.kst", 7);
    decodes_run(197, 1, (struct delays){0});
    decodes_run(1, 1, (struct delays){.kernel_ns = {[2] = 30}});
    decodes_run(1, 1, (struct delays){.kernel_ns = {[4] = 900}, .host_ns = {[1] = 5000}});
    decodes_run(1, 1, (struct delays){.kernel_ns = {[2] = 70}});
    script_end();
    assert_json(report("t.kst"),
                "{'step_kinds': [{'median_ns': 1000, 'p99_ns': 1030, 'max_ns': 6900}],"
                " 'slowest_steps': [{'pid': 7, 'index': 198, 'wall_ns': 6900, 'median_ns': 1000,"
                "  'causes': [{'layer': 'h.1.attn', 'time_ns': 0, 'idle_ns': 5000},"
                "   {'layer': 'h.4.mlp', 'time_ns': 900}]}, {'index': 199}, {'index': 197}]}");
    assert_contains(kshim("report t.kst").out, "5.00 us more, mostly idle before h.1.attn\n");
}

static void worker_write(const char *path, uint64_t pid, int steps, uint64_t delay_ns)
{
    trace_begin(path, pid);
    for (uint64_t step = 1; step <= (uint64_t)steps; step++) {
        now = 10000 * step + delay_ns / 10;
        pass_run((struct delays){.kernel_ns = {[2] = delay_ns}});
        script_step_of(TRACE_PREFILL, WARM, 8);
    }
    script_end();
}

static void workers_are_compared_step_by_step(UNUSED_STATE)
{
    worker_write("a.kst", 11, 3, 0);
    worker_write("b.kst", 12, 3, 400);
    worker_write("c.kst", 13, 2, 100);
    worker_write("late.kst", 14, 3, 50000000);
    assert_json(report("a.kst late.kst"), "{'workers': [{'end_lag_ns': null}, {}]}");
    assert_json(report("a.kst"), "{'skew': null, 'workers': [{'end_lag_ns': null}]}");
    assert_json(report("a.kst b.kst c.kst"),
                "{'workers': [{'median_ns': 1000, 'start_lag_ns': 0, 'end_lag_ns': 0},"
                " {'pid': 12, 'median_ns': 1400, 'start_lag_ns': 40, 'end_lag_ns': 440},"
                " {'timed': 2, 'end_lag_ns': null}], 'skew': {'slowest_pid': 12, 'fastest_pid': 11,"
                " 'ns': 400, 'causes': [{'layer': 'h.2.mlp', 'time_ns': 400}]}}");
    assert_contains(kshim("report a.kst b.kst").out,
                    "pid 12 takes 400 ns longer than one of pid 11");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(delays_are_laid_at_their_blocks),
        TEST(a_token_lasts_from_the_one_before_but_a_request_does_not),
        TEST(batch_sizes_are_groups_and_prompts_are_classes),
        TEST(the_slowest_steps_come_with_their_causes),
        TEST(workers_are_compared_step_by_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
