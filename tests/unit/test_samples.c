/* The sample traces, against what is known of the models that made them. */
#include "tests/unit/support.h"

#include <sys/stat.h>

static double number_at(json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static json_t *decode_report(const char *sample, const char *options)
{
    return report(scratch_keep(string_format("'" SAMPLES "%s' --at decode %s", sample, options)));
}

static void assert_adds_up(json_t *root, size_t blocks)
{
    json_t *layers = json_object_get(root, "layers");
    double time_ns = 0, idle_ns = 0;
    for (size_t i = 0; i < json_array_size(layers); i++) {
        time_ns += number_at(json_array_get(layers, i), "time_ns");
        idle_ns += number_at(json_array_get(layers, i), "idle_ns");
    }
    assert_json(root, "{'complete': true, 'dropped': 0, 'unhooked': 0}");
    assert_int_equal(idle_ns, number_at(root, "idle_ns"));
    assert_int_equal(time_ns + idle_ns, number_at(root, "wall_ns"));
    assert_int_equal(json_array_size(json_object_get(root, "blocks")), blocks);
    assert_true(number_at(json_object_get(root, "coverage"), "named") > 0.85);
}

/* Rounding to bf16 costs about 2^-9 of an output. */
static void assert_llama(const char *sample)
{
    json_t *root = decode_report(sample, "");
    assert_adds_up(root, 16);
    assert_adds_up(decode_report(sample, "--names structure"), 16);
    assert_json(row_named(root, "layers", "model.layers.3.input_layernorm"),
                "{'step_launches': 8}");
    json_t *down = row_named(root, "layers", "model.layers.3.mlp.down_proj");
    assert_json(down, "{'named_by': 'checkpoint', 'beyond_bound': 0}");
    assert_true(number_at(down, "checks") >= 1);
    assert_in_range(1e6 * number_at(down, "local_error"), 1500, 2000);
    assert_true(number_at(down, "cold_ns") > number_at(down, "hot_ns"));
}

static void eager_llama_has_every_figure(UNUSED_STATE)
{
    assert_llama("llama-decode.kst");
}

/* All but cuDNN's attention, which is closed. */
static void its_kernels_are_checked_and_run_again(UNUSED_STATE)
{
    json_t *root = decode_report("llama-decode.kst", "");
    assert_true(number_at(json_object_get(root, "coverage"), "checked_kernels") > 0.9);
    assert_true(number_at(json_object_get(root, "reruns"), "launches") > 700);
    assert_true(number_at(row_named(root, "layers", "model.norm"), "checks") >= 8);
    json_t *first = json_array_get(json_object_get(root, "unchecked"), 0);
    assert_contains(json_string_value(json_object_get(first, "kernel")), "cudnn");
    assert_int_equal(kshim("check '" SAMPLES "llama-decode.kst'").status, 0);
}

static void the_graph_has_every_figure_too(UNUSED_STATE)
{
    assert_llama("llama-graph.kst");
    assert_contains(kshim("report '" SAMPLES "llama-graph.kst'").out, "\n  layers.* (16) ");
}

/* This sample is from before checks had tolerances and histograms. */
static void an_old_trace_gives_null_for_what_it_lacks(UNUSED_STATE)
{
    json_t *root = decode_report("llama-graph.kst", "");
    assert_json(root, "{'findings': [], 'reruns': {'launches': 0}}");
    assert_json(json_array_get(json_object_get(root, "checks"), 0),
                "{'passed': true, 'launch': null, 'op': null, 'compared': null, 'tolerance': null,"
                " 'ulp_histogram': null, 'types': {'accumulate': null}}");
}

static void the_samples_pass_their_own_gates(UNUSED_STATE)
{
    assert_int_equal(kshim("check '" SAMPLES "llama-graph.kst' --write-gates old").status, 0);
    assert_int_equal(kshim("check '" SAMPLES "llama-graph.kst' --config old").status, 0);
    assert_int_equal(kshim("check '" SAMPLES "llama-decode.kst' --write-gates new").status, 0);
    assert_int_equal(kshim("check '" SAMPLES "llama-decode.kst' --config new").status, 0);
}

static void ggml_has_its_blocks_with_or_without_its_names(UNUSED_STATE)
{
    json_t *root = decode_report("ggml-decode.kst", "");
    assert_adds_up(root, 12);
    assert_true(number_at(row_named(root, "layers", "blk.3.ffn_down"), "cold_ns") > 0);
    assert_adds_up(decode_report("ggml-decode.kst", "--names structure"), 12);
}

/* PyTorch gives 0.1195 for the scaled values, and nothing for the scaled queries. */
static void qwen3_has_one_fault_cancelled_and_the_other_first(UNUSED_STATE)
{
    json_t *root = json_parse(kshim("blame '" SAMPLES "qwen3-planted.kst' --json").out);
    json_t *first = json_array_get(json_object_get(root, "layers"), 0);
    assert_json(root, "{'reproduced': true, 'output': {'layer': 'lm_head', 'logits': true}}");
    assert_json(first, "{'name': 'model.layers.5.self_attn.v_proj', 'cancelled_by': null}");
    assert_in_range(1e4 * number_at(first, "output_error"), 1150, 1240);
    assert_json(row_named(root, "layers", "model.layers.2.self_attn.q_proj"),
                "{'verdict': 'cancelled', 'cancelled_by': 'model.layers.2.self_attn.q_norm', "
                "'cancellers': ['model.layers.2.self_attn.q_norm']}");
}

/* Two requests of 11 decodes, through 16 blocks with two products of this shape. */
static void the_candidate_met_every_shape_as_often_as_the_model_has_it(UNUSED_STATE)
{
    struct outcome outcome = kshim("ab '" SAMPLES "llama-ab.kst' --json");
    json_t *gemv = row_named(json_parse(outcome.out), "candidates", "gemv.cu");
    json_t *shapes = json_object_get(gemv, "shapes");
    assert_int_equal(outcome.status, 0);
    assert_json(gemv, "{'verdict': 'slower', 'rechecked': true}");
    assert_int_equal(json_array_size(shapes), 5);
    assert_json(json_array_get(shapes, 0),
                "{'sizes': 'm 1, n 8192, k 2048, bf16', 'count': 704, 'state': 'cold'}");
}

static void the_step_as_a_graph_takes_what_it_did_in_the_run(UNUSED_STATE)
{
    json_t *root = decode_report("llama-spans.kst", "");
    json_t *spans = json_object_get(json_object_get(root, "timing"), "spans"), *span;
    size_t index;
    assert_int_equal(json_array_size(spans), 16 + 1);
    json_array_foreach(spans, index, span) assert_in_range(
        100 * number_at(span, "graph_cold_ns") / number_at(span, "run_ns"), 95, 105);
    assert_json(row_named(root, "layers", "lm_head"),
                "{'roofline': {'bytes': 131140096, 'bound': 'memory'}}");
}

/* The file's own size, with its names, stacks and frames. */
static void a_long_full_trace_takes_at_most_six_bytes_a_launch(UNUSED_STATE)
{
    struct stat file;
    json_t *root = decode_report("llama-long.kst", "");
    double kernels = number_at(root, "hooked_kernels");
    assert_int_equal(stat(SAMPLES "llama-long.kst", &file), 0);
    assert_adds_up(root, 16);
    assert_true(kernels >= 200000 && number_at(root, "cupti_kernels") == kernels);
    assert_true((double)file.st_size <= 6 * kernels);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(eager_llama_has_every_figure),
        TEST(its_kernels_are_checked_and_run_again),
        TEST(the_graph_has_every_figure_too),
        TEST(an_old_trace_gives_null_for_what_it_lacks),
        TEST(the_samples_pass_their_own_gates),
        TEST(ggml_has_its_blocks_with_or_without_its_names),
        TEST(qwen3_has_one_fault_cancelled_and_the_other_first),
        TEST(the_candidate_met_every_shape_as_often_as_the_model_has_it),
        TEST(the_step_as_a_graph_takes_what_it_did_in_the_run),
        TEST(a_long_full_trace_takes_at_most_six_bytes_a_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
