/* The what-ifs of the YAML file. */
#include "tests/unit/launches.h"

#define TWIN "\nreferences: {kernel: k, file: a.ptx, output: bf16}"

static void each_action_is_read_and_put_in_words(UNUSED_STATE)
{
    static const struct what_if expected[] = {
        {"scale by 1.25: layer *.q_proj", .action = WHAT_IF_SCALE, .amount = 1.25},
        {"shift by -.5: kernel a, b in layer c", .action = WHAT_IF_SHIFT, .amount = -0.5},
        {"add noise of 150% with seed 7: layer a", .action = WHAT_IF_NOISE, .amount = 1.5,
         .seed = 7},
        {"round to fp8: layer a", .action = WHAT_IF_ROUND, .precision = PRECISION_FP8},
        {"small (round weights to int4 in groups of 32: layer a)", .action = WHAT_IF_ROUND_WEIGHTS,
         .precision = PRECISION_INT4, .group = 32},
        {"use the reference: kernel k", .action = WHAT_IF_REFERENCE},
        {"use the twin: kernel k", .action = WHAT_IF_TWIN},
        {"drop: layer a", .action = WHAT_IF_DROP},
    };
    struct what_if_list list =
        rules_load("what_ifs:\n"
                   "- {layer: '*.q_proj', scale: 1.25}\n"
                   "- {kernel: [a, b], layer: c, shift: -.5}\n"
                   "- {layer: a, noise: 150%, seed: 7}\n"
                   "- {layer: a, round: fp8}\n"
                   "- {layer: a, round_weights: int4, group: 32, name: small}\n"
                   "- {kernel: k, use: reference}\n"
                   "- {kernel: k, use: twin}\n"
                   "- {layer: a, drop: yes}" TWIN)
            ->what_ifs;
    assert_int_equal(list.count, COUNT(expected));
    for (size_t i = 0; i < list.count; i++) {
        const struct what_if *read = &list.items[i];
        assert_string_equal(read->text, expected[i].text);
        assert_int_equal(read->action, expected[i].action);
        assert_true(read->amount == expected[i].amount);
        assert_int_equal(read->seed, expected[i].seed);
        assert_int_equal(read->precision, expected[i].precision);
        assert_int_equal(read->group, expected[i].group);
    }
}

static void mistakes_are_named_at_their_line(UNUSED_STATE)
{
    static const char *const cases[][2] = {
        {"{layer: a}", "expected an action"},
        {"{scale: 2}", "expected a layer or a kernel"},
        {"{layer: a, scale: 2, shift: 1}", "found scale and shift"},
        {"{layer: a, scael: 2}", "scael"},
        {"{layer: a, scale: 2, seed: 1}", "seed"},
        {"{layer: a, scale: 1e999}", "expected a number"},
        {"{layer: a, scale: [2]}", "expected"},
        {"{layer: [[a]], scale: 2}", "expected"},
        {"{layer: a, noise: -1%}", "expected a size"},
        {"{layer: a, noise: 1, seed: 0.5}", "expected a whole number from 0"},
        {"{layer: a, round: int3}", "int8 or int4"},
        {"{layer: a, round: int4, group: 0}", "expected a whole number from 1"},
        {"{layer: a, round: bf16, group: 8}", "expected no group"},
        {"{layer: a, drop: false}", "expected true"},
        {"{kernel: k, use: other}", "expected reference or twin"},
        {"{kernel: k, use: twin}", "expected a twin under references"},
        {"scale", "expected a what-if"},
        {"~", "expected a what-if"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *error = text_error(scratch_keep(string_format("what_ifs:\n- %s", cases[i][0])));
        assert_contains(error, "k.yaml:2: ");
        assert_contains(error, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RULES_TEST(each_action_is_read_and_put_in_words),
        RULES_TEST(mistakes_are_named_at_their_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
