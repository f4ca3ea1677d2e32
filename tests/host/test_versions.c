/* However a function is found, its wrapper is that of the version that the driver gave. */
#include "tests/host/test.h"

static void assert_looked_up(const char *command, int per_thread_launches)
{
    const struct run *run = run_both(command);
    assert_int_equal(result_of(run, "runs"), 3);
    assert_int_equal(result_of(run, "per_thread_launches"), per_thread_launches);
    assert_counted(trace_of(run), 3);
}

TEST(linked)
{
    const struct run *run = run_both("linked simple");
    assert_int_equal(measure_of(run, "per_thread_launches", ""), 0);
    assert_int_equal(trace_kernels(trace_of(run), "increment"), 1);
    assert_counted(trace_of(run), 1);
}

TEST(linked_for_the_per_thread_stream)
{
    const struct run *run = run_both(CACHE "linked per_thread");
    assert_int_equal(result_of(run, "x"), 1);
    assert_int_equal(measure_of(run, "per_thread_launches", ""), 1);
    assert_counted(trace_of(run), 1);
    assert_replayed(run, "increment");
}

TEST(through_dlsym)
{
    assert_looked_up("unlinked looked_up dlsym", 0);
    assert_looked_up("unlinked looked_up dlsym per_thread", 3);
}

TEST(through_get_proc_address)
{
    assert_looked_up("unlinked looked_up", 0);
    assert_looked_up("unlinked looked_up per_thread", 3);
}

TEST(older_and_newer_versions_come_back_untouched)
{
    const struct run *run = run_both("unlinked other_versions");
    assert_int_equal(result_of(run, "old_untouched"), 1);
    assert_int_equal(result_of(run, "old_symbol_untouched"), 1);
    assert_int_equal(result_of(run, "new_untouched"), 1);
    assert_int_equal(result_of(run, "new_answer"), 42);
    assert_int_equal(result_of(run, "unknown_found"), 0);
}
