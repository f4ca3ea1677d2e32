/* No synchronize, allocation or kernel of ours while any thread captures. The stand-in driver
 * counts those, and run_both checks its count. */
#include "tests/host/test.h"

TEST(a_window_is_closed_before_a_capture_and_opened_after_it)
{
    const struct run *run = run_both(CACHE "KSHIM_AT=all linked capture");
    assert_int_equal(result_of(run, "x"), 3);
    assert_int_equal(result_of(run, "y"), 1);
    assert_replayed(run, "count_up");
    assert_replayed(run, "reader");
}

TEST(a_captured_launch_counts_only_when_its_graph_runs)
{
    const struct run *run = run_both(CACHE "KSHIM_AT=all linked capture");
    assert_counted(trace_of(run), 4);
    assert_replayed(run, "increment");
}

TEST(another_threads_launch_is_not_examined_during_a_capture)
{
    static const char *const commands[] = {CACHE "linked launch_beside_capture",
                                           CACHE "linked launch_beside_capture per_thread"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        const struct run *run = run_both(commands[i]);
        assert_int_equal(result_of(run, "y"), 1);
        assert_counted(trace_of(run), 2);
        assert_refused(run, "count_up", "captured");
    }
}

TEST(no_product_is_checked_during_a_capture_but_its_graph_is_later)
{
    const struct trace *trace = trace_of(run_both("KSHIM_SHADOW=1 linked captured_product"));
    assert_counted(trace, 4);
    assert_true(trace_skipped(trace, TRACE_SHADOW, "captured"));
    assert_int_equal(trace_count(trace, TRACE_CHECK), 1);
    FOR_RECORDS (record, trace, TRACE_LAUNCH)
        if (record->launch.kind == TRACE_KERNEL)
            assert_int_equal(record->launch.call ==
                                 trace_next(trace, NULL, TRACE_CHECK)->check.call,
                             record->launch.graph != 0);
}

TEST(weights_are_not_read_during_a_capture)
{
    assert_counted(trace_of(run_both(CACHE "linked model graph")), 30);
}
