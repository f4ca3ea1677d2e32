/* dlsym, dlopen, dlerror and errno behave just as without the shim. */
#include "tests/host/test.h"

static void assert_scopes(const char *shim)
{
    const struct run *run = run_both_with(shim, "unlinked scopes");
    assert_int_equal(result_of(run, "default"), 1);
    assert_int_equal(result_of(run, "next_from_program"), 1);
    assert_int_equal(result_of(run, "next_from_library"), 2);
    assert_int_equal(result_of(run, "handle"), 3);
    assert_int_equal(result_of(run, "default_from_local"), 3);
    assert_int_equal(result_of(run, "local_is_global"), 0);
}

TEST(lookups_keep_their_callers_scope)
{
    assert_scopes(SHIM);
}

TEST(so_they_do_in_an_unoptimized_build)
{
    assert_scopes(UNOPTIMIZED_SHIM);
    run_both_with(UNOPTIMIZED_SHIM, "unlinked missing_symbol");
    assert_counted(trace_of(run_both_with(UNOPTIMIZED_SHIM, "unlinked looked_up dlsym")), 3);
}

TEST(a_missing_symbol_gives_the_same_error)
{
    assert_non_null(strstr(run_both("unlinked missing_symbol")->out, "no_such_symbol"));
}

/* For a hooked name, dlerror names libkshim.so as the file that asked. */
TEST(cuda_symbols_are_missing_without_a_driver)
{
    const struct run *run = run_both("unlinked no_driver no_path");
    assert_int_equal(result_of(run, "default"), 0);
    assert_int_equal(result_of(run, "program"), 0);
}

TEST(a_local_driver_stays_local)
{
    const struct run *run = run_both("unlinked no_driver local no_path");
    assert_int_equal(result_of(run, "default"), 0);
    assert_int_equal(result_of(run, "in_driver"), 1);
    assert_int_equal(result_of(run, "not_in_driver"), 0);
}

TEST(hooks_keep_errno)
{
    assert_replayed(run_both(CACHE "linked errno_kept"), "increment");
    assert_one_line(run_both("KSHIM_OUTPUT=no/such/folder linked errno_kept"), "no/such/folder");
}

TEST(hooks_leave_nothing_for_dlerror)
{
    assert_int_equal(result_of(run_both("linked dlerror_after_calls"), "error_left"), 0);
    run_both("LD_LIBRARY_PATH=" STANDIN_FOLDER "/not_cupti linked dlerror_after_calls");
}

TEST(another_interposer_sees_each_launch_once)
{
    static const char *const orders[] = {SHIM " " HOST_FOLDER "/libinterposer.so",
                                         HOST_FOLDER "/libinterposer.so " SHIM};
    for (size_t i = 0; i < COUNT(orders); i++) {
        struct run *run = run_start(orders[i], "linked simple");
        run_finish(run);
        assert_string_equal(run->out, "interposed 1\nx 1\n");
        assert_counted(trace_of(run), 1);
    }
}

TEST(no_private_glibc_symbol_is_used)
{
    const struct run *run = run_plain(READELF " --wide --dyn-syms " SHIM);
    assert_non_null(strstr(run->out, "GLIBC_2."));
    assert_null(strstr(run->out, "GLIBC_PRIVATE"));
}

TEST(only_libc_is_needed)
{
    if (*SANITIZER_RUNTIME)
        skip();
    char *rest = run_plain(READELF " --wide --dynamic " SHIM)->out;
    assert_non_null(strstr(rest, "[libc.so.6]"));
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (strstr(line, "(NEEDED)") && !strstr(line, "[libc.so.6]") && !strstr(line, "[ld-linux"))
            fail_msg("%s", line);
}
