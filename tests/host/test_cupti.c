/* Who owns CUPTI, and what becomes of its records. */
#include "tests/host/test.h"

#include <stdio.h>

#define DEFAULT "KSHIM_FULL=0 "

static const char *const styles[] = {"eager", "graph"};

static const struct run *run_styled(const char *command, const char *style)
{
    char all[256];
    snprintf(all, sizeof all, "%s %s", command, style);
    return run_both(all);
}

static void assert_taken(const struct run *run, const char *words, size_t timed)
{
    const struct trace *trace = trace_of(run);
    assert_one_line(run, words);
    assert_non_null(
        strstr(trace_text(trace, trace_next(trace, NULL, TRACE_NOTE)->note.text), words));
    assert_true(trace_totals(trace).cupti_taken);
    assert_int_equal(trace_totals(trace).hooked_kernels, 30);
    assert_int_equal(trace_totals(trace).cupti_kernels, timed);
    assert_int_equal(trace_timed_kernels(trace, NULL), timed);
}

TEST(a_profiler_that_comes_later_gets_all_of_cupti_and_the_loss_is_recorded)
{
    for (size_t i = 0; i < COUNT(styles); i++) {
        const struct run *run = run_styled("linked profiled", styles[i]);
        assert_int_equal(result_of(run, "subscribed"), 1);
        assert_int_equal(result_of(run, "seen"), 10);
        assert_taken(run, "took CUPTI", 10);
    }
}

TEST(so_does_one_that_only_takes_the_buffers)
{
    for (size_t i = 0; i < COUNT(styles); i++) {
        const struct run *run = run_styled("PROFILER_SILENT=1 linked profiled", styles[i]);
        assert_int_equal(result_of(run, "seen"), 10);
        assert_taken(run, "took CUPTI", 10);
    }
}

TEST(one_that_came_first_keeps_it)
{
    const char *commands[] = {"linked profiled first", "PROFILER_SILENT=1 linked profiled first"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        const struct run *run = run_both(commands[i]);
        assert_int_equal(result_of(run, "seen"), 20);
        assert_taken(run, "had CUPTI first", 0);
    }
}

TEST(it_is_left_to_a_tool_that_the_driver_injects)
{
    assert_taken(run_both("CUDA_INJECTION64_PATH=tool.so linked profiled"), "had CUPTI first", 0);
}

TEST(by_default_a_profiler_sees_no_kernel_of_ours_and_stamps_go_on_after_it)
{
    for (size_t i = 0; i < COUNT(styles); i++) {
        const struct run *run = run_styled(DEFAULT "linked profiled", styles[i]);
        const struct trace *trace = trace_of(run);
        uint64_t last_timed_step = 0;
        FOR_RECORDS (record, trace, TRACE_TIME)
            last_timed_step = trace_launch_of(trace, record->time.launch)->step;
        assert_int_equal(result_of(run, "seen"), 10);
        assert_true(last_timed_step > 10);
        assert_false(trace_totals(trace).cupti_taken);
    }
}

TEST(by_default_nothing_is_stamped_under_an_injected_tool)
{
    const struct run *run = run_both(DEFAULT "CUDA_INJECTION64_PATH=tool.so linked profiled");
    assert_int_equal(trace_count(trace_of(run), TRACE_TIME), 0);
}

TEST(the_programs_own_copy_is_used_and_by_default_none_is_loaded)
{
    const struct run *run = run_both("linked cupti_copies own");
    assert_int_equal(measure_of(run, "copies", ""), 1);
    assert_counted(trace_of(run), 1);
    assert_int_equal(measure_of(run_both(DEFAULT "linked cupti_copies"), "copies", ""), 0);
}

static void assert_accounted(const struct run *run, uint64_t launched, uint64_t dropped)
{
    struct trace_totals totals = trace_totals(trace_of(run));
    assert_int_equal(measure_of(run, "increment", ".runs") + measure_of(run, "triple", ".runs"),
                     launched);
    assert_int_equal(totals.hooked_kernels, launched);
    assert_int_equal(totals.cupti_dropped, dropped);
    assert_int_equal(totals.cupti_kernels, launched - dropped);
}

TEST(every_record_of_many_buffers_is_delivered)
{
    for (size_t i = 0; i < COUNT(styles); i++)
        assert_accounted(run_styled("STEPS=20000 linked many_steps", styles[i]), 40000, 0);
}

TEST(a_record_with_no_end_or_a_wild_one_counts_as_dropped)
{
    for (size_t i = 0; i < COUNT(styles); i++) {
        const struct run *run =
            run_styled("STANDIN_CUPTI=invalid STEPS=50 linked many_steps", styles[i]);
        assert_accounted(run, 100, 30);
        assert_int_equal(trace_timed_kernels(trace_of(run), NULL), 70);
    }
}

/* The upload at the start takes one of the 256 buffers, and the download at the end is dropped. */
TEST(buffers_are_bounded_and_what_found_none_counts_as_dropped)
{
    const struct run *run = run_both("STANDIN_CUPTI=stalled STEPS=500 linked many_steps");
    struct trace_totals totals = trace_totals(trace_of(run));
    assert_int_equal(totals.cupti_kernels, 255);
    assert_int_equal(totals.cupti_kernels + totals.cupti_dropped, 1000 + 1);
}
