/* A CUkernel may stand for a CUfunction, and handles are reused after an unload. */
#include "tests/host/test.h"

TEST(a_kernel_handle_is_named_and_replayed_with_its_globals)
{
    const struct run *run = run_both(CACHE "linked kernel_handle");
    assert_int_equal(result_of(run, "second"), 2);
    assert_int_equal(trace_kernels(trace_of(run), "count_up"), 2);
    assert_replayed(run, "count_up");
}

static void assert_told_apart(const char *command)
{
    const struct run *run = run_both(command);
    assert_int_equal(result_of(run, "reused"), 1);
    assert_int_equal(result_of(run, "x"), 3);
    assert_int_equal(trace_kernels(trace_of(run), "increment"), 1);
    assert_int_equal(trace_kernels(trace_of(run), "triple"), 1);
    assert_replayed(run, "increment");
    assert_replayed(run, "triple");
}

TEST(a_function_handle_is_reused)
{
    assert_told_apart(CACHE "linked module_handle_reused");
}

TEST(a_kernel_handle_is_reused)
{
    assert_told_apart(CACHE "linked library_handle_reused");
}
