/* Every way of passing arguments and attributes survives a replay. */
#include "tests/host/test.h"
#include "tests/standin/standin.h"

TEST(kernel_params_may_be_null)
{
    const struct run *run = run_both(CACHE "linked null_params");
    assert_int_equal(result_of(run, "counter"), 1);
    assert_replayed(run, "no_parameters");
}

TEST(a_packed_buffer_is_not_read_past_its_end)
{
    const struct run *run = run_both(CACHE "linked packed_extra");
    assert_int_equal(result_of(run, "x"), 1);
    assert_replayed(run, "increment");
}

TEST(cluster_dependent_and_cooperative_attributes_survive)
{
    const struct run *run = run_both(CACHE "linked attributes");
    assert_int_equal(result_of(run, "x"), 3);
    assert_replayed(run, "increment");
    assert_int_equal(measure_of(run, "increment", ".attributes"), 2);
    assert_int_equal(measure_of(run, "increment", ".altered"), 0);
    assert_replayed(run, "triple");
    assert_int_equal(measure_of(run, "triple", ".attributes"), 1);
    assert_int_equal(measure_of(run, "triple", ".altered"), 0);
}

/* Each sample comes straight after a kernel of kshim's, which undoes or flushes. */
TEST(a_dependent_launch_gets_no_early_start_when_it_is_timed)
{
    const struct run *run = run_both(CACHE "linked attributes");
    assert_replayed(run, "increment");
    FOR_RECORDS (record, trace_of(run), TRACE_SAMPLE)
        assert_int_equal(record->sample.duration_ns,
                         record->sample.state == TRACE_COLD ? STANDIN_COLD_NS : STANDIN_HOT_NS);
}

TEST(the_launch_shape_is_recorded)
{
    const struct trace *trace = trace_of(run_both("linked attributes"));
    const struct trace_record *record = trace_next(trace, NULL, TRACE_LAUNCH);
    while (record->launch.kind != TRACE_KERNEL)
        record = trace_next(trace, record, TRACE_LAUNCH);
    const uint32_t grid[] = {8, 4, 2}, block[] = {32, 3, 1};
    assert_memory_equal(record->launch.grid, grid, sizeof grid);
    assert_memory_equal(record->launch.block, block, sizeof block);
    assert_int_equal(record->launch.shared_bytes, 1024);
}

TEST(a_call_that_fails_does_so_as_before_and_is_not_counted)
{
    const struct run *run = run_both(CACHE "linked failing_calls");
    assert_int_not_equal(result_of(run, "no_arguments"), 0);
    assert_counted(trace_of(run), 1);
    assert_replayed(run, "increment");
}
