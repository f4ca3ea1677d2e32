/* Bad settings and missing parts cost one line on standard error, and the program runs on. */
#include "tests/host/test.h"

#include <stdio.h>

TEST(a_good_run_says_nothing)
{
    const struct run *run = run_both(CACHE "KSHIM_SHADOW=1 KSHIM_FULL=1 linked simple");
    char name[64];
    snprintf(name, sizeof name, "kshim.linked.%d.kst", run->pid);
    assert_string_equal(trace_of(run)->file, name);
    assert_string_equal(run->err, "");
}

TEST(a_bad_value_is_named_and_ignored)
{
    static const char *const settings[] = {
        "KSHIM_AUDIT=maybe",     "KSHIM_SHADOW=2",        "KSHIM_CACHE=warm",
        "KSHIM_CACHE=cold,",     "KSHIM_AT=decode:x",     "KSHIM_AT=-1",
        "KSHIM_MAX_PAUSE=10",    "KSHIM_MAX_PAUSE=0s",    "KSHIM_MAX_MEMORY=lots",
        "KSHIM_MAX_MEMORY=-16G", "KSHIM_WEIGHTS=nowhere",
    };
    for (size_t i = 0; i < COUNT(settings); i++) {
        char command[128];
        snprintf(command, sizeof command, "%s linked model", settings[i]);
        const struct run *run = run_both(command);
        assert_one_line(run, settings[i]);
        assert_counted(trace_of(run), 30);
        assert_int_equal(trace_count(trace_of(run), TRACE_SAMPLE), 0);
    }
}

TEST(a_bad_value_stays_on_one_line)
{
    assert_one_line(run_both("KSHIM_CACHE=cold\nhot\033[2J linked simple"), "KSHIM_CACHE=cold");
}

TEST(a_bad_value_leaves_the_good_ones_in_force)
{
    const struct run *run = run_both(CACHE "KSHIM_AT=never linked simple");
    assert_one_line(run, "KSHIM_AT=never");
    assert_replayed(run, "increment");
}

TEST(a_bad_value_is_not_repeated_by_each_child)
{
    assert_one_line(run_both("KSHIM_CACHE=warm unlinked no_cuda"), "KSHIM_CACHE=warm");
}

TEST(the_output_may_be_unwritable)
{
    const struct run *run = run_both(CACHE "KSHIM_OUTPUT=no/such/folder/x.kst linked simple");
    assert_one_line(run, "no/such/folder/x.kst");
    assert_int_equal(run->trace_count, 0);
    assert_int_equal(measure_of(run, "increment", ".runs"), 1);
}

TEST(the_output_is_never_overwritten)
{
    const struct run *run = run_both("KSHIM_OUTPUT=out linked simple");
    char name[64];
    snprintf(name, sizeof name, "out.%d.kst", run->pid);
    assert_string_equal(trace_of(run)->file, name);
    assert_one_line(run, name);
}

static void assert_counted_but_not_timed(const struct run *run, size_t kernels)
{
    assert_one_line(run, "counted but not timed");
    const struct trace *trace = trace_of(run);
    assert_int_equal(trace_kernels(trace, "increment"), kernels);
    assert_int_equal(trace_totals(trace).hooked_kernels, kernels);
    assert_false(trace_totals(trace).timed);
    assert_int_equal(trace_count(trace, TRACE_NOTE), 1);
    assert_int_equal(measure_of(run, "increment", ".runs"), kernels);
}

TEST(cupti_may_be_missing)
{
    assert_counted_but_not_timed(
        run_both("LD_LIBRARY_PATH=" STANDIN_FOLDER "/not_cupti:" STANDIN_FOLDER " linked simple"),
        1);
}

TEST(cupti_may_belong_to_another_profiler)
{
    assert_counted_but_not_timed(run_both("linked own_profiler"), 3);
}
