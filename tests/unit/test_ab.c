/* The verdicts of `kshim ab` on one trace, against figures worked out by hand. */
#include "tests/unit/trials.h"

static void begin(void)
{
    trials_begin("t.kst", "H100");
    trials_candidate(0, "mine");
}

static json_t *mine(const char *options, int status)
{
    return row_named(ab_json(scratch_keep(string_format("t.kst %s", options)), status),
                     "candidates", "mine");
}

static json_t *first_shape(const char *options)
{
    return json_array_get(json_object_get(mine(options, 0), "shapes"), 0);
}

/* Of 16 differences, the interval runs from the third to the fourteenth. */
static void a_shape_is_judged_by_the_interval_of_its_differences(UNUSED_STATE)
{
    begin();
    trials_one_shape(50000);
    TRIAL(0, 1, {50000, 39250}, {60000, 59250}, .spread_ns = 100);
    script_end();
    assert_json(mine("", 0),
                "{'verdict': 'faster', 'speedup': 1.25, 'saved_ns': 40000, 'reason': null, "
                "'rechecked': true, 'holds': null, 'measured_share': 1.0, 'shapes': [{'function': "
                "'cublasGemmEx', 'sizes': 'm 1, n 8192, k 2048, bf16', 'count': 4, 'verdict': "
                "'faster', 'state': 'hot', 'fit': 'one', 'own_ns': 50000, 'candidate_ns': 40000, "
                "'speedup': 1.25, 'difference_ns': -10000, 'low_ns': -10550, 'high_ns': -9450, "
                "'pairs': 16, 'outcome': 'timed', 'reason': null, 'run_ns': 50000, 'rechecks': "
                "['fresh', 'scaled', 'extreme'], 'beyond_limit': null, 'cold': {'verdict': "
                "'cannot_tell', 'difference_ns': 0, 'own_ns': 60000}}]}");
    assert_contains(ab_text("t.kst", 0), "mine is faster: it takes 20.0% less time over 1 shape "
                                         "(-21.1% to -18.9%), a speed-up of 1.250x.");
    assert_json(mine("--least-effect 18.8%", 0), "{'verdict': 'faster'}");
    assert_json(mine("--least-effect 0.19", 0), "{'verdict': 'cannot_tell'}");
}

static void a_difference_must_pass_the_least_effect_and_a_tick(UNUSED_STATE)
{
    static const struct {
        uint64_t own_ns, candidate_ns;
        const char *expected;
    } cases[] = {
        {50000, 49750, "{'verdict': 'cannot_tell'}"}, {50000, 49749, "{'verdict': 'faster'}"},
        {50000, 50250, "{'verdict': 'cannot_tell'}"}, {50000, 50251, "{'verdict': 'slower'}"},
        {1000, 968, "{'verdict': 'cannot_tell'}"},    {1000, 967, "{'verdict': 'faster'}"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        begin();
        trials_one_shape(50000);
        TRIAL(0, 1, {cases[i].own_ns, cases[i].candidate_ns});
        script_end();
        assert_json(mine("", 0), cases[i].expected);
        assert_json(first_shape(""), cases[i].expected);
    }
}

/* The candidate wins cold and loses hot. */
static void the_time_in_the_run_chooses_the_state(UNUSED_STATE)
{
    static const struct {
        uint64_t run_ns;
        const char *expected, *text;
    } cases[] = {
        {59000, "{'state': 'cold', 'fit': 'one', 'verdict': 'faster'}",
         "Judged on 1 shape with a cold cache, as in the run."},
        {51000, "{'state': 'hot', 'fit': 'one', 'verdict': 'slower'}", "slower hot 50.0 us"},
        {80000,
         "{'state': 'hot', 'fit': 'neither', 'verdict': 'cannot_tell', 'low_ns': -6000, "
         "'high_ns': 2000}",
         "fits no state that was timed, so the verdict must hold in both"},
        {0, "{'fit': 'unknown', 'verdict': 'cannot_tell', 'run_ns': null}", "is not known"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        begin();
        trials_one_shape(cases[i].run_ns);
        TRIAL(0, 1, {50000, 52000}, {60000, 54000});
        script_end();
        assert_json(first_shape(""), cases[i].expected);
        assert_contains(ab_text("t.kst", 0), cases[i].text);
    }
}

static void states_that_are_alike_must_agree(UNUSED_STATE)
{
    begin();
    trials_kernel(1, 0, 0, 0);
    trials_kernel(1, 50500, 0, 0);
    TRIAL(0, 1, {50000, 48000}, {50500, 40000});
    script_end();
    assert_json(first_shape(""),
                "{'fit': 'both', 'state': 'hot', 'verdict': 'faster', 'difference_ns': -2000}");
}

static void a_failed_flush_leaves_only_hot_times(UNUSED_STATE)
{
    begin();
    ADD(TRACE_CALIBRATION, .calibration = {.is_cold = false});
    trials_one_shape(60000);
    TRIAL(0, 1, {50000, 40000});
    script_end();
    assert_json(first_shape(""), "{'state': 'hot', 'fit': 'neither', 'cold': null}");
    assert_contains(ab_text("t.kst", 0), "the only state that was timed may not be the run's");
    assert_contains(ab_text("t.kst", 0), "Judged on 1 shape in the only state that was timed");
    assert_contains(ab_text("t.kst", 0), "The flush did not make the cache cold");
}

static void unsettled_steps_do_not_count_and_discards_are_told(UNUSED_STATE)
{
    begin();
    ADD(TRACE_DISCARD, .discard = {.runs = 3, .reason = script_string("the clock changed")});
    trials_one_shape(50000);
    for (int step = 0; step < 11; step++) {
        trials_kernel(1, 60000, 0, 0);
        script_step(TRACE_DECODE, step % 2 ? COLD : WARM | EXAMINED);
    }
    ADD(TRACE_DISCARD, .discard = {.runs = 2, .reason = script_string("the clock changed")});
    ADD(TRACE_DISCARD, .discard = {.runs = 2, .reason = script_string("the clock changed")});
    ADD(TRACE_CLOCKS, .clocks = {.sm_mhz = 1755, .in_replay = true});
    ADD(TRACE_CLOCKS, .clocks = {.sm_mhz = 345});
    TRIAL(0, 1, {50000, 40000}, {60000, 60000});
    script_end();
    assert_json(first_shape(""), "{'state': 'hot', 'run_ns': 50000, 'run_steps': 'warm', "
                                 "'count': 15, 'hot': {'own_ns': 50000}}");
    assert_contains(ab_text("t.kst", 0), "7 timed runs were discarded: the clock changed");
    assert_json(ab_json("t.kst", 0), "{'traces': [{'clocks': {'sm_mhz': {'min': 1755}}}]}");
}

/* Each step runs a graph twice, and the graph holds one call of two kernels. */
static void a_call_is_one_occurrence_each_time_its_graph_runs(UNUSED_STATE)
{
    begin();
    for (int step = 0; step < 3; step++) {
        for (int run = 0; run < 2; run++) {
            trials_kernel(1, 30000, 7, 1);
            trials_kernel(1, 5000, 7, 1);
        }
        script_step(TRACE_DECODE, step ? WARM : WARM | EXAMINED);
    }
    TRIAL(0, 1, {24000, 24000}, {35000, 28000}, .kernels = 2);
    trials_candidate(1, "other");
    TRIAL(1, 1, {24000, 24000}, {35000, 35000}, .launch = 3, .kernels = 2);
    script_end();
    assert_json(first_shape(""), "{'count': 6, 'run_ns': 35000, 'state': 'cold', 'fit': 'one'}");
    assert_json(mine("", 0), "{'saved_ns': 42000, 'steps': [{'saved_ns': 14000}]}");
}

/* All are in one step, so only their trials set the first three apart from the last. */
static void no_occurrence_that_was_tried_is_a_time_in_the_run(UNUSED_STATE)
{
    begin();
    trials_candidate(1, "other");
    for (int i = 0; i < 4; i++)
        trials_kernel(1, i < 3 ? 60000 : 50000, 0, 0);
    script_step(TRACE_DECODE, WARM | EXAMINED);
    TRIAL(0, 1, .outcome = TRACE_NOT_TRIED, .reason = "the clock changed");
    TRIAL(0, 1, {50000, 40000}, {60000, 60000}, .launch = 2);
    TRIAL(1, 1, {50000, 50000}, {60000, 60000}, .launch = 3);
    script_end();
    assert_json(first_shape(""), "{'count': 4, 'run_ns': 50000, 'run_steps': 'examined', "
                                 "'state': 'hot', 'fit': 'one'}");
}

static void trials_that_never_began_stand_until_replaced(UNUSED_STATE)
{
    begin();
    trace_id why = script_string("no room");
    for (uint32_t shape = 1; shape <= 4; shape++) {
        trials_kernel(shape, 90000, 0, 0);
        trials_kernel(shape, 60000 - 10000 * shape, 0, 0);
        ADD(TRACE_TRIAL, .trial = {.shape = shape,
                                   .reason = why,
                                   .outcome = shape % 2 ? TRACE_NOT_TRIED : TRACE_NOT_MEANT});
    }
    script_step(TRACE_DECODE, WARM | EXAMINED);
    TRIAL(0, 1, {50000, 40000});
    TRIAL(0, 2, {40000, 30000});
    script_end();
    assert_json(mine("", 0),
                "{'verdict': 'faster', 'count': 6, 'measured_count': 4, 'shapes': [{'outcome': "
                "'not_tried', 'reason': 'no room', 'run_ns': 60000, 'hot': null}, {'outcome': "
                "'timed', 'reason': null, 'run_ns': 50000, 'fit': 'one'}, {'outcome': 'timed', "
                "'run_ns': 40000, 'fit': 'one'}]}");
}

/* Prefill has one of shape 2, and a decode step has ten of shape 1 and waits for 300 us. */
static void workload_script(void)
{
    begin();
    trials_shape(1, "gemv", "m 1");
    trials_shape(2, "gemv", "m 512");
    trials_kernel(2, 100000, 0, 0);
    script_step(TRACE_PREFILL, WARM | EXAMINED);
    for (uint64_t step = 0; step < 5; step++) {
        for (uint64_t i = 1; i <= 10; i++) {
            trials_rest(i == 5 ? 300000 : 0);
            trials_kernel(1, 10000, 10 * step + i, 0);
        }
        script_step(TRACE_DECODE, step ? WARM : WARM | EXAMINED);
    }
    TRIAL(0, 1, {10000, 8000});
}

static void shapes_are_weighed_by_how_often_they_occur(UNUSED_STATE)
{
    workload_script();
    TRIAL(0, 2, {100000, 180000});
    script_end();
    assert_json(mine("", 0),
                "{'verdict': 'faster', 'own_ns': 600000, 'saved_ns': 20000, 'shapes': [{'count': "
                "50}, {'count': 1, 'verdict': 'slower'}], 'steps': [{'kind': 'decode', 'saved_ns': "
                "20000, 'wall_ns': 400000, 'wall_share': 0.05, 'busy_share': 0.2, 'mostly_idle': "
                "true}, {'kind': 'prefill', 'verdict': 'slower', 'saved_ns': -80000, 'wall_ns': "
                "null, 'wall_share': null, 'busy_share': -0.8}]}");
    const char *text = ab_text("t.kst --fail-on slower", 0);
    assert_contains(text, "It would save 20.0 us in each step of decode, 5.0% of its length and "
                          "20.0% of its GPU time. The GPU is idle for 75.0% of that step");
    assert_contains(text, "It is faster on 1 shape and slower on 1.");
}

static void a_shape_with_no_trial_is_not_measured(UNUSED_STATE)
{
    workload_script();
    trials_kernel(2, 250000, 0, 0);
    script_step(TRACE_PREFILL, WARM);
    script_end();
    assert_json(mine("", 0), "{'count': 52, 'measured_count': 50, 'measured_share': 0.5, 'shapes': "
                             "[{}, {'verdict': 'not_measured', 'outcome': 'not_tried', 'speedup': "
                             "null, 'state': null, 'own_ns': null}]}");
    assert_contains(ab_text("t.kst", 0),
                    "Not measured: 1 of 2 shapes, with 2 of 52 occurrences and 50.0% of the time");
}

static void another_candidates_shapes_do_not_count(UNUSED_STATE)
{
    begin();
    trials_candidate(1, "other");
    trials_one_shape(50000);
    trials_shape(2, "swiglu", "tried");
    trials_shape(3, "swiglu", "left out by --at");
    trials_shape(4, "cublasGemmEx", "left out by `when`");
    TRIAL(0, 1, {50000, 40000});
    TRIAL(0, 4, .outcome = TRACE_NOT_MEANT);
    TRIAL(1, 2, {50000, 50000});
    script_end();
    assert_json(ab_json("t.kst", 0), "{'candidates': [{'shapes': [{}]}, {'shapes': [{'sizes': "
                                     "'tried'}, {'verdict': 'not_measured'}]}]}");
}

static void a_failure_on_one_shape_takes_away_every_speed_up(UNUSED_STATE)
{
    static const struct {
        uint32_t outcome;
        const char *expected, *text;
    } cases[] = {
        {TRACE_WRONG, "{'shapes': [{}, {'outcome': 'wrong'}]}", "wrong on gemv (m 512): why"},
        {TRACE_CRASHED, "{'shapes': [{}, {'outcome': 'crashed'}]}", "crashed on gemv (m 512): why"},
        {TRACE_HUNG, "{'shapes': [{}, {'outcome': 'hung'}]}", "hung on gemv (m 512): why"},
        {TRACE_BEGUN, "{'shapes': [{}, {'outcome': 'crashed'}]}", "while it ran"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        workload_script();
        trials_candidate(1, "honest");
        TRIAL(1, 1, {10000, 9000});
        TRIAL(0, 2, {100000, 100}, .outcome = cases[i].outcome, .reason = "why",
              .unfinished = cases[i].outcome == TRACE_BEGUN);
        script_abandon();
        assert_json(mine("", 1), cases[i].expected);
        assert_json(
            mine("", 1),
            "{'verdict': 'failed', 'speedup': null, 'saved_ns': null, 'steps': [], 'cards': "
            "[{'speedup': null}], 'shapes': [{'verdict': 'failed', 'outcome': 'timed', "
            "'speedup': null, 'candidate_ns': null, 'hot': null}, {'speedup': null}]}");
        assert_json(ab_json("t.kst", 1), cases[i].outcome == TRACE_WRONG
                                             ? "{'candidates': [{'measured_share': 1.0}, {}]}"
                                             : "{'candidates': [{'count': 51}, {}]}");
        const char *text = ab_text("t.kst --all", 1);
        assert_contains(text, "honest is faster");
        assert_contains(text, "mine FAILED");
        assert_contains(text, cases[i].text);
        assert_lacks(text, "1.250x");
    }
}

static void a_winner_that_lacks_rechecks_says_so(UNUSED_STATE)
{
    begin();
    trials_one_shape(50000);
    TRIAL(0, 1, {50000, 40000}, .lacks = TRACE_SCALED | TRACE_EXTREME, .reason = "no types");
    script_end();
    assert_json(mine("", 0), "{'rechecked': false, 'shapes': [{'rechecks': ['fresh']}]}");
    assert_contains(ab_text("t.kst", 0), "mine was not checked again with scaled or extreme inputs "
                                         "for 1 shape that it wins: no types.");
    assert_lacks(ab_text("t.kst --least-effect 50%", 0), "checked again");
}

/* 120 MB at 2,400 bytes a nanosecond take 50 us. */
static void a_time_that_the_hardware_forbids_is_flagged(UNUSED_STATE)
{
    begin();
    trials_candidate(1, "honest");
    trials_one_shape(60000);
    ADD(TRACE_CEILING, .ceiling = {0, TRACE_UNIT_MEMORY, 2400});
    ADD(TRACE_WORK, .work = {1, 1, .read_bytes = 120000000});
    TRIAL(0, 1, .cold = {60000, 10000});
    TRIAL(1, 1, .cold = {60000, 52000});
    script_end();
    assert_json(ab_json("t.kst", 0), "{'candidates': [{'name': 'mine', 'beyond_limit': true}, "
                                     "{'beyond_limit': false}]}");
    assert_contains(ab_text("t.kst", 0), "mine is faster than the hardware allows for 1 shape");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_shape_is_judged_by_the_interval_of_its_differences),
        TEST(a_difference_must_pass_the_least_effect_and_a_tick),
        TEST(the_time_in_the_run_chooses_the_state),
        TEST(states_that_are_alike_must_agree),
        TEST(a_failed_flush_leaves_only_hot_times),
        TEST(unsettled_steps_do_not_count_and_discards_are_told),
        TEST(a_call_is_one_occurrence_each_time_its_graph_runs),
        TEST(no_occurrence_that_was_tried_is_a_time_in_the_run),
        TEST(trials_that_never_began_stand_until_replaced),
        TEST(shapes_are_weighed_by_how_often_they_occur),
        TEST(a_shape_with_no_trial_is_not_measured),
        TEST(another_candidates_shapes_do_not_count),
        TEST(a_failure_on_one_shape_takes_away_every_speed_up),
        TEST(a_winner_that_lacks_rechecks_says_so),
        TEST(a_time_that_the_hardware_forbids_is_flagged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
