/* A process that never uses CUDA runs unchanged and writes no trace. */
#include "tests/host/test.h"

static const struct run *assert_untouched(const char *command)
{
    const struct run *run = run_both(command);
    assert_int_equal(run->status, 3);
    assert_string_equal(run->err, "");
    assert_int_equal(run->trace_count, 0);
    return run;
}

TEST(no_thread_descriptor_handler_or_library_is_added)
{
    assert_int_equal(result_of(assert_untouched("unlinked no_cuda"), "driver_loaded"), 0);
}

TEST(nor_with_every_feature_on)
{
    assert_untouched(CACHE "KSHIM_SHADOW=1 KSHIM_FULL=1 KSHIM_OUTPUT=out.kst unlinked no_cuda");
}

TEST(loading_the_driver_is_not_using_it)
{
    assert_int_equal(result_of(assert_untouched("unlinked no_cuda loads_driver"), "cupti_loaded"),
                     0);
}
