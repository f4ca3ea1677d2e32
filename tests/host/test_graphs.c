/* Nodes make no launch calls, and no getter shows an executable graph's new parameters. */
#include "tests/host/test.h"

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

TEST(nodes_are_not_replayed)
{
    assert_refused(run_both(CACHE "linked graph"), "increment", "graph");
}
