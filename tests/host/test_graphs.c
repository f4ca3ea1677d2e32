/* Nodes make no launch calls, and no getter shows an executable graph's new parameters. */
#include "tests/host/test.h"

#include <signal.h>

TEST(every_node_is_counted_and_timed)
{
    const struct run *run = run_both("linked graph");
    const struct trace *trace = trace_of(run);
    assert_int_equal(result_of(run, "y"), 39);
    assert_counted(trace, 6);
    assert_int_equal(trace_kernels(trace, "increment"), 3);
    size_t nodes[TRACE_MEMSET + 1] = {0};
    FOR_RECORDS (record, trace, TRACE_TIME) {
        const struct trace_launch *launch = trace_launch_of(trace, record->time.launch);
        assert_non_null(launch);
        nodes[launch->kind] += launch->graph != 0;
    }
    assert_int_equal(nodes[TRACE_KERNEL], 6);
    assert_int_equal(nodes[TRACE_MEMSET], 3);
    assert_int_equal(nodes[TRACE_COPY], 3);
}

static void assert_second_node(const char *command, size_t readers)
{
    const struct run *run = run_both(command);
    const struct trace *trace = trace_of(run);
    assert_int_equal(result_of(run, "x"), 4);
    assert_counted(trace, 3 + readers);
    assert_int_equal(trace_kernels(trace, "triple"), 1);
    assert_int_equal(trace_kernels(trace, "reader"), readers);
}

TEST(an_update_from_another_graph_is_followed)
{
    assert_second_node("linked graph_changed whole", 1);
}

TEST(an_update_of_one_node_is_followed)
{
    assert_second_node("linked graph_changed node", 1);
}

TEST(a_disabled_node_is_not_counted)
{
    assert_second_node("linked graph_changed disabled", 0);
}

TEST(nodes_are_replayed_from_the_state_that_they_met)
{
    const struct run *run = run_both(CACHE "KSHIM_AT=all linked graph");
    assert_replayed(run, "triple");
    assert_int_equal(measure_of(run, "triple", ".largest_input"), 13);
    assert_string_equal(run->err, "");
}

/* A stale mirror would give other bits than the real run, and kshim would say so. */
TEST(a_replay_follows_every_update)
{
    static const char *const commands[] = {CACHE "KSHIM_AT=all linked graph_changed whole",
                                           CACHE "KSHIM_AT=all linked graph_changed node",
                                           CACHE "KSHIM_AT=all linked graph_changed disabled",
                                           CACHE "KSHIM_AT=all linked graph_refilled"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        const struct run *run = run_both(commands[i]);
        assert_replayed(run, "increment");
        assert_string_equal(run->err, "");
    }
}

TEST(kernels_that_may_run_side_by_side_are_not_replayed)
{
    assert_refused(run_both(CACHE "linked graph_unordered"), "increment", "side by side");
}

TEST(one_node_that_may_not_be_replayed_stops_them_all)
{
    assert_refused(run_both(CACHE "linked graph_with_collective"), "increment", "collective");
}

TEST(a_product_keeps_its_meaning_in_a_copy_of_its_graph)
{
    const struct trace *trace = trace_of(run_both("KSHIM_SHADOW=1 linked graph_product cloned"));
    assert_int_equal(trace_count(trace, TRACE_CHECK), 2);
    FOR_RECORDS (record, trace, TRACE_CHECK) {
        assert_true(record->check.reference_squares > 0);
        assert_int_equal(record->check.unequal, 0);
    }
}

TEST(but_not_once_a_part_of_it_is_switched_off)
{
    const struct trace *trace = trace_of(run_both("KSHIM_SHADOW=1 linked graph_product disabled"));
    assert_true(trace_skipped(trace, TRACE_SHADOW, "changed after they were captured"));
    assert_int_equal(trace_count(trace, TRACE_CHECK), 1);
}

TEST(a_graph_leaves_another_threads_reference_in_place)
{
    const struct trace *trace =
        trace_of(run_both("KSHIM_SHADOW=1 KSHIM_AT=all linked graph_beside_product"));
    assert_true(trace_count(trace, TRACE_CHECK) >= 2);
    FOR_RECORDS (record, trace, TRACE_CHECK)
        assert_int_equal(record->check.unequal, 0);
}

/* Each write follows a chance to flush, and the last kernel comes well after the first has run. */
static size_t times_while_running(const char *command)
{
    struct run *run = run_start(SHIM, command);
    unsigned polls = 0;
    do
        run_load_traces(run);
    while (!(run->trace_count && trace_kernels(run->traces, "reader")) && run_may_continue(&polls));
    kill(run->pid, SIGKILL);
    run_finish(run);
    assert_int_equal(trace_kernels(run->traces, "reader"), 1);
    return trace_timed_kernels(run->traces, "increment");
}

TEST(an_idle_programs_times_are_written_but_not_during_a_capture)
{
    assert_int_equal(times_while_running("linked lingering"), 1);
    assert_int_equal(times_while_running("linked lingering graph"), 1);
    assert_int_equal(times_while_running("linked lingering capturing"), 0);
}
