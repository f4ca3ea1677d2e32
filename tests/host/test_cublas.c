/* A cuBLAS call reaches the copy that its caller would have. The scenario makes four products, each
 * of which is a cublasSgemm that calls cublasGemmEx, which launches two kernels. */
#include "tests/host/test.h"

#define PRODUCTS 4

static const struct trace *products_trace(const char *command)
{
    const struct run *run = run_both(command);
    assert_int_equal(result_of(run, "c"), 1 + PRODUCTS * 48);
    assert_counted(trace_of(run), 2UL * PRODUCTS);
    return trace_of(run);
}

static void assert_checked(const char *command)
{
    const struct trace *trace = products_trace(command);
    assert_int_equal(trace_count(trace, TRACE_CHECK), PRODUCTS);
    FOR_RECORDS (record, trace, TRACE_CHECK) {
        assert_non_null(strstr(trace_text(trace, record->check.function), "cublasSgemm"));
        assert_true(record->check.reference_squares > 0 && record->check.error_squares == 0);
        size_t launches = 0;
        FOR_RECORDS (launch, trace, TRACE_LAUNCH)
            launches += launch->launch.call == record->check.call;
        assert_int_equal(launches, 2);
    }
}

TEST(a_copy_out_of_the_global_scope_is_reached)
{
    products_trace("linked products");
}

TEST(each_of_two_copies_gets_its_own_calls)
{
    products_trace("linked products two_copies");
}

TEST(only_the_outermost_call_is_checked)
{
    assert_checked("KSHIM_SHADOW=1 KSHIM_AT=all linked products");
    assert_checked("KSHIM_SHADOW=1 KSHIM_AT=all linked products two_copies");
}

TEST(checks_and_cache_timing_go_together)
{
    assert_checked(CACHE "KSHIM_SHADOW=1 KSHIM_AT=all linked products");
}
