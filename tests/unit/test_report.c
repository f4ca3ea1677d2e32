/* Where a report puts time, on cases small enough to work out on paper. */
#include "tests/unit/script.h"

static void rows_and_idle_make_the_wall(UNUSED_STATE)
{
    script_begin("t.kst");
    LAUNCH(NULL, 10, 50, .kind = TRACE_UPLOAD);
    LAUNCH("init", 60, 70);
    ADD(TRACE_MEMORY, .memory = {.bytes = 64});
    ADD(TRACE_MEMORY, .memory = {.bytes = 64, .freed = true});
    script_step(TRACE_STARTUP, COLD);
    for (uint64_t at = 1000; at <= 1115; at += 115) {
        LAUNCH(NULL, at, at + 5, .kind = TRACE_MEMSET);
        LAUNCH("gemm", at + 10, at + 60, "q_proj");
        LAUNCH("_Z4normPf", at + 70, at + 100);
        LAUNCH(NULL, at + 100, at + 115, .kind = TRACE_DOWNLOAD);
        script_step(TRACE_DECODE, WARM);
    }
    ADD(TRACE_TOTALS, .totals = {1, 1, 0, true});
    ADD(TRACE_TOTALS, .totals = {5, 4, 3, true});
    ADD(TRACE_END, .end = {10});
    script_abandon();
    json_t *root = report("t.kst --by kernel");
    assert_json(root, "{'complete': true, 'dropped': 13, 'launches': 5, 'copies': 3, 'memsets': 2,"
                      " 'allocations': 1, 'hooked_kernels': 5, 'cupti_kernels': 4, 'unhooked': 0,"
                      " 'steps': 2, 'wall_ns': 230, 'idle_ns': 30,"
                      " 'coverage': {'named': 0.5, 'checked': 0.0}}");
    assert_json(root, "{'layers': [{'name': '(memset)', 'named_by': 'none', 'time_ns': 10},"
                      " {'name': 'q_proj', 'named_by': 'checkpoint', 'launches': 2, 'time_ns': 100,"
                      "  'step_kind': 'decode', 'step_ns': 50, 'step_launches': 1, 'checks': 0,"
                      "  'cold_ns': null, 'local_error': null, 'nans': null, 'unchecked': null},"
                      " {'name': 'norm(float*)', 'named_by': 'kernel', 'time_ns': 60},"
                      " {'name': '(download)', 'time_ns': 30}]}");
    assert_json(root, "{'step_kinds': [{'kind': 'startup', 'timed': 0, 'median_ns': null},"
                      " {'kind': 'decode', 'count': 2, 'timed': 2, 'median_ns': 115}]}");
    assert_json(row_named(root, "kernels", "gemm"), "{'time_ns': 100, 'total_launches': 2}");
    assert_json(row_named(root, "kernels", "init"), "{'launches': 0, 'total_launches': 1}");
}

static void overlap_is_split_to_the_nanosecond(UNUSED_STATE)
{
    script_begin("t.kst");
    LAUNCH("a", 100, 200);
    LAUNCH("b", 140, 220);
    LAUNCH("c", 150, 160);
    script_step(TRACE_DECODE, WARM);
    script_end();
    /* a: 40 + 10/2 + 10/3 + 40/2. b: 10/2 + 10/3 + 40/2 + 20. c: 10/3, and the odd one. */
    assert_json(report("t.kst"), "{'wall_ns': 120, 'idle_ns': 0, 'layers':"
                                 " [{'time_ns': 68}, {'time_ns': 48}, {'time_ns': 4}]}");
}

static void overlapping_steps_count_once(UNUSED_STATE)
{
    script_begin("t.kst");
    LAUNCH("a", 100, 110);
    LAUNCH("a", 190, 200);
    script_step(TRACE_DECODE, WARM);
    LAUNCH("b", 150, 160);
    LAUNCH("b", 240, 250);
    script_step(TRACE_DECODE, WARM);
    script_end();
    assert_json(report("t.kst --by step"),
                "{'wall_ns': 150, 'idle_ns': 110, 'step_list': [{'wall_ns': 100, 'idle_ns': 80},"
                " {'index': 1, 'launches': 2, 'timed': true, 'wall_ns': 100, 'tokens': null}]}");
}

static void unhooked_work_counts_inside_timed_steps(UNUSED_STATE)
{
    script_begin("t.kst");
    LAUNCH("a", 100, 110);
    LAUNCH("a", 190, 200);
    ADD(TRACE_TIME, .time = {0, 120, 150, TRACE_KERNEL});
    ADD(TRACE_TIME, .time = {0, 196, 300, TRACE_COPY});
    ADD(TRACE_TIME, .time = {0, 400, 500, TRACE_KERNEL});
    script_step(TRACE_DECODE, WARM);
    script_end();
    assert_json(report("t.kst"), "{'unhooked': 2, 'wall_ns': 100, 'idle_ns': 50, 'layers':"
                                 " [{'time_ns': 18}, {'name': '(not intercepted)', 'launches': 2,"
                                 " 'time_ns': 32}]}");
}

static void times_may_come_early_twice_or_broken(UNUSED_STATE)
{
    script_begin("t.kst");
    ADD(TRACE_TIME, .time = {1, 100, 110});
    script_flush();
    LAUNCH(NULL, 120, 130, .kind = TRACE_COPY);
    LAUNCH("backwards", 300, 200);
    ADD(TRACE_TIME, .time = {99, 0, 1000});
    script_step(TRACE_DECODE, WARM);
    script_end();
    assert_json(report("t.kst"),
                "{'wall_ns': 30, 'dropped': 1, 'layers': [{'name': '(copy)', 'launches': 1,"
                " 'time_ns': 20}, {'untimed_launches': 1, 'time_ns': 0, 'step_ns': null}]}");
}

static void without_times_launches_are_only_counted(UNUSED_STATE)
{
    script_begin("t.kst");
    LAUNCH("a");
    script_step(TRACE_STARTUP, COLD);
    LAUNCH("a");
    LAUNCH("b");
    ADD(TRACE_TOTALS, .totals = {3, 0, 0, false});
    script_end();
    assert_json(report("t.kst"),
                "{'launches': 3, 'steps': 0, 'wall_ns': null, 'idle_ns': null,"
                " 'cupti_kernels': null, 'coverage': {'named': null, 'checked': null}, 'layers':"
                " [{'launches': 2, 'time_ns': null, 'step_ns': null}, {'launches': 1}]}");
    assert_contains(kshim("report t.kst").out, "no GPU times");
}

static void process_write(const char *path, uint64_t pid, const char *own)
{
    script_begin(path);
    LAUNCH(own, 100, 110);
    LAUNCH("gemm", 120, 100 + pid, "shared");
    script_step(TRACE_DECODE, WARM);
    ADD(TRACE_PROCESS, .process = {.pid = pid, .program = script_string("server")});
    ADD(TRACE_DEVICE, .device = {.name = script_string("H100")});
    ADD(TRACE_NOTE, .note = {script_string("no libunwind")});
    script_end();
}

static void traces_merge_by_name_but_not_in_time(UNUSED_STATE)
{
    process_write("a.kst", 50, "first");
    process_write("b.kst", 70, "second");
    assert_json(report("a.kst b.kst"),
                "{'steps': 2, 'wall_ns': 120, 'idle_ns': 20, 'notes': ['no libunwind'],"
                " 'layers': [{'name': 'first'}, {'name': 'shared', 'time_ns': 80, 'step_ns': 40},"
                " {'name': 'second'}], 'processes': [{'pid': 50, 'program': 'server',"
                " 'host': null, 'devices': [{'name': 'H100'}]}, {'pid': 70}]}");
}

static void the_table_shows_one_mean_step(UNUSED_STATE)
{
    process_write("a.kst", 50, "first");
    const char *table = kshim("report a.kst").out;
    assert_contains(table, "server (pid 50), H100\n");
    assert_contains(table,
                    "     1   30 ns   10 ns  80.0%       -       -        -\n(in no layer) ");
    assert_contains(table, "     2   40 ns   10 ns 100.0%");
    assert_contains(table, "Note: no libunwind\nNext: kshim report a.kst --by kernel\n");
    assert_contains(kshim("report a.kst --by step").out, "2     50 ns     10 ns  timed\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(rows_and_idle_make_the_wall),          TEST(overlap_is_split_to_the_nanosecond),
        TEST(overlapping_steps_count_once),         TEST(unhooked_work_counts_inside_timed_steps),
        TEST(times_may_come_early_twice_or_broken), TEST(without_times_launches_are_only_counted),
        TEST(traces_merge_by_name_but_not_in_time), TEST(the_table_shows_one_mean_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
