/* Each process has a trace of its own, which is readable however the process ends. */
#include "tests/host/test.h"

#include <signal.h>

static const struct trace *trace_with(const struct run *run, const char *kernel)
{
    for (size_t i = 0; i < run->trace_count; i++)
        if (trace_kernels(&run->traces[i], kernel))
            return &run->traces[i];
    fail_msg("no trace has %s", kernel);
    return NULL;
}

static uint64_t pid_of(const struct trace *trace)
{
    return trace_next(trace, NULL, TRACE_PROCESS)->process.pid;
}

static void assert_two_traces(const char *command)
{
    const struct run *run = run_both(command);
    assert_int_equal(run->trace_count, 2);
    const struct trace *parent = trace_with(run, "triple"), *child = trace_with(run, "increment");
    assert_int_equal(pid_of(parent), run->pid);
    assert_int_not_equal(pid_of(child), run->pid);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(run->traces[i].state, TRACE_COMPLETE);
        assert_counted(&run->traces[i], 1);
    }
}

TEST(a_forked_child_has_its_own_trace)
{
    assert_two_traces("linked fork_then_init");
}

TEST(a_spawned_child_has_its_own_trace)
{
    assert_two_traces("linked spawn");
    assert_two_traces("KSHIM_OUTPUT=one.kst linked spawn");
}

TEST(a_forked_child_leaves_its_parents_trace_and_window_alone)
{
    const struct run *run = run_both(CACHE "linked init_then_fork");
    assert_int_equal(result_of(run, "child_status"), 0);
    assert_int_equal(result_of(run, "x"), 3);
    assert_counted(trace_of(run), 2);
    assert_replayed(run, "increment");
}

TEST(a_child_forked_during_a_pause_is_not_held_up)
{
    const struct run *run = run_both(CACHE "linked fork_during_launch");
    assert_int_equal(result_of(run, "child_status"), 0);
    assert_replayed(run, "increment");
}

TEST(exec_does_not_overwrite_the_first_trace)
{
    const struct run *run = run_both("linked exec");
    assert_int_equal(run->trace_count, 2);
    const struct trace *second = trace_with(run, "increment");
    const struct trace *first = &run->traces[second == run->traces];
    assert_int_equal(second->state, TRACE_COMPLETE);
    assert_int_equal(pid_of(second), run->pid);
    assert_int_equal(first->state, TRACE_CUT);
}

TEST(a_quick_exit_leaves_a_readable_trace)
{
    const struct run *run = run_both("linked quick_exit");
    assert_int_equal(run->status, 7);
    assert_int_equal(run->trace_count, 1);
    assert_int_equal(run->traces[0].state, TRACE_CUT);
}

static void assert_readable_after(int signal, const char *command)
{
    struct run *run = run_start(SHIM, command);
    unsigned polls = 0;
    do
        run_load_traces(run);
    while (!(run->trace_count && trace_timed_kernels(run->traces, NULL) == 3) &&
           run_may_continue(&polls));
    kill(run->pid, signal);
    run_finish(run);
    assert_int_equal(run->status, 128 + signal);
    assert_int_equal(run->trace_count, 1);
    assert_int_equal(run->traces[0].state, TRACE_CUT);
    assert_int_equal(trace_timed_kernels(run->traces, "increment"), 3);
}

TEST(sigterm_leaves_what_was_flushed)
{
    assert_readable_after(SIGTERM, "linked lingers");
    assert_readable_after(SIGTERM, "KSHIM_FULL=0 linked lingers");
}

TEST(sigkill_leaves_what_was_flushed)
{
    assert_readable_after(SIGKILL, "linked lingers");
    assert_readable_after(SIGKILL, "KSHIM_FULL=0 linked lingers");
}

TEST(exit_with_work_in_flight_ends_the_trace)
{
    assert_int_equal(trace_kernels(trace_of(run_both(CACHE "linked exit_in_flight")), NULL), 1);
    trace_of(run_both(CACHE "KSHIM_MAX_PAUSE=200ms linked exit_in_flight stuck"));
}

TEST(cuda_may_be_gone_when_destructors_call_it)
{
    static const char *const commands[] = {CACHE "linked late_calls destructor",
                                           CACHE "linked late_calls before_init"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        const struct run *run = run_both(commands[i]);
        assert_int_not_equal(result_of(run, "late_launch"), 0);
        assert_counted(trace_of(run), 1);
    }
}

TEST(an_exit_handler_that_still_has_cuda_is_traced)
{
    const struct run *run = run_both(CACHE "linked late_calls after_init");
    assert_int_equal(result_of(run, "late_launch"), 0);
    assert_counted(trace_of(run), 2);
}

TEST(a_context_reset_drops_everything_that_was_in_it)
{
    const struct run *run = run_both(CACHE "linked context_reset");
    assert_int_equal(result_of(run, "x"), 1);
    assert_counted(trace_of(run), 2);
    assert_replayed(run, "count_up");
}

TEST(the_host_may_close_and_reuse_every_descriptor)
{
    const struct run *run = run_both("linked closes_descriptors");
    assert_int_equal(result_of(run, "stray_bytes"), 0);
    assert_counted(trace_of(run), 2);
}
