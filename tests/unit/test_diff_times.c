/* The verdicts on time, on runs whose truth is known. */
#include "analyzer/diff/contrast.h"
#include "tests/unit/runs.h"

#include <math.h>

#define RUN(number, ...) ((struct run){.seed = (number), .steps = 40, __VA_ARGS__})
#define QUIET .run_noise = 0.003, .step_noise = 0.02
#define PAIRS 20

static double number_at(json_t *object, const char *key)
{
    assert_true(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

static json_t *first_step(json_t *root)
{
    return json_array_get(json_object_get(root, "steps"), 0);
}

/* The figures are SciPy's: trim_mean, mstats.winsorize, t.ppf and norm.isf. */
static void the_interval_is_that_of_a_trimmed_mean(UNUSED_STATE)
{
    double values[] = {103, 99, 250, 101, 98, 100, 104, 97, 20, 102.5};
    struct certainty certainty = certainty_for(20);
    struct typical typical = typical_of(values, COUNT(values), certainty);
    assert_true(fabs(certainty.deviations - 3.480756404) < 1e-8);
    assert_true(fabs(certainty.deviations * certainty.alone - 2.575829304) < 1e-8);
    assert_true(fabs(typical.value - 100.583333333) < 1e-8);
    assert_true(fabs(typical.half_width - 6.181171065) < 1e-6);
}

static void one_slow_layer_is_found_and_no_other(UNUSED_STATE)
{
    run_write("a.kst", RUN(1, QUIET));
    run_write("b.kst", RUN(2, QUIET, .slowed = "h.7.norm", .factor = 1.1));
    json_t *root = diff("a.kst b.kst", 1), *row = row_named(root, "layers", "h.7.norm");
    assert_json(root, "{'passed': false, 'verdict': 'worse', 'regressions': 1, 'improvements': 0}");
    assert_json(row, "{'verdict': 'slower', 'reason': null, 'kernels_changed': false}");
    assert_true(number_at(row, "low") < 0.1 && 0.1 < number_at(row, "high"));
    assert_true(fabs(number_at(row, "a_ns") - 3000) < 60);
    assert_json(row_named(root, "layers", "h.7.mlp"),
                "{'verdict': 'cannot_tell', 'reason': 'within_least_effect'}");
    assert_contains(kshim("diff a.kst b.kst").out, "B has 1 regression:\n  h.7.norm is slower: ");
    assert_json(diff("b.kst a.kst", 0), "{'verdict': 'better', 'improvements': 1}");
    assert_json(diff("a.kst b.kst --least-effect 20%", 0), "{'regressions': 0, 'inconclusive': 0}");
}

/* Here the layers move by more than the least effect, and each run is very sure of its own. */
static void a_shift_between_processes_is_no_difference(UNUSED_STATE)
{
    int alarms = 0, moved = 0;
    for (uint64_t pair = 0; pair < PAIRS; pair++) {
        run_write("a.kst", RUN(100 + pair, .run_noise = 0.03, .step_noise = 0.005));
        run_write("b.kst", RUN(200 + pair, .run_noise = 0.03, .step_noise = 0.005));
        json_t *root = json_parse(kshim("diff a.kst b.kst --json").out);
        alarms += number_at(root, "regressions") + number_at(root, "improvements") > 0;
        json_t *layers = json_object_get(root, "layers");
        for (size_t i = 0; i < json_array_size(layers); i++)
            moved += fabs(number_at(json_array_get(layers, i), "change")) > 0.05;
    }
    assert_true(moved > 5 * PAIRS);
    assert_in_range(alarms, 0, PAIRS / 10);
}

static void a_handful_of_noisy_steps_is_no_difference(UNUSED_STATE)
{
    int alarms = 0;
    for (uint64_t pair = 0; pair < PAIRS; pair++) {
        run_write("a.kst", (struct run){300 + pair, LEAST_STEPS, .step_noise = 0.1});
        run_write("b.kst", (struct run){400 + pair, LEAST_STEPS, .step_noise = 0.1});
        json_t *root = json_parse(kshim("diff a.kst b.kst --json").out);
        alarms += number_at(root, "regressions") + number_at(root, "improvements") > 0;
        assert_true(number_at(root, "inconclusive") > 0);
    }
    assert_in_range(alarms, 0, PAIRS / 10);
}

static void slow_peers_hide_nothing(UNUSED_STATE)
{
    static const struct {
        const char *slowed, *finding;
        double factor;
        int regressions;
    } cases[] = {
        {"h.*.norm", "h.*.norm (16) is slower", 1.1, 16},
        {"h.[0-7].norm", "h.*.norm (8) is slower", 1.2, 8},
        {"*", "A step's GPU time is slower", 1.1, 49 + 2},
    };
    run_write("a.kst", RUN(1, QUIET));
    for (size_t i = 0; i < COUNT(cases); i++) {
        run_write("b.kst", RUN(2, QUIET, .slowed = cases[i].slowed, .factor = cases[i].factor));
        assert_int_equal(number_at(diff("a.kst b.kst", 1), "regressions"), cases[i].regressions);
        assert_contains(kshim("diff a.kst b.kst").out, cases[i].finding);
    }
}

static void a_layer_of_a_real_trace_is_found(UNUSED_STATE)
{
    const char *layer = "model.layers.7.mlp.up_proj";
    trace_rescale(SAMPLES "llama-graph.kst", "fast.kst", layer, 1 / 1.1);
    json_t *root = diff("fast.kst " SAMPLES "llama-graph.kst", 1);
    assert_json(root, "{'regressions': 1, 'improvements': 0}");
    assert_true(fabs(number_at(row_named(root, "layers", layer), "change") - 0.1) < 0.002);
    assert_json(row_named(root, "errors", layer), "{'reason': 'identical', 'a_op': 'gemm'}");
}

/* A block's two kernels take 2 and 8 us. */
static void block_write(const char *path, const char *second_layer)
{
    script_begin(path);
    for (uint64_t now_ns = 20000; now_ns <= 200000; now_ns += 20000) {
        LAUNCH("add", now_ns, now_ns + 2000, "block");
        LAUNCH("gemm", now_ns + 2000, now_ns + 10000, second_layer);
        script_step(TRACE_DECODE, WARM);
    }
    script_end();
}

static void a_layer_that_took_over_a_part_is_also_given_with_it(UNUSED_STATE)
{
    block_write("a.kst", "block.up");
    block_write("b.kst", "block");
    const char *text = kshim("diff a.kst b.kst").out;
    assert_contains(text, "block is slower: 2.00 us to 10.0 us");
    assert_contains(text, "1 row under it that only one side has: 10.0 us to 10.0 us, +0.0%.");
    assert_contains(text, "block.up is only in A");
}

static void only_doubt_fails_as_inconclusive(UNUSED_STATE)
{
    run_write("a.kst", RUN(1, QUIET));
    run_write("quiet.kst", RUN(2, QUIET));
    run_write("noisy.kst", RUN(3, .step_noise = 0.2));
    run_write("short.kst", (struct run){4, LEAST_STEPS - 1, "head", 2});
    assert_json(diff("a.kst quiet.kst --fail-on inconclusive", 0),
                "{'passed': true, 'verdict': 'cannot_tell', 'inconclusive': 0}");
    assert_contains(kshim("diff a.kst quiet.kst").out, "a slowdown of 5% is ruled out");
    assert_json(row_named(diff("a.kst noisy.kst --fail-on inconclusive", 1), "layers", "head"),
                "{'reason': 'too_noisy', 'inconclusive': true}");
    assert_contains(kshim("diff a.kst noisy.kst").out, "A regression is not ruled out");
    assert_contains(kshim("diff a.kst noisy.kst").out, "  head may be up to ");
    assert_contains(kshim("diff a.kst short.kst").out, "too few steps to judge any time");
    assert_json(row_named(diff("a.kst short.kst", 0), "layers", "head"),
                "{'b_ns': 6016, 'reason': 'too_few_steps', 'low': null, 'high': null}");
    assert_json(diff("a.kst short.kst --fail-on inconclusive", 1), "{'regressions': 0}");
}

static void the_host_may_drift_but_not_without_end(UNUSED_STATE)
{
    run_write("a.kst", RUN(1, QUIET, .idle_ns = 4000000));
    run_write("drift.kst", RUN(2, QUIET, .idle_ns = 5000000));
    run_write("stall.kst", RUN(2, QUIET, .idle_ns = 12000000));
    assert_json(first_step(diff("a.kst drift.kst --fail-on inconclusive", 0)),
                "{'length': {'reason': 'too_noisy'}}");
    assert_json(first_step(diff("a.kst stall.kst", 1)),
                "{'length': {'verdict': 'slower'}, 'gpu_time': {'reason': 'within_least_effect'}}");
}

static void steps_add(int count, uint32_t kind, unsigned flags, uint64_t tokens, uint64_t ns)
{
    for (int i = 0; i < count; i++) {
        run_launch("kernel", "fc", ns);
        script_step_of(kind, flags, tokens);
    }
}

static void only_like_steps_are_compared(UNUSED_STATE)
{
    script_begin("a.kst");
    steps_add(6, TRACE_DECODE, WARM, 1, 10000);
    steps_add(6, TRACE_DECODE, WARM, 2, 20000);
    steps_add(20, TRACE_PREFILL, WARM, 40, 40000);
    steps_add(2, TRACE_PREFILL, WARM, 60, 60000);
    script_end();
    script_begin("b.kst");
    steps_add(9, TRACE_DECODE, COLD, 1, 90000);
    steps_add(9, TRACE_DECODE, WARM | EXAMINED, 1, 90000);
    steps_add(7, TRACE_DECODE, WARM, 1, 10000);
    steps_add(8, TRACE_PREFILL, WARM, 40, 40000);
    steps_add(30, TRACE_PREFILL, WARM, 60, 60000);
    steps_add(1, TRACE_DECODE, WARM | LAST, 1, 90000);
    script_end();
    const char *expected =
        "{'regressions': 0, 'improvements': 0, 'steps': ["
        " {'kind': 'prefill', 'a_steps': 10, 'b_steps': 10, 'gpu_time': {'change': 0.0}},"
        " {'kind': 'decode', 'max_tokens': 1, 'a_steps': 6, 'b_steps': 7},"
        " {'max_tokens': 2, 'a_steps': 6, 'b_steps': 0, 'gpu_time': null}]}";
    assert_json(diff("a.kst b.kst", 0), expected);
    assert_contains(kshim("diff a.kst b.kst").out, "\"decode, 2 tokens\" were not timed");
    assert_json(row_named(diff("a.kst b.kst --at decode", 0), "layers", "fc"), "{'b_ns': 10000}");
    assert_json(diff("a.kst b.kst --at all", 0), "{'regressions': 0}");
}

static void loop_write(const char *path, const char *first, uint64_t ns)
{
    script_begin(path);
    for (int i = 0; i < 10; i++) {
        run_launch(first, NULL, 5000);
        run_launch("solve", NULL, ns);
        script_step(TRACE_OTHER, WARM);
    }
    script_end();
}

static void a_loop_is_matched_when_its_first_kernel_changes(UNUSED_STATE)
{
    loop_write("a.kst", "setup_v1", 10000);
    loop_write("b.kst", "setup_v2", 15000);
    assert_json(row_named(diff("a.kst b.kst", 1), "layers", "solve"),
                "{'verdict': 'slower', 'is_layer': false}");
    assert_contains(kshim("diff a.kst b.kst").out, "\"other (setup_v2)\" is taken for A's");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_interval_is_that_of_a_trimmed_mean),
        TEST(one_slow_layer_is_found_and_no_other),
        TEST(a_shift_between_processes_is_no_difference),
        TEST(a_handful_of_noisy_steps_is_no_difference),
        TEST(slow_peers_hide_nothing),
        TEST(a_layer_of_a_real_trace_is_found),
        TEST(a_layer_that_took_over_a_part_is_also_given_with_it),
        TEST(only_doubt_fails_as_inconclusive),
        TEST(the_host_may_drift_but_not_without_end),
        TEST(only_like_steps_are_compared),
        TEST(a_loop_is_matched_when_its_first_kernel_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
