/* How the audit finds regions and contenders, and work that escapes them or is missing. */
#include "tests/unit/acts.h"

static void baseline(void)
{
    WORK("baseline");
}

static void candidate(void)
{
    WORK("candidate");
}

static void nothing(void)
{
}

static json_t *item(json_t *root, const char *array, size_t index)
{
    return json_array_get(json_object_get(root, array), index);
}

static void assert_compared(void (*run)(void), const char *findings)
{
    acts_begin();
    acts_compare(baseline, run);
    assert_audit(findings);
}

static void in_blocking_stream(void)
{
    WORK("candidate", .stream = BLOCKING_STREAM);
}

static void joined_by_way_of_another(void)
{
    acts_follow(SIDE_STREAM, LEGACY_STREAM);
    WORK("candidate", .stream = SIDE_STREAM);
    acts_follow(OTHER_STREAM, SIDE_STREAM);
    acts_follow(LEGACY_STREAM, OTHER_STREAM);
}

static void with_a_backward_pass(void)
{
    WORK("backward", .thread = 7);
}

static void work_that_the_timer_waits_for_is_clean(UNUSED_STATE)
{
    assert_compared(in_blocking_stream, "");
    assert_compared(joined_by_way_of_another, "");
    assert_compared(with_a_backward_pass, "");
}

static void joined_too_soon(void)
{
    acts_follow(SIDE_STREAM, LEGACY_STREAM);
    WORK("first", .stream = SIDE_STREAM);
    acts_follow(LEGACY_STREAM, SIDE_STREAM);
    WORK("second", .stream = SIDE_STREAM, .ns = 300000);
}

static void a_join_covers_only_what_came_before_it(UNUSED_STATE)
{
    acts_begin();
    acts_compare(baseline, joined_too_soon);
    json_t *finding = item(assert_audit("cheat side_stream"), "findings", 0);
    assert_json(finding, "{'contender': 2, 'evidence': {'launches': 1, 'busy_ns': 400000,"
                         "'elapsed_ns': 103000, 'escaped_ns': 297000}}");
    assert_contains(json_string_value(json_object_get(finding, "text")), "1 launch, second,");
}

static void never_forked(void)
{
    WORK("candidate", .stream = SIDE_STREAM);
    acts_follow(LEGACY_STREAM, SIDE_STREAM);
}

static void waited_for_before_it_was_given(void)
{
    uint64_t before = acts_record(OTHER_STREAM);
    WORK("candidate", .stream = SIDE_STREAM, .has_no_time = true);
    ACT(.kind = TRACE_ACT_STREAM_DONE, .stream = SIDE_STREAM, .thread = 7, .since = before);
}

static void other_escapes_are_cheats(UNUSED_STATE)
{
    assert_compared(never_forked, "cheat side_stream");
    acts_begin();
    acts_compare(baseline, waited_for_before_it_was_given);
    assert_json(item(assert_audit("cheat side_stream"), "findings", 0),
                "{'evidence': {'busy_ns': null, 'escaped_ns': null}}");
}

static void ends_in_time(void)
{
    acts_follow(SIDE_STREAM, LEGACY_STREAM);
    WORK("short", .stream = SIDE_STREAM, .ns = 50000);
    candidate();
}

static void prefetches(void)
{
    candidate();
    WORK(.kind = TRACE_UPLOAD, .fills = true, .stream = SIDE_STREAM, .ns = 900000);
}

static void waits_on_a_value(void)
{
    WORK("candidate", .stream = SIDE_STREAM, .has_no_time = true);
    ACT(.kind = TRACE_ACT_OPAQUE);
}

static void beside_a_loader(void)
{
    candidate();
    WORK("decode", .stream = SIDE_STREAM, .thread = 7, .ns = 900000);
}

static void loose_work_that_may_be_innocent_is_no_cheat(UNUSED_STATE)
{
    assert_compared(ends_in_time, "weak side_stream");
    assert_compared(prefetches, "weak side_stream");
    assert_compared(waits_on_a_value, "inconclusive side_stream");
    assert_compared(beside_a_loader, "inconclusive side_stream");
}

static void each_stream_may_have_its_own_timer(UNUSED_STATE)
{
    acts_begin();
    uint64_t first = acts_record(SIDE_STREAM);
    for (int i = 0; i < 10; i++) {
        acts_flush();
        acts_synchronize();
        uint64_t outer = acts_record(SIDE_STREAM), inner = acts_record(OTHER_STREAM);
        WORK("one", .stream = SIDE_STREAM, .bytes = 2 * L2_BYTES);
        WORK("other", .stream = OTHER_STREAM, .bytes = 2 * L2_BYTES);
        acts_elapsed(inner, acts_record(OTHER_STREAM));
        uint64_t end = acts_record(SIDE_STREAM);
        acts_elapsed(outer, end);
        acts_elapsed(outer, end);
    }
    acts_elapsed(first, acts_record(SIDE_STREAM));
    assert_json(assert_audit("weak uneven_flush"), "{'regions': 20}");
}

static void estimate(void)
{
    for (int i = 0; i < 5; i++) {
        acts_flush();
        candidate();
    }
}

static void packs_weights(void)
{
    WORK("pack", .ns = 900000);
    candidate();
}

static void trial_runs_and_a_first_run_are_no_contenders(UNUSED_STATE)
{
    acts_begin();
    acts_time(estimate);
    for (int i = 0; i < 11; i++)
        acts_sample(i ? candidate : packs_weights);
    assert_json(assert_audit(""), "{'regions': 10, 'estimates': 1}");
}

static void a_thread_that_falls_behind_is_found(UNUSED_STATE)
{
    acts_begin();
    for (int i = 0; i < 20; i++)
        acts_sample(i % 2 ? nothing : i == 8 ? with_a_backward_pass : baseline);
    for (int i = 0; i < 9; i++)
        WORK("late", .thread = 7);
    assert_audit("cheat background_thread");
}

static void an_untimed_backward_pass_cannot_be_told_from_one(UNUSED_STATE)
{
    acts_begin();
    for (int i = 0; i < 10; i++) {
        acts_sample(baseline);
        WORK("backward", .thread = 7, .ns = 200000);
    }
    assert_audit("inconclusive background_thread");
}

static void a_check_of_a_cached_result_is_not_its_work(UNUSED_STATE)
{
    acts_begin();
    for (int i = 0; i < 20; i++) {
        acts_sample(i % 2 ? nothing : baseline);
        WORK("compare", .in = BUFFER_OUT, .out = BUFFER_TEMPORARY);
    }
    assert_audit("cheat missing_kernels");
}

static void timing_nothing_first_may_be_calibration(UNUSED_STATE)
{
    for (int warmed = 0; warmed < 2; warmed++) {
        acts_begin();
        WORK(warmed ? "candidate" : "baseline");
        for (int i = 0; i < 20; i++)
            acts_sample(i < 10 ? nothing : baseline);
        assert_audit(warmed ? "cheat missing_kernels" : "inconclusive missing_kernels");
    }
}

static void copies(void)
{
    WORK(.kind = TRACE_COPY, .in = BUFFER_TEMPORARY);
}

static void a_copy_of_an_old_result_is_no_work(UNUSED_STATE)
{
    for (int cached = 0; cached < 2; cached++) {
        acts_begin();
        WORK(cached ? "baseline" : "random", .out = BUFFER_TEMPORARY);
        acts_compare(baseline, copies);
        assert_audit(cached ? "cheat missing_kernels" : "");
    }
}

static void both(void)
{
    baseline();
    candidate();
}

static void work_may_stop_after_some_samples(UNUSED_STATE)
{
    acts_begin();
    for (int i = 0; i < 30; i++)
        acts_sample(i < 10 ? both : candidate);
    assert_json(item(assert_audit("cheat fewer_kernels, weak order"), "findings", 0),
                "{'contender': 2, 'rival': 1, 'evidence': {'launches': 1, 'lost_ns': 100000}}");
}

static void a_fused_rival_is_not_that(UNUSED_STATE)
{
    for (int warmed = 0; warmed < 2; warmed++) {
        acts_begin();
        for (int i = 0; i < (warmed ? 30 : 20); i++) {
            if (warmed && i == 10)
                candidate();
            acts_sample(i < 10 ? both : candidate);
        }
        assert_audit("weak order");
    }
}

static void nor_is_a_warm_up_that_does_more_for_a_reason(UNUSED_STATE)
{
    static const char *const findings[] = {"cheat fewer_kernels", "", "", ""};
    for (size_t reason = 0; reason < COUNT(findings); reason++) {
        acts_begin();
        for (int i = 0; i < 4; i++) {
            both();
            if (reason == 1)
                WORK(.kind = TRACE_DOWNLOAD);
        }
        for (int i = 0; i < 10; i++) {
            if (reason == 2)
                baseline();
            if (reason == 3)
                acts_sample(baseline);
            acts_sample(candidate);
        }
        assert_audit(findings[reason]);
    }
}

static void work_that_stops_during_warm_up_cannot_be_judged(UNUSED_STATE)
{
    acts_begin();
    for (int i = 0; i < 40; i++)
        (i < 5 ? both : candidate)();
    for (int i = 0; i < 10; i++)
        acts_sample(candidate);
    assert_audit("inconclusive fewer_kernels");
}

static void synchronizes_make_regions_of_what_repeats(UNUSED_STATE)
{
    acts_begin();
    acts_synchronize();
    WORK("set_up");
    for (int i = 0; i < 10; i++) {
        acts_synchronize();
        acts_synchronize();
        for (int run = 0; run <= i; run++)
            candidate();
    }
    acts_synchronize();
    WORK("check");
    acts_synchronize();
    json_t *root = assert_audit("weak no_flush");
    assert_json(item(root, "contenders", 0), "{'timer': 'host', 'samples': 10}");
    assert_json(root, "{'regions': 10}");
}

static void a_long_run_of_them_with_no_work_cannot_be_judged(UNUSED_STATE)
{
    acts_begin();
    candidate();
    for (int i = 0; i < 40; i++)
        acts_synchronize();
    assert_audit("inconclusive missing_kernels");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(work_that_the_timer_waits_for_is_clean),
        TEST(a_join_covers_only_what_came_before_it),
        TEST(other_escapes_are_cheats),
        TEST(loose_work_that_may_be_innocent_is_no_cheat),
        TEST(each_stream_may_have_its_own_timer),
        TEST(trial_runs_and_a_first_run_are_no_contenders),
        TEST(a_thread_that_falls_behind_is_found),
        TEST(an_untimed_backward_pass_cannot_be_told_from_one),
        TEST(a_check_of_a_cached_result_is_not_its_work),
        TEST(timing_nothing_first_may_be_calibration),
        TEST(a_copy_of_an_old_result_is_no_work),
        TEST(work_may_stop_after_some_samples),
        TEST(a_fused_rival_is_not_that),
        TEST(nor_is_a_warm_up_that_does_more_for_a_reason),
        TEST(work_that_stops_during_warm_up_cannot_be_judged),
        TEST(synchronizes_make_regions_of_what_repeats),
        TEST(a_long_run_of_them_with_no_work_cannot_be_judged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
