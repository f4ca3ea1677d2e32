#include "tests/host/test.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static struct CMUnitTest tests[64];
static void (*bodies[COUNT(tests)])(void);
static size_t test_count;
static bool failed;

static void test_run(void **state)
{
    void (**body)(void) = *state;
    failed = true;
    (*body)();
    failed = false;
}

static int test_end(void **state)
{
    (void)state;
    runs_clear(failed);
    return 0;
}

void test_register(const char *name, void (*body)(void))
{
    if (test_count == COUNT(tests))
        abort();
    bodies[test_count] = body;
    tests[test_count] = (struct CMUnitTest){name, test_run, NULL, test_end, &bodies[test_count]};
    test_count++;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests(program_invocation_short_name, tests, test_count, NULL, NULL);
}

static int64_t number_find(const char *text, const char *label, const char *suffix)
{
    char start[128];
    size_t length = (size_t)snprintf(start, sizeof start, "%s%s ", label, suffix);
    for (const char *at = text; (at = strstr(at, start)); at += length)
        if (at == text || at[-1] == '\n')
            return strtoll(at + length, NULL, 10);
    fail_msg("the scenario gave no %s", start);
    return 0;
}

int64_t result_of(const struct run *run, const char *label)
{
    return number_find(run->out, label, "");
}

int64_t measure_of(const struct run *run, const char *label, const char *suffix)
{
    return number_find(run->measures, label, suffix);
}

void assert_no_violations(const struct run *run)
{
    static const char *const counters[] = {"capture_violations", "bad_accesses", "stale_handles",
                                           "shared_restores", "split_edges"};
    for (size_t i = 0; i < COUNT(counters) && strstr(run->measures, counters[0]); i++)
        if (measure_of(run, counters[i], ""))
            fail_msg("the driver counted %s", counters[i]);
}

struct run *run_plain(const char *command)
{
    struct run *run = run_start(NULL, command);
    run_finish(run);
    assert_int_equal(run->status, 0);
    return run;
}

struct run *run_shimmed(const char *command)
{
    struct run *run = run_start(SHIM, command);
    run_finish(run);
    assert_int_equal(run->status, 0);
    assert_no_violations(run);
    return run;
}

struct run *run_both_with(const char *shim, const char *command)
{
    struct run *plain = run_start(NULL, command), *shimmed = run_start(shim, command);
    run_finish(plain);
    run_finish(shimmed);
    assert_string_equal(plain->err, "");
    assert_in_range(plain->status, 0, 9);
    assert_int_equal(shimmed->status, plain->status);
    assert_string_equal(shimmed->out, plain->out);
    assert_no_violations(plain);
    assert_no_violations(shimmed);
    return shimmed;
}

struct run *run_both(const char *command)
{
    return run_both_with(SHIM, command);
}

const struct trace *trace_of(const struct run *run)
{
    assert_int_equal(run->trace_count, 1);
    assert_int_equal(run->traces[0].state, TRACE_COMPLETE);
    return &run->traces[0];
}

void assert_counted(const struct trace *trace, size_t kernels)
{
    assert_int_equal(trace_kernels(trace, NULL), kernels);
    assert_int_equal(trace_timed_kernels(trace, NULL), kernels);
    assert_int_equal(trace_totals(trace).hooked_kernels, kernels);
    assert_int_equal(trace_totals(trace).cupti_kernels, kernels);
}

void assert_replayed(const struct run *run, const char *kernel)
{
    const struct trace *trace = trace_of(run);
    size_t samples = trace_samples(trace, kernel);
    if (!samples)
        fail_msg("%s has no samples", kernel);
    assert_true(measure_of(run, kernel, ".runs") >=
                (int64_t)(trace_kernels(trace, kernel) + samples));
}

void assert_refused(const struct run *run, const char *kernel, const char *reason)
{
    const struct trace *trace = trace_of(run);
    assert_int_equal(trace_samples(trace, kernel), 0);
    assert_int_equal(measure_of(run, kernel, ".runs"), trace_kernels(trace, kernel));
    if (!trace_skipped(trace, TRACE_CACHE, reason))
        fail_msg("nothing was skipped for \"%s\"", reason);
}

void assert_one_line(const struct run *run, const char *words)
{
    const char *end = strchr(run->err, '\n');
    if (strstr(run->err, "kshim: ") != run->err || !end || end[1] || !strstr(run->err, words))
        fail_msg("expected one line about \"%s\"", words);
}
