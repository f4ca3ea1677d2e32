/* Ranges reach the trace from before cuInit on, and another tool's injection is left in place. */
#include "tests/host/test.h"

#include <stdio.h>

static const struct trace_range *range_of(const struct trace *trace, trace_id id)
{
    FOR_RECORDS (record, trace, TRACE_RANGE)
        if (record->range.id == id)
            return &record->range;
    return NULL;
}

/* For each kernel, its ranges from the inside out, and a semicolon. */
static void assert_ranges(const char *command, const char *expected)
{
    const struct trace *trace = trace_of(run_both(command));
    char text[256] = "";
    size_t length = 0;
    FOR_RECORDS (record, trace, TRACE_LAUNCH) {
        if (record->launch.kind != TRACE_KERNEL)
            continue;
        for (const struct trace_range *range = range_of(trace, record->launch.range); range;
             range = range_of(trace, range->parent))
            length += snprintf(text + length, sizeof text - length, "%s ",
                               trace_text(trace, range->text));
        length += snprintf(text + length, sizeof text - length, ";");
    }
    assert_string_equal(text, expected);
}

TEST(each_sort_of_range_holds_its_own_threads_launches)
{
    const char *expected = "started early ;;early ;"
                           "w\u00e9\u20ac registered ;w\u00e9\u20ac ;"
                           "captured ;replay ;";
    assert_ranges("linked nvtx", expected);
    assert_ranges("KSHIM_FULL=0 linked nvtx", expected);
}

TEST(another_tools_injection_stands)
{
    assert_ranges("NVTX_INJECTION64_PATH=/no/such/tool.so linked nvtx", ";;;;;;;");
    assert_ranges("KSHIM_FULL=0 NVTX_INJECTION64_PATH=/no/such/tool.so linked nvtx", ";;;;;;;");
}

TEST(ranges_that_never_end_do_not_crowd_out_new_ones)
{
    assert_ranges("linked nvtx_never_ended", "last r r r r r r r r ;");
}
