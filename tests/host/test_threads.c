/* Four threads launch 25 kernels each, on streams of their own. */
#include "tests/host/test.h"

#define RESULTS "x 25\nx 25\nx 25\nx 25\n"

TEST(every_launch_has_its_thread_stream_and_time)
{
    const struct trace *trace = trace_of(run_both("linked threads"));
    assert_counted(trace, 100);
    FOR_RECORDS (one, trace, TRACE_LAUNCH) {
        size_t same_thread = 0;
        FOR_RECORDS (other, trace, TRACE_LAUNCH) {
            same_thread += one->launch.thread == other->launch.thread;
            assert_int_equal(one->launch.thread == other->launch.thread,
                             one->launch.stream == other->launch.stream);
        }
        assert_true(one->launch.kind != TRACE_KERNEL || same_thread == 25);
    }
}

static void assert_replay_loses_nothing(const char *command)
{
    const struct run *run = run_both(command);
    assert_string_equal(run->out, RESULTS);
    assert_counted(trace_of(run), 100);
    assert_replayed(run, "increment");
}

TEST(replay_undoes_no_other_threads_work)
{
    assert_replay_loses_nothing(CACHE "KSHIM_AT=all linked threads");
}

TEST(nor_on_per_thread_streams)
{
    assert_replay_loses_nothing(CACHE "KSHIM_AT=all linked threads per_thread");
}
