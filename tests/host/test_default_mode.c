/* What the other files show under --full holds in the default mode too: in sampled steps, which
 * have stamps, and in steps that are only counted. */
#include "tests/host/test.h"
#include "tests/standin/standin.h"

#include <stdio.h>

#define DEFAULT "KSHIM_FULL=0 "

static const struct run *run_default(const char *scenario)
{
    char command[256];
    snprintf(command, sizeof command, DEFAULT "%s", scenario);
    const struct run *run = run_both(command);
    assert_string_equal(run->err, "");
    return run;
}

static const struct run *assert_sampled(const char *scenario, size_t kernels)
{
    const struct run *run = run_default(scenario);
    assert_int_equal(trace_kernels(trace_of(run), NULL), kernels);
    assert_int_equal(trace_totals(trace_of(run)).hooked_kernels, kernels);
    return run;
}

static const struct run *assert_only_counted(const char *variants)
{
    char command[128];
    snprintf(command, sizeof command, "KSHIM_BUDGET=0%% linked counted %s", variants);
    const struct run *run = run_default(command);
    const struct trace *trace = trace_of(run);
    size_t counted = 0, steps = 0;
    FOR_RECORDS (record, trace, TRACE_COST)
        counted = record->cost.counted_kernels;
    FOR_RECORDS (record, trace, TRACE_STEP)
        steps += record->step.index && !record->step.broken;
    assert_true(counted > 4 * trace_kernels(trace, NULL));
    assert_int_equal(counted + trace_kernels(trace, NULL), result_of(run, "kernels"));
    assert_int_equal(steps, result_of(run, "steps"));
    return run;
}

TEST(errno_and_dlerror_are_kept)
{
    assert_sampled("linked errno_kept", 1);
    assert_sampled("linked dlerror_after_calls", 1);
    assert_only_counted("");
}

TEST(a_process_without_cuda_is_untouched)
{
    assert_int_equal(run_default("unlinked no_cuda")->trace_count, 0);
    assert_int_equal(run_default("unlinked no_cuda loads_driver")->trace_count, 0);
}

TEST(the_hosts_zstd_and_exceptions_are_its_own)
{
    assert_sampled("linked own_zstd", 1);
    assert_true(trace_count(trace_of(assert_sampled("linked exception", 1)), TRACE_STACK) > 0);
}

TEST(descriptors_may_be_closed_and_reused)
{
    assert_sampled("linked closes_descriptors", 2);
    assert_only_counted("closes");
}

TEST(each_version_has_its_own_wrapper)
{
    assert_sampled("linked per_thread", 1);
    assert_sampled("unlinked looked_up", 3);
    assert_sampled("unlinked looked_up per_thread", 3);
    assert_sampled("unlinked looked_up dlsym", 3);
    assert_sampled("unlinked looked_up dlsym per_thread", 3);
    assert_sampled("unlinked other_versions", 0);
}

TEST(handles_may_be_kernels_and_may_be_reused)
{
    static const char *const scenarios[] = {"linked module_handle_reused",
                                            "linked library_handle_reused"};
    for (size_t i = 0; i < COUNT(scenarios); i++)
        assert_int_equal(trace_kernels(trace_of(assert_sampled(scenarios[i], 2)), "triple"), 1);
    assert_int_equal(result_of(assert_only_counted("reloads"), "reused"), 1);
    assert_int_equal(result_of(assert_only_counted("reloads kernel_handles"), "reused"), 1);
}

TEST(arguments_may_be_null_packed_or_wrong)
{
    assert_only_counted("null_params");
    assert_only_counted("packed");
    assert_only_counted("fails");
}

TEST(attributes_are_passed_on)
{
    const struct run *run = assert_only_counted("attributes");
    assert_int_equal(measure_of(run, "increment", ".attributes"), 2);
    assert_int_equal(measure_of(run, "increment", ".altered"), 0);
}

TEST(a_captured_launch_is_not_counted)
{
    assert_sampled("linked captured_product", 4);
    assert_only_counted("captures");
}

TEST(a_graphs_nodes_are_known_through_every_update)
{
    assert_sampled("linked graph", 6);
    assert_sampled("linked graph_changed whole", 4);
    assert_sampled("linked graph_changed node", 4);
    assert_sampled("linked graph_changed disabled", 3);
}

TEST(each_process_has_a_trace_of_its_own)
{
    assert_int_equal(run_default("linked fork_then_init")->trace_count, 2);
    assert_int_equal(run_default("linked spawn")->trace_count, 2);
    assert_int_equal(run_default("linked exec")->trace_count, 2);
    assert_sampled("linked init_then_fork", 2);
    assert_sampled("linked fork_during_launch", 1);
    assert_only_counted("forks");
}

TEST(a_process_may_end_in_any_way)
{
    const struct run *run = run_default("linked quick_exit");
    assert_int_equal(run->trace_count, 1);
    assert_int_equal(run->traces[0].state, TRACE_CUT);
    assert_sampled("linked exit_in_flight stuck", 1);
    assert_sampled("linked late_calls destructor", 1);
    assert_sampled("linked late_calls before_init", 1);
    assert_sampled("linked late_calls after_init", 2);
    assert_sampled("linked context_reset", 2);
}

TEST(any_memory_may_be_used_and_all_of_it)
{
    assert_sampled("linked chunks", 1);
    assert_sampled("linked pool", 1);
    assert_sampled("linked free_in_window unmap", 3);
    assert_sampled("linked takes_all_memory asks", 1);
}

TEST(nothing_runs_twice)
{
    assert_int_equal(measure_of(assert_sampled("linked device_global", 3), "count_up", ".runs"), 3);
}

TEST(a_kernel_that_waits_for_a_peer_holds_nothing_up)
{
    assert_sampled("linked peers", 2);
    assert_sampled("linked peers destroyed", 2);
    assert_sampled("linked peers allocates", 2);
    assert_sampled("linked peer_thread", 2);
}

/* The timer of `kshim ctl PID cache`. Leaving CUPTI to another tool brings it to a short run. */
static const struct run *run_timed_by_events(const char *scenario)
{
    char command[128];
    snprintf(command, sizeof command, CACHE "CUDA_INJECTION64_PATH=tool.so linked %s", scenario);
    const struct run *run = run_both(command);
    assert_true(trace_next(trace_of(run), NULL, TRACE_CALIBRATION)->calibration.by_events);
    return run;
}

TEST(timing_by_events_gives_a_dependent_launch_no_early_start)
{
    const struct run *run = run_timed_by_events("attributes");
    assert_replayed(run, "increment");
    FOR_RECORDS (record, trace_of(run), TRACE_SAMPLE)
        assert_int_equal(record->sample.duration_ns - STANDIN_GAP_NS,
                         record->sample.state == TRACE_COLD ? STANDIN_COLD_NS : STANDIN_HOT_NS);
}

TEST(timing_by_events_clears_persisting_l2_and_puts_it_back)
{
    const struct run *run = run_timed_by_events("contest pinned");
    assert_int_equal(result_of(run, "set_aside"), STANDIN_L2_BYTES / 2);
    assert_true(trace_next(trace_of(run), NULL, TRACE_CALIBRATION)->calibration.is_cold);
}
