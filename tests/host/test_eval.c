/* `kshim eval` with the real shim, on the residual scenario. The metric is the bits of an output,
 * and is gated both ways, so that any change fails. */
#include "tests/host/configured.h"

#include <stdio.h>

#define RULES                                                                                      \
    "rules:\n"                                                                                     \
    "- {kernel: rectify, layout: [8, 8, 8, 8], ops: {op: elementwise, formula: x, out: y},\n"      \
    "   tensors: {y: {at: ptr(p0), type: fp32, shape: [4, 32]},\n"                                 \
    "             x: {at: ptr(p1), type: fp32, shape: [4, 32]}}}\n"
#define METRIC(better) "  - {pattern: '^h0 (.*)', better: " better ", max_worse: 0 absolute}\n"

static struct run *evaluate(const char *what_if)
{
    char yaml[1024], command[512];
    snprintf(yaml, sizeof yaml,
             RULES "what_ifs: [%s]\neval:\n  metrics:\n" METRIC("higher") METRIC("lower"), what_if);
    snprintf(command, sizeof command,
             SHIM_FIRST KSHIM_PROGRAM " eval --config %s -- " HOST_FOLDER "/linked residual",
             scratch_file(".yaml", yaml));
    struct run *run = run_start(NULL, command);
    run_finish(run);
    return run;
}

TEST(a_what_if_that_changes_the_result_fails)
{
    const struct run *run = evaluate("{kernel: rectify, scale: 2}");
    assert_int_equal(run->status, 1);
    assert_non_null(strstr(run->out, "(applied "));
    assert_non_null(strstr(run->out, "FAIL: "));
    assert_true(trace_count(trace_of(run), TRACE_WHAT_IF) > 0);
}

TEST(a_what_if_that_changes_nothing_passes)
{
    const struct run *run = evaluate("{kernel: rectify, scale: 1}");
    assert_int_equal(run->status, 0);
    assert_non_null(strstr(run->out, "(applied "));
}

TEST(a_what_if_that_touches_no_launch_is_an_error)
{
    const struct run *run = evaluate("{layer: no.such.layer, scale: 2}");
    assert_int_equal(run->status, 2);
    assert_non_null(strstr(run->err, "touched nothing: no launch matched"));
    assert_string_equal(run->out, "");
}
