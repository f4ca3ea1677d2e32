/* The shim adds nothing to the global scope but its hooks. */
#include "tests/host/test.h"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_hook(const char *name)
{
    return strcmp(name, "dlsym") == 0 || strcmp(name, "InitializeInjectionNvtx2") == 0 ||
           starts_with(name, "cublas") || starts_with(name, "cupti") ||
           (starts_with(name, "cu") && name[2] >= 'A' && name[2] <= 'Z');
}

TEST(only_hooks_are_exported)
{
    char *rest = run_plain(NM " --dynamic --defined-only " SHIM)->out;
    assert_non_null(strstr(rest, " cuLaunchKernel\n"));
    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        if (!is_hook(strrchr(line, ' ') + 1))
            fail_msg("%s is exported", line);
}

TEST(the_hosts_zstd_is_its_own)
{
    const struct run *run = run_both("linked own_zstd");
    assert_non_null(strstr(run->out, "ZSTD_compress in libzstd.so.1"));
    assert_counted(trace_of(run), 1);
}

TEST(exceptions_work_though_stacks_are_unwound)
{
    const struct run *run = run_both("linked exception");
    assert_int_equal(result_of(run, "caught"), 1);
    assert_null(strstr(run->out, "libunwind"));
    assert_true(trace_count(trace_of(run), TRACE_STACK) > 0);
}
