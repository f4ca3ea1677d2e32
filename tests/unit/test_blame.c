/* The figures and verdicts of `kshim blame`, from probes whose answers are known. */
#include "tests/unit/blames.h"

#define UNRESOLVED "'verdict': 'unresolved', 'output_error': null, 'share': null, 'kl': null"

static json_t *finish(void)
{
    BLAMED(TRACE_DECODE, .is_logits = true, .reproduced = true, .took_ns = 1500000000);
    script_end();
    return blame_json("");
}

static void layers_are_ranked_by_their_effect(UNUSED_STATE)
{
    blames_begin();
    blames_linear("damped", 0.01, 0.002, 32);
    blames_linear("amplified", 0.001, 0.006, 8);
    blames_linear("carried", 0.002, 0.003, 16);
    json_t *root = finish();
    assert_json(root,
                "{'noise_floor': 0.01, 'kind': 'decode', 'steps': [1], 'seconds': 1.5, "
                "'reproduced': true, 'refused': [], 'what_ifs': [], 'output': {'layer': "
                "'lm_head', 'tensor': 'D', 'type': 'bf16', 'rows': 4, 'columns': 32000, "
                "'logits': true}, 'layers': ["
                "{'name': 'amplified', 'verdict': 'amplified', 'local_error': 0.001, "
                "'output_error_bound': null, 'top1': 0.75, 'time_ns': 1000, 'precision': null}, "
                "{'name': 'carried', 'verdict': 'carried', 'cancelled_by': null}, "
                "{'name': 'damped', 'verdict': 'damped'}, "
                "{'name': 'lm_head', 'output_error': 0.0, 'share': 0.0}]}");
    assert_real(LAYER(root, "amplified"), "output_error", 0.006);
    assert_real(LAYER(root, "amplified"), "share", 36.0 / 49);
    assert_real(LAYER(root, "damped"), "kl", 4e-6);
}

static void the_smallest_clear_gain_is_taken(UNUSED_STATE)
{
    blames_begin();
    uint64_t clear = SOURCE("clear", "gemm", .local_error = 0.001);
    PROBE(clear, .gain = 32, .moved = hypot(NOISE, 32 * 0.0009));
    PROBE(clear, .gain = 256, .moved = 0.12);
    PROBE(clear, .gain = 64, .moved = hypot(NOISE, 64 * 0.001), .kl = NOISE_KL / 64 / 65);
    uint64_t faint = SOURCE("faint", "gemm", .local_error = 0.001);
    PROBE(faint, .gain = 200, .moved = 2.1 * NOISE);
    PROBE(faint, .gain = 300, .moved = hypot(NOISE, 300 * 0.0001));
    json_t *root = finish();
    assert_real(LAYER(root, "clear"), "output_error", 0.001);
    assert_json(LAYER(root, "clear"), "{'kl': 0.0}");
    assert_real(LAYER(root, "faint"), "output_error", 0.0001);
}

static void a_resolved_swap_needs_no_second_gain(UNUSED_STATE)
{
    blames_begin();
    uint64_t launch = SOURCE("bug", "gemm", .local_error = 0.25, .fails = true);
    PROBE(launch, .gain = -1, .moved = 3.5 * NOISE);
    PROBE(launch, .gain = 2, .moved = 1);
    PROBE(SOURCE("overflow", "gemm", .local_error = 0.25), .gain = -1, .moved = INFINITY);
    json_t *root = finish();
    assert_real(LAYER(root, "bug"), "output_error", NOISE * sqrt(3.5 * 3.5 - 1));
    assert_json(root, "{'layers': [{'name': 'overflow', 'output_error': 1.7976931348623157e308, "
                      "'share': 1.0, 'verdict': 'amplified'}, {'name': 'bug', 'share': 0.0}, {}]}");
}

static void what_is_not_known_is_unresolved(UNUSED_STATE)
{
    blames_begin();
    uint64_t launch = SOURCE("quiet", "gemm", .local_error = 0.001);
    PROBE(launch, .gain = 50, .moved = 0.5 * NOISE);
    PROBE(launch, .gain = 500, .moved = 1.5 * NOISE);
    launch = SOURCE("saturated", "gemm", .local_error = 0.001);
    PROBE(launch, .gain = 64, .moved = 0.5);
    PROBE(launch, .gain = 128, .moved = 0.55);
    PROBE(SOURCE("alone", "gemm", .local_error = 0.001), .gain = 64, .moved = 0.5);
    PROBE(SOURCE("infinite", "gemm", .local_error = 0.001), .gain = 64, .moved = INFINITY);
    json_t *root = finish();
    assert_json(LAYER(root, "quiet"), "{" UNRESOLVED ", 'local_error': 0.001, 'spread': null}");
    assert_real(LAYER(root, "quiet"), "output_error_bound", 1.5 * NOISE / 500);
    static const char *const names[] = {"saturated", "alone", "infinite"};
    for (size_t i = 0; i < COUNT(names); i++) {
        assert_json(LAYER(root, names[i]), "{" UNRESOLVED ", 'output_error_bound': null}");
        assert_contains(json_string_value(json_object_get(LAYER(root, names[i]), "reason")),
                        "not linear");
    }
}

static void nondeterminism_counts_as_noise(UNUSED_STATE)
{
    blames_begin();
    blames_linear("a", 0.002, 0.003, 16);
    BLAMED(TRACE_DECODE, .repeat_moved = 0.06);
    script_end();
    assert_json(blame_json(""), "{'noise_floor': 0.06, 'reproduced': false}");
    assert_json(LAYER(blame_json(""), "a"), "{" UNRESOLVED "}");
}

static void there_may_be_no_noise(UNUSED_STATE)
{
    blames_begin();
    uint64_t live = SOURCE("live", "gemm", .local_error = 0.001, .noise = NO_NOISE);
    uint64_t dead = SOURCE("dead", "gemm", .local_error = 0.001, .noise = NO_NOISE);
    PROBE(live, .gain = 1, .moved = 0);
    PROBE(live, .gain = 4, .moved = 0.004);
    PROBE(live, .gain = 8, .moved = 0.008);
    PROBE(dead, .gain = 512, .moved = 0);
    BLAMED(TRACE_DECODE, .reproduced = true);
    script_end();
    assert_json(blame_json(""), "{'layers': [{'name': 'live', 'output_error': 0.001, 'kl': null, "
                                "'top1': null}, {'output_error': 0.0, 'verdict': 'damped'}, {}]}");
}

static void a_norm_cancels_a_scale(UNUSED_STATE)
{
    blames_begin();
    uint64_t q = blames_hidden("q_proj");
    blames_echo(q, q, 0, 2, 2);
    blames_echo(q, SOURCE("k_proj", "gemm", .local_error = 0), 0, 0, 0);
    blames_echo(q, SOURCE("q_norm", "square", .local_error = 0), 0, 8, 4);
    blames_echo(q, SOURCE("q_norm", "multiply", .local_error = 0), 0, 1.0 / 256, 1);
    blames_echo(q, SOURCE("o_proj", "gemm", .local_error = 0), 0, 1.0 / 128, 0.5);
    ADD(TRACE_KEPT, .kept = {1, 0});
    json_t *layer = LAYER(finish(), "q_proj");
    assert_json(layer, "{'verdict': 'cancelled', 'cancelled_by': 'q_norm', 'cancelled_in': "
                       "'multiply', 'cancellers': ['q_norm'], 'kept_by': null, 'reason': null, "
                       "'output_error': null, 'sources': [{'fails': true, 'altered': false, "
                       "'verdict': 'cancelled', 'cancelled_by': 'q_norm'}]}");
    assert_real(layer, "output_error_bound", 1.2 * NOISE / 8);
    assert_json(
        blame_json("--layer 'q_p*'"),
        "{'path_of': {'layer': 'q_proj', 'gain': 8.0}, 'path': [{'own': 0.25, 'present': true}, "
        "{'own': 0.0}, {'kernel': 'square', 'own': 1.0, 'random': 0.5, 'cancels': false}, "
        "{'layer': 'q_norm', 'cancels': true}, {'cancels': false, 'present': false}]}");
    const char *text = blame_text("");
    assert_contains(text, "q_proj is worse than declared. Its error of 2.5e-01 is cancelled by "
                          "q_norm (multiply). It moves the output by less than 1.5e-03.\n");
    assert_contains(text, "Next: kshim blame t.kst --layer q_proj");
    assert_contains(blame_text("--layer q_proj"), "4.9e-04  1.2e-01  <- cancels\n");
}

/* The second norm is fused with the sum, and writes its clean tensor first. */
static void every_later_norm_cancels_a_constant(UNUSED_STATE)
{
    blames_begin();
    uint64_t shift = blames_hidden("c_proj");
    blames_echo(shift, shift, 0, 2, 2);
    blames_echo(shift, SOURCE("ln_1", "norm", .local_error = 0), 0, NOISE, 1);
    blames_echo(shift, SOURCE("c_attn", "gemm", .local_error = 0), 0, NOISE, 1);
    uint64_t fused = SOURCE("ln_2", "add_norm", .local_error = 0);
    blames_echo(shift, fused, 0, NOISE, 1);
    blames_echo(shift, fused, 1, 1, 1);
    blames_echo(shift, SOURCE("c_fc", "gemm", .local_error = 0), 0, NOISE, 1);
    blames_echo(shift, SOURCE("mlp", "add", .local_error = 0), 0, 1, 1);
    blames_echo(shift, SOURCE("aside", "gemm", .local_error = 0), 0, 0, 2 * NOISE);
    blames_echo(shift, SOURCE("ln_f", "norm", .local_error = 0), 0, NOISE, 1);
    assert_json(LAYER(finish(), "c_proj"),
                "{'cancelled_by': 'ln_1', 'cancellers': ['ln_1', 'ln_2', 'ln_f']}");
    assert_contains(blame_text(""),
                    "removed again by 2 later layers, ending with ln_f. No later step was seen");
}

static void an_error_that_a_later_step_reads_is_carried(UNUSED_STATE)
{
    blames_begin();
    uint64_t early = blames_hidden("early"), late = blames_hidden("late");
    uint64_t cache = SOURCE("cache", "append", .local_error = 0);
    blames_echo(early, early, 0, 2, 2);
    blames_echo(early, cache, 0, 1, 1);
    blames_echo(early, cache, 1, NOISE, 1);
    blames_echo(late, cache, 1, 1, 1);
    blames_launch("attention", "closed", 1000);
    blames_echo(late, SOURCE("o_proj", "gemm", .local_error = 0), 0, NOISE, 1);
    ADD(TRACE_KEPT, .kept = {1, cache, 1});
    json_t *root = finish();
    assert_json(LAYER(root, "early"), "{'verdict': 'cancelled', 'kept_by': null}");
    assert_json(
        LAYER(root, "late"),
        "{'verdict': 'carried', 'kept_by': 'cache', 'cancelled_by': null, 'cancellers': []}");
    assert_contains(blame_text(""), "it stays in what cache wrote");
}

static void a_canceller_may_have_no_reference(UNUSED_STATE)
{
    blames_begin();
    uint64_t keys = blames_hidden("k_proj");
    blames_echo(keys, keys, 0, 2, 2);
    blames_launch("attention", "closed", 1000);
    blames_echo(keys, SOURCE("o_proj", "gemm", .local_error = 0), 0, NOISE, 1);
    finish();
    assert_contains(blame_text(""), "A kernel with no reference runs before that one");
}

static void a_small_effect_alone_is_not_a_cancellation(UNUSED_STATE)
{
    blames_begin();
    uint64_t launch = SOURCE("like random", "gemm", .local_error = 0.25, .fails = true);
    PROBE(launch, .gain = -1, .moved = 0.05, .followed = true);
    PROBE(launch, TRACE_SHUFFLED, .gain = 1, .moved = 0.2, .followed = true);
    assert_json(LAYER(finish(), "like random"), "{'verdict': 'damped', 'cancelled_by': null}");
}

static void where_random_error_is_faint_too_the_path_decides(UNUSED_STATE)
{
    for (int goes_round = 0; goes_round <= 1; goes_round++) {
        blames_begin();
        uint64_t launch = SOURCE("faint", "gemm", .local_error = 0.25, .fails = true);
        PROBE(launch, .gain = 8, .moved = 0, .followed = true);
        PROBE(launch, TRACE_SHUFFLED, .gain = 8, .moved = 4.5 * NOISE, .followed = true);
        blames_echo(launch, launch, 0, 2, 2);
        blames_echo(launch, SOURCE("norm", "norm", .local_error = 0), 0, NOISE, 1);
        blames_echo(launch, SOURCE("sum", "add", .local_error = 0), 0, goes_round ? 1 : 0, 1);
        assert_json(LAYER(finish(), "faint"),
                    goes_round ? "{" UNRESOLVED "}"
                               : "{'verdict': 'cancelled', 'cancelled_by': 'norm'}");
    }
}

static void a_layer_adds_its_sources_in_quadrature(UNUSED_STATE)
{
    blames_begin();
    blames_linear("sum", 0.001, 0.003, 16);
    blames_linear("sum", 0.01, 0.004, 16);
    blames_linear("led", 0.002, 0.002, 32);
    blames_hidden("led");
    SOURCE("hidden", "copy", .local_error = 0);
    PROBE(SOURCE("hidden", "gemm", .local_error = 0.001), .gain = 100, .moved = NOISE);
    json_t *root = finish();
    assert_real(LAYER(root, "sum"), "output_error", 0.005);
    assert_json(LAYER(root, "sum"),
                "{'verdict': 'damped', 'local_error': 0.01, 'partial': false, "
                "'sources': [{'verdict': 'amplified'}, {'verdict': 'damped'}]}");
    assert_json(LAYER(root, "led"), "{'verdict': 'cancelled', 'partial': true}");
    assert_real(LAYER(root, "led"), "output_error_bound", 0.0025);
    assert_json(LAYER(root, "hidden"), "{" UNRESOLVED "}");
    assert_contains(blame_text(""), ">2.0e-03");
}

static void each_step_may_measure_a_part_of_the_layers(UNUSED_STATE)
{
    static const char *const names[] = {"a", "b", "c"};
    blames_begin();
    for (size_t step = 0; step < COUNT(names); step++) {
        for (size_t i = 0; i < COUNT(names); i++)
            if (i == step)
                blames_linear(names[i], 0.002, 0.003, 32);
            else
                SOURCE(names[i], "gemm", .local_error = NAN, .reason = script_string("no time"));
        BLAMED(TRACE_DECODE, .reproduced = true);
    }
    script_end();
    json_t *root = blame_json("");
    assert_real(json_object_get(root, "coverage"), "measured", 1);
    for (size_t i = 0; i < COUNT(names); i++) {
        assert_json(LAYER(root, names[i]), "{'verdict': 'carried', 'reason': null}");
        assert_real(LAYER(root, names[i]), "output_error", 0.003);
    }
}

static void steps_give_a_median_and_a_spread(UNUSED_STATE)
{
    static const double effects[] = {0.009, 0.003, 0.002};
    blames_begin();
    for (size_t i = 0; i < COUNT(effects); i++) {
        blames_linear("a", 0.002, effects[i], 32);
        blames_linear("seldom", 0.002, i ? 0 : 0.002, 32);
        BLAMED(TRACE_DECODE, .took_ns = i == 1 ? 2000000000 : 1);
    }
    script_end();
    json_t *root = blame_json(""), *spread = json_object_get(LAYER(root, "a"), "spread");
    assert_json(root, "{'steps': [1, 2, 3], 'seconds': 2.0}");
    assert_json(LAYER(root, "a"), "{'verdict': 'carried', 'sources': [{'verdict': 'carried'}]}");
    assert_real(LAYER(root, "a"), "output_error", 0.003);
    real_check(json_array_get(spread, 0), 0.002, __FILE__, __LINE__);
    real_check(json_array_get(spread, 1), 0.009, __FILE__, __LINE__);
    assert_json(LAYER(root, "seldom"), "{" UNRESOLVED "}");
    assert_real(LAYER(blame_json("--at decode:2"), "a"), "output_error", 0.002);
    assert_json(blame_json("--at 1"), "{'steps': [1]}");
}

static void times_come_from_steps_that_were_left_alone(UNUSED_STATE)
{
    static const char *const launches[][2] = {{"a", "gemm"},
                                              {"closed", "attention"},
                                              {"routed", "gemm"},
                                              {"lm_head", "gemm"},
                                              {"sampler", "argmax"}};
    blames_begin();
    blames_linear("a", 0.002, 0.003, 16);
    blames_launch("closed", "attention", 1000);
    SOURCE("routed", "gemm", .local_error = 0.002, .reason = script_string("the host read data"));
    uint64_t output = SOURCE("lm_head", "gemm", .local_error = 0);
    blames_launch("sampler", "argmax", 1000);
    BLAMED(TRACE_DECODE, .output = output);
    for (size_t i = 0; i < COUNT(launches); i++)
        blames_launch(launches[i][0], launches[i][1], i == 1 ? 400 : 100);
    script_step(TRACE_DECODE, WARM);
    script_end();
    assert_json(
        blame_json("--at 1"),
        "{'coverage': {'measured': 0.25, 'no_reference': 0.5}, 'layers': [{'time_ns': 100}, "
        "{'name': 'routed', 'verdict': 'not_measured', 'reason': 'the host read data', "
        "'local_error': 0.002, 'output_error': null}, {'name': 'closed', 'time_ns': 400, "
        "'verdict': 'not_measured', 'local_error': null, 'no_reference': ['attention']}, {}]}");
    assert_contains(blame_text(""), "25.0% was measured and 50.0% has no reference");
}

static void rounded_layer(const char *name, double fp8, double int4)
{
    uint64_t launch = blames_linear(name, 0.002, 0.003, 16);
    trace_id formats[] = {script_string("fp8"), script_string("int4")};
    for (int gain = 1; gain <= 16; gain *= 4)
        PROBE(launch, TRACE_ROUNDED, formats[0], 0.03, gain, hypot(NOISE, gain * fp8));
    PROBE(launch, TRACE_ROUNDED, formats[1], 0.1, 1, hypot(NOISE, int4));
}

static void the_precision_map_leads_with_the_cheapest(UNUSED_STATE)
{
    blames_begin();
    rounded_layer("dear", 0.02, 0.3);
    rounded_layer("cheap", 0.004, 0.04);
    rounded_layer("slow", 0.005, 0.06);
    blames_launch("slow", "reduce", 9000);
    json_t *layer = LAYER(finish(), "cheap"), *map = json_object_get(layer, "precision");
    assert_real(layer, "output_error", 0.003);
    assert_real(json_object_get(map, "fp8"), "output_error", 0.004);
    assert_real(json_object_get(map, "int4"), "output_error", 0.04);
    assert_json(map, "{'fp8': {'local_error': 0.03}, 'int4': {'local_error': 0.1}}");
    const char *text = blame_text("--precision");
    assert_contains(text, "10.0 us  83.3%  5.0e-03  6.0e-02\ncheap ");
    assert_contains(text, "1.00 us  91.7%  4.0e-03  4.0e-02\ndear ");
    assert_contains(blame_text(""), "kshim blame t.kst --precision");
}

static void a_format_that_holds_the_weight_costs_nothing(UNUSED_STATE)
{
    blames_begin();
    PROBE(blames_linear("a", 0.002, 0.003, 16), TRACE_ROUNDED, script_string("bf16"), .gain = 1);
    assert_json(LAYER(finish(), "a"), "{'precision': {'bf16': {'output_error': 0.0}}}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(layers_are_ranked_by_their_effect),
        TEST(the_smallest_clear_gain_is_taken),
        TEST(a_resolved_swap_needs_no_second_gain),
        TEST(what_is_not_known_is_unresolved),
        TEST(nondeterminism_counts_as_noise),
        TEST(there_may_be_no_noise),
        TEST(a_norm_cancels_a_scale),
        TEST(every_later_norm_cancels_a_constant),
        TEST(an_error_that_a_later_step_reads_is_carried),
        TEST(a_canceller_may_have_no_reference),
        TEST(a_small_effect_alone_is_not_a_cancellation),
        TEST(where_random_error_is_faint_too_the_path_decides),
        TEST(a_layer_adds_its_sources_in_quadrature),
        TEST(each_step_may_measure_a_part_of_the_layers),
        TEST(steps_give_a_median_and_a_spread),
        TEST(times_come_from_steps_that_were_left_alone),
        TEST(the_precision_map_leads_with_the_cheapest),
        TEST(a_format_that_holds_the_weight_costs_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
