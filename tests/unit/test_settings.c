#include "tests/unit/support.h"

#include "traces/settings.h"

static struct settings settings;

static bool parse(const char *variable, const char *value)
{
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        if (strcmp(setting->variable, variable) == 0)
            return setting->parse(&settings, value);
    fail_msg("no setting %s", variable);
    return false;
}

static void switches_and_cache_states_are_read(UNUSED_STATE)
{
    settings_init(&settings);
    assert_true(parse("KSHIM_SHADOW", "1") && settings.shadow);
    assert_true(parse("KSHIM_SHADOW", "Off") && !settings.shadow);
    assert_true(parse("KSHIM_AUDIT", "1") && settings.audit);
    assert_true(parse("KSHIM_FULL", "yes") && settings.full);
    assert_true(parse("KSHIM_CACHE", "hot,cold") && settings.cold && settings.hot);
    assert_true(parse("KSHIM_CACHE", "cold") && settings.cold && !settings.hot);
    assert_true(parse("KSHIM_OUTPUT", "a b.kst"));
    assert_string_equal(settings.output, "a b.kst");
}

static void quantities_take_units(UNUSED_STATE)
{
    assert_true(parse("KSHIM_MAX_PAUSE", "250ms"));
    assert_int_equal(settings.max_pause_ns, 250000000);
    assert_true(parse("KSHIM_MAX_PAUSE", "1.5s"));
    assert_int_equal(settings.max_pause_ns, 1500000000);
    assert_true(parse("KSHIM_MAX_MEMORY", "0.5g"));
    assert_int_equal(settings.max_memory, 512 << 20);
}

static void steps_are_selected(UNUSED_STATE)
{
    const struct step_selector *at = &settings.at;
    assert_true(parse("KSHIM_AT", "all") && at->choice == STEP_ALL);
    assert_true(parse("KSHIM_AT", "17") && at->choice == STEP_NUMBER && at->number == 17);
    assert_true(parse("KSHIM_AT", "prefill") && at->choice == STEP_KIND);
    assert_int_equal(at->kind, TRACE_PREFILL);
    assert_true(parse("KSHIM_AT", "decode:3") && at->choice == STEP_KIND_NUMBER);
    assert_int_equal(at->kind, TRACE_DECODE);
    assert_int_equal(at->number, 3);
}

static void bad_values_change_nothing(UNUSED_STATE)
{
    static const char *const cases[][2] = {
        {"KSHIM_SHADOW", "2"},       {"KSHIM_CACHE", "cold,"},
        {"KSHIM_CACHE", "hot,warm"}, {"KSHIM_AT", "-1"},
        {"KSHIM_AT", "decode:"},     {"KSHIM_AT", "decode:1x"},
        {"KSHIM_AT", "all:1"},       {"KSHIM_AT", "99999999999999999999"},
        {"KSHIM_MAX_PAUSE", "10"},   {"KSHIM_MAX_PAUSE", "0s"},
        {"KSHIM_MAX_PAUSE", "-1s"},  {"KSHIM_MAX_MEMORY", "99999999999999G"},
    };
    static struct settings original;
    settings_init(&settings);
    settings_init(&original);
    for (size_t i = 0; i < COUNT(cases); i++)
        if (parse(cases[i][0], cases[i][1]))
            fail_msg("%s=%s was taken", cases[i][0], cases[i][1]);
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        assert_false(setting->parse(&settings, ""));
    assert_false(
        parse("KSHIM_OUTPUT", memset(scratch_keep(calloc(PATH_MAX + 1, 1)), 'x', PATH_MAX)));
    assert_memory_equal(&settings, &original, sizeof settings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(switches_and_cache_states_are_read),
        TEST(quantities_take_units),
        TEST(steps_are_selected),
        TEST(bad_values_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
