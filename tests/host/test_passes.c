/* The steps of servers: batches that change size, several threads, and work after the model's. */
#include "tests/host/test.h"

/* A letter for each step after start-up: Prefill, Decode or Other, in lower case while cold. */
static void assert_kinds(const char *command, const char *expected)
{
    char kinds[32] = "";
    const struct trace *trace = trace_of(run_both(command));
    FOR_RECORDS (record, trace, TRACE_STEP) {
        assert_in_range(record->step.index, 0, sizeof kinds - 2);
        kinds[record->step.index] = (record->step.warm ? "SPDO" : "spdo")[record->step.kind];
    }
    assert_string_equal(kinds + 1, expected);
}

TEST(the_rows_of_the_output_layer_tell_the_kind)
{
    assert_kinds("linked batches selects m.gguf", "pdDdpPP");
}

TEST(failing_that_the_sizes_do)
{
    assert_kinds("linked batches m.gguf", "pdDdDppP");
}

TEST(and_with_no_products_the_first_grid_does)
{
    assert_kinds("linked rows_in_grid m.gguf", "pdDpD");
}

TEST(the_first_prefill_is_examined_before_its_grid_proves_it_one)
{
    const struct trace *trace =
        trace_of(run_both(CACHE "KSHIM_AT=prefill:0 linked rows_in_grid m.gguf"));
    assert_int_equal(trace_count(trace, TRACE_STEP), 6);
    FOR_RECORDS (record, trace, TRACE_STEP)
        assert_int_equal(record->step.examined, record->step.index == 1);
}

static void assert_whole_passes(const char *command, size_t passes, size_t kernels_each)
{
    const struct trace *trace = trace_of(run_both(command));
    assert_int_equal(trace_count(trace, TRACE_STEP), 1 + passes);
    FOR_RECORDS (step, trace, TRACE_STEP) {
        size_t kernels = 0;
        FOR_RECORDS (record, trace, TRACE_LAUNCH) {
            if (record->launch.step != step->step.index || record->launch.kind != TRACE_KERNEL)
                continue;
            assert_int_equal(record->launch.thread, step->step.thread);
            kernels++;
        }
        assert_int_equal(kernels, step->step.index ? kernels_each : 0);
    }
}

TEST(threads_that_share_a_model_have_steps_of_their_own)
{
    assert_whole_passes("linked shared_model m.gguf", 6, 8);
    assert_whole_passes("linked shared_model short_lived m.gguf", 120, 8);
}

TEST(a_pointer_left_over_in_a_large_struct_does_not_end_a_pass)
{
    assert_whole_passes("linked leftovers m.gguf", 3, 19);
    assert_whole_passes("linked leftovers embedding m.gguf", 3, 19);
}

static void assert_junk_names_nothing(const char *command)
{
    const struct trace *trace = trace_of(run_both(command));
    size_t last_norms = 0;
    FOR_RECORDS (record, trace, TRACE_LAUNCH) {
        if (strcmp(trace_text(trace, record->launch.layer), "blk.3.norm") != 0)
            continue;
        assert_string_equal(trace_text(trace, record->launch.name), "closure");
        last_norms++;
    }
    assert_int_equal(last_norms, 3);
}

TEST(junk_that_equals_a_norm_far_ahead_names_nothing)
{
    assert_junk_names_nothing("linked junk_ahead m.gguf");
    assert_junk_names_nothing("linked junk_ahead early m.gguf");
}

TEST(a_loop_after_the_model_is_not_one_endless_step)
{
    const struct trace *trace = trace_of(run_both("linked transformer then_a_loop m.gguf"));
    assert_in_range(trace_count(trace, TRACE_STEP), 500, 1000);
}
