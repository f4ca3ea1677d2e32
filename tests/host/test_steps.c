/* Steps are found, KSHIM_AT picks among them, and weights name the layers. */
#include "tests/host/test.h"

#include <stdio.h>

#define STEPS 5
#define LAYERS 3

/* One character a step: x if it has samples. */
static void assert_examined(const char *command, const char *expected)
{
    const struct trace *trace = trace_of(run_both(command));
    char sampled[16] = "", marked[16] = "";
    FOR_RECORDS (record, trace, TRACE_STEP) {
        assert_in_range(record->step.index, 0, sizeof marked - 2);
        sampled[record->step.index] = '-';
        marked[record->step.index] = record->step.examined ? 'x' : '-';
    }
    FOR_RECORDS (record, trace, TRACE_SAMPLE)
        sampled[trace_launch_of(trace, record->sample.launch)->step] = 'x';
    assert_string_equal(sampled, expected);
    assert_string_equal(marked, expected);
}

static size_t kernels_in_step(const struct trace *trace, uint64_t step)
{
    size_t count = 0;
    FOR_RECORDS (record, trace, TRACE_LAUNCH)
        count += record->launch.kind == TRACE_KERNEL && record->launch.step == step;
    return count;
}

static void assert_steps(const struct trace *trace, size_t steps, size_t kernels_each)
{
    assert_int_equal(trace_count(trace, TRACE_STEP), steps);
    FOR_RECORDS (record, trace, TRACE_STEP) {
        assert_int_equal(record->step.kind == TRACE_STARTUP, record->step.index == 0);
        assert_int_equal(record->step.warm, record->step.index > 1);
        assert_int_equal(record->step.last, record->step.index == steps - 1);
        if (record->step.index)
            assert_int_equal(kernels_in_step(trace, record->step.index), kernels_each);
    }
}

TEST(a_loop_with_a_synchronize_has_a_step_for_each_turn)
{
    assert_steps(trace_of(run_both("linked loop")), STEPS, 2);
}

/* The first two turns are start-up: it takes a whole repetition to know that this is a loop. */
TEST(a_loop_with_none_is_found_by_repetition)
{
    assert_steps(trace_of(run_both("linked loop unsynchronized")), STEPS - 1, 2);
}

TEST(a_model_has_a_step_for_each_use_of_its_first_weight)
{
    assert_steps(trace_of(run_both("linked model")), 1 + STEPS, 2UL * LAYERS);
    assert_steps(trace_of(run_both("linked model graph")), 1 + STEPS, 2UL * LAYERS);
}

TEST(the_rows_of_the_first_product_tell_prefill_from_decode)
{
    const struct trace *trace = trace_of(run_both("linked generate"));
    assert_int_equal(trace_count(trace, TRACE_STEP), 1 + STEPS);
    FOR_RECORDS (record, trace, TRACE_STEP) {
        if (!record->step.index)
            continue;
        assert_int_equal(record->step.kind, record->step.index == 1 ? TRACE_PREFILL : TRACE_DECODE);
        assert_int_equal(record->step.tokens, record->step.index == 1 ? 8 : 1);
    }
}

static void assert_checks_only_in(const char *command, uint64_t step)
{
    const struct trace *trace = trace_of(run_both(command));
    assert_int_equal(trace_count(trace, TRACE_CHECK), LAYERS);
    size_t layer = 0;
    FOR_RECORDS (record, trace, TRACE_CHECK) {
        char expected[32];
        snprintf(expected, sizeof expected, "layers.%zu.proj", layer++);
        assert_string_equal(trace_text(trace, record->check.layer), expected);
        assert_int_equal(record->check.step, step);
    }
}

TEST(at_picks_a_step_by_its_kind)
{
    assert_checks_only_in("KSHIM_SHADOW=1 KSHIM_AT=prefill:0 linked generate", 1);
    assert_checks_only_in("KSHIM_SHADOW=1 KSHIM_AT=decode linked generate", 3);
    assert_checks_only_in("KSHIM_SHADOW=1 KSHIM_AT=decode:2 linked generate", 4);
}

TEST(start_up_and_the_first_warm_step_are_examined_by_default)
{
    assert_examined(CACHE "linked loop", "x-x--");
}

TEST(at_picks_the_steps)
{
    assert_examined(CACHE "KSHIM_AT=all linked loop", "xxxxx");
    assert_examined(CACHE "KSHIM_AT=3 linked loop", "---x-");
    assert_examined(CACHE "KSHIM_AT=other linked loop", "--x--");
    assert_examined(CACHE "KSHIM_AT=other:0 linked loop", "-x---");
    assert_examined(CACHE "KSHIM_AT=decode linked loop", "-----");
}

TEST(a_choice_that_no_step_meets_is_pointed_out)
{
    assert_one_line(run_both(CACHE "KSHIM_AT=decode linked loop"), "KSHIM_AT chose no step");
}

/* The first `named` weights of every step carry their names, and the others none. */
static void assert_named(const struct run *run, size_t named)
{
    const struct trace *trace = trace_of(run);
    size_t readers = 0;
    FOR_RECORDS (record, trace, TRACE_LAUNCH) {
        if (strcmp(trace_text(trace, record->launch.name), "reader") != 0)
            continue;
        char expected[32] = "";
        size_t layer = readers++ % LAYERS;
        if (layer < named)
            snprintf(expected, sizeof expected, "layers.%zu.proj", layer);
        assert_string_equal(trace_text(trace, record->launch.layer), expected);
        assert_int_equal(record->launch.named_by,
                         layer < named ? TRACE_NAMED_BY_CHECKPOINT : TRACE_UNNAMED);
    }
    assert_int_equal(readers, STEPS * LAYERS);
}

TEST(a_mapped_checkpoint_names_the_layers)
{
    assert_named(run_both("linked model"), LAYERS);
    assert_named(run_both("linked model graph"), LAYERS);
}

TEST(a_weight_keeps_its_name_while_the_gpu_is_too_busy_to_read_it)
{
    assert_named(run_both("linked model contended"), LAYERS);
}

TEST(a_graph_whose_weights_could_not_be_read_is_named_at_its_next_launch)
{
    const struct trace *trace = trace_of(run_both("linked model graph contended"));
    size_t named = 0;
    FOR_RECORDS (record, trace, TRACE_LAUNCH)
        named += record->launch.layer != 0;
    assert_int_equal(named, (STEPS - 1) * LAYERS);
}

TEST(weights_may_be_cast_on_load)
{
    assert_named(run_both("linked model bf16"), LAYERS);
}

TEST(a_checkpoint_that_was_closed_has_to_be_given)
{
    assert_named(run_both("linked model unmapped"), 0);
    assert_named(run_both("KSHIM_WEIGHTS=model.safetensors linked model unmapped"), LAYERS);
    assert_named(run_both("KSHIM_WEIGHTS=. linked model unmapped"), LAYERS);
}

TEST(weights_that_start_alike_are_told_apart_by_their_ends)
{
    assert_named(run_both("linked model alike"), LAYERS);
}

TEST(equal_weights_get_no_name)
{
    assert_named(run_both("linked model twins"), 1);
}

TEST(a_corrupt_checkpoint_costs_only_the_names)
{
    static const char *const commands[] = {"linked model garbled", "linked model overlong",
                                           "linked model outside"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        const struct run *run = run_both(commands[i]);
        assert_one_line(run, "model.safetensors");
        assert_named(run, 0);
    }
}
