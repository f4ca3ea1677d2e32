/* Which steps a report times. */
#include "tests/unit/script.h"

/* One word a step: its kind (Startup, Prefill, Decode, or U for no record), then w for warm, e for
 * examined, l for last, c for checked and m for a kernel whose time is missing. */
static void steps_write(const char *words)
{
    char *rest = scratch_keep(strdup(words));
    script_begin("t.kst");
    for (uint64_t index = 0; rest; index++) {
        const char *word = strsep(&rest, " ");
        LAUNCH("kernel", 10 * index + 1, 10 * index + 11, .call = index + 1);
        if (strchr(word, 'm'))
            LAUNCH("kernel");
        if (strchr(word, 'c'))
            ADD(TRACE_CHECK, .check = {.call = index + 1, .step = index});
        unsigned flags = (strchr(word, 'w') ? WARM : 0) | (strchr(word, 'e') ? EXAMINED : 0) |
                         (strchr(word, 'l') ? LAST : 0);
        if (*word != 'U')
            script_step((uint32_t)strcspn("SPD", (char[]){*word, 0}), flags);
    }
    script_end();
}

/* The indexes of the timed steps, a digit each. */
static const char *timed(const char *words, const char *options)
{
    steps_write(words);
    json_t *root = report(scratch_keep(string_format("t.kst --by step %s", options)));
    json_t *list = json_object_get(root, "step_list");
    char *digits = scratch_keep(calloc(json_array_size(list) + 1, 1));
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *step = json_array_get(list, i);
        if (json_is_true(json_object_get(step, "timed")))
            digits[count++] = (char)('0' + json_integer_value(json_object_get(step, "index")));
    }
    assert_int_equal(json_integer_value(json_object_get(root, "steps")), count);
    assert_int_equal(json_integer_value(json_object_get(root, "wall_ns")), 10 * count);
    return digits;
}

static void only_undisturbed_warm_steps_are_timed(UNUSED_STATE)
{
    assert_string_equal(timed("S P D Dwec Dw Dw Pw Dwl", ""), "456");
    assert_string_equal(timed("S P D Dw Dwm U", ""), "3");
    assert_string_equal(timed("S D Dwm Dwm", ""), "23");
}

static void a_measured_kind_keeps_its_best_steps(UNUSED_STATE)
{
    assert_string_equal(timed("S P Pwec Pwl Dw", ""), "34");
    assert_string_equal(timed("S P Pwec D Dw", ""), "14");
    assert_string_equal(timed("S Pec D Dw", ""), "13");
    assert_string_equal(timed("Sec D Dw Uc", ""), "2");
}

static void short_runs_fall_back_tier_by_tier(UNUSED_STATE)
{
    assert_string_equal(timed("S P D Dwl", ""), "3");
    assert_string_equal(timed("S P Dl", ""), "12");
    assert_string_equal(timed("Sec Decl", ""), "1");
    assert_string_equal(timed("Secl", ""), "0");
    assert_string_equal(timed("S U", ""), "0");
    assert_string_equal(timed("U", ""), "0");
}

static void at_picks_steps(UNUSED_STATE)
{
    const char *steps = "S P D Dwec Dw Dw Dwl";
    assert_string_equal(timed(steps, "--at all"), "0123456");
    assert_string_equal(timed(steps, "--at 3"), "3");
    assert_string_equal(timed(steps, "--at 0"), "0");
    assert_string_equal(timed(steps, "--at decode"), "45");
    assert_string_equal(timed(steps, "--at decode:0"), "2");
    assert_string_equal(timed(steps, "--at prefill"), "1");
}

static void at_restricts_the_checks_too(UNUSED_STATE)
{
    steps_write("S Pec D Dwec Dw");
    assert_json(report("t.kst"), "{'checks': [{'step': 1}, {'step': 3}]}");
    assert_json(report("t.kst --at decode"),
                "{'checks': [{'step': 3}], 'layers': [{'checks': 1}]}");
    assert_json(report("t.kst --at 4"), "{'checks': [], 'layers': [{'local_error': null}]}");
}

static void at_must_match_a_step(UNUSED_STATE)
{
    static const char *const commands[] = {"report t.kst --at 3", "report t.kst --at prefill",
                                           "report t.kst --at decode:2 --json"};
    steps_write("S D Dw");
    for (size_t i = 0; i < COUNT(commands); i++) {
        struct outcome outcome = kshim(commands[i]);
        assert_int_equal(outcome.status, 2);
        assert_string_equal(outcome.out, "");
        assert_contains(outcome.err, "no step matches --at");
    }
}

static void the_table_owns_up_to_second_best_steps(UNUSED_STATE)
{
    steps_write("S D Dw");
    assert_lacks(kshim("report t.kst").out, "Includes");
    assert_contains(kshim("report t.kst --at 1").out, "Includes a cold step");
    steps_write("S Dwec");
    assert_contains(kshim("report t.kst").out, "kshim's own pauses");
}

static void variants_are_groups_and_the_largest_are_shown(UNUSED_STATE)
{
    script_begin("t.kst");
    for (uint64_t i = 0; i < 6; i++) {
        char *name = scratch_keep(string_format("loop%d", (int)i));
        LAUNCH(name, 100 * i + 1, 100 * i + 10 + i, .call = i + 1);
        script_step(TRACE_OTHER, WARM);
    }
    ADD(TRACE_CHECK, .check = {.call = 1, .error_squares = 1, .reference_squares = 4});
    script_end();
    assert_json(report("t.kst"), "{'step_kinds': [{'kind': 'other', 'variant': 'loop0'},"
                                 " {}, {}, {}, {}, {'variant': 'loop5', 'median_ns': 14}]}");
    const char *table = kshim("report t.kst").out;
    assert_contains(table, "other (loop2): per step");
    assert_lacks(table, "other (loop1): per step");
    assert_contains(table, "Not shown: 2 smaller kinds");
    assert_contains(table, "5.0e-01");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_undisturbed_warm_steps_are_timed),
        TEST(a_measured_kind_keeps_its_best_steps),
        TEST(short_runs_fall_back_tier_by_tier),
        TEST(at_picks_steps),
        TEST(at_restricts_the_checks_too),
        TEST(at_must_match_a_step),
        TEST(the_table_owns_up_to_second_best_steps),
        TEST(variants_are_groups_and_the_largest_are_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
