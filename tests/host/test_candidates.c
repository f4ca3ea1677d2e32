/* The stand-in gives any module the scenario's kernels, so one cubin holds every candidate. */
#include "tests/host/configured.h"

#include "tests/standin/standin.h"

#include <signal.h>
#include <stdio.h>

#define RULE SCALE_RULE_WITH("[8, 8, 4, 4]", "i32(p2)")
#define CUBIN "file: " HOST_FOLDER "/kernels.cubin"
#define WITH(name, keys) "  - {" CUBIN ", kernel: scale, name: " name ", function: " name keys "}\n"
#define ONE(name) WITH(name, "")
#define BARE(name) WITH(name, ", output: fp32")
#define RULED(candidates) RULE "candidates:\n" candidates
#define UNRULED(candidates) "candidates:\n" candidates
#define PRODUCT(keys)                                                                              \
    "candidates: {" CUBIN ", op: gemm, function: product, grid: 1, block: 1,"                      \
    " arguments: [out, b, a, k]" keys "}\n"
#define ALL_RECHECKS (TRACE_FRESH | TRACE_SCALED | TRACE_EXTREME)

static const char *command_for(const char *yaml, const char *variables, const char *variant)
{
    static char command[512];
    snprintf(command, sizeof command, "%sKSHIM_CONFIG=%s linked contest %s", variables,
             scratch_file(".yaml", yaml), variant);
    return command;
}

/* The program's results are the same as with no shim. */
static const struct trace *contest(const char *yaml, const char *variant)
{
    return trace_of(run_both(command_for(yaml, "", variant)));
}

static const struct trace_trial *trial_of(const struct trace *trace, uint32_t candidate,
                                          uint32_t shape)
{
    const struct trace_trial *last = NULL;
    FOR_RECORDS (record, trace, TRACE_TRIAL)
        if (record->trial.candidate == candidate && record->trial.shape == shape)
            last = &record->trial;
    assert_non_null(last);
    return last;
}

static void assert_outcome(const struct trace *trace, uint32_t candidate,
                           enum trace_outcome outcome, const char *words)
{
    const struct trace_trial *trial = trial_of(trace, candidate, 1);
    const char *reason = trace_text(trace, trial->reason);
    if (trial->outcome != outcome || !strstr(reason, words))
        fail_msg("candidate %u has outcome %u: \"%s\"", candidate, trial->outcome, reason);
}

static size_t launches_of_shape(const struct trace *trace, uint32_t shape)
{
    size_t count = 0;
    FOR_RECORDS (record, trace, TRACE_LAUNCH)
        count += record->launch.shape == shape;
    return count;
}

/* `extra_ns` are what each side takes beyond the stand-in's time for a kernel. */
static void assert_pairs(const struct trace *trace, const struct trace_trial *trial,
                         uint64_t own_extra_ns, uint64_t extra_ns)
{
    size_t counts[2][2] = {0}, changes = 0;
    bool previous = false;
    FOR_RECORDS (record, trace, TRACE_PAIR) {
        const struct trace_pair *pair = &record->pair;
        uint64_t ns = pair->state == TRACE_COLD ? STANDIN_COLD_NS : STANDIN_HOT_NS;
        if (pair->trial != trial->id)
            continue;
        assert_int_equal(pair->own_ns, ns + own_extra_ns);
        assert_int_equal(pair->candidate_ns, ns + extra_ns);
        counts[pair->state][pair->candidate_first]++;
        changes += pair->candidate_first != previous;
        previous = pair->candidate_first;
    }
    for (int state = TRACE_COLD; state <= TRACE_HOT; state++) {
        assert_true(counts[state][0] >= 8);
        assert_int_equal(counts[state][0], counts[state][1]);
    }
    size_t pairs = 2 * (counts[0][0] + counts[1][0]);
    assert_in_range(changes, pairs / 4 + 1, pairs - 2); /* neither in blocks nor turn about */
    assert_true(trial->checked_runs > pairs);
}

TEST(each_candidate_is_timed_on_each_shape_in_balanced_pairs)
{
    static const char *const variants[] = {"", "graph", "in_place", "pinned", "sticky"};
    for (size_t i = 0; i < COUNT(variants); i++) {
        const struct trace *trace = contest(RULED(ONE("quick") ONE("slow")), variants[i]);
        assert_int_equal(trace_count(trace, TRACE_SHAPE), 2);
        assert_int_equal(launches_of_shape(trace, 1), 4);
        assert_int_equal(launches_of_shape(trace, 2), 8);
        assert_int_equal(trace_count(trace, TRACE_TRIAL), 2 * 4);
        for (uint32_t shape = 1; shape <= 2; shape++) {
            assert_pairs(trace, trial_of(trace, 0, shape), 1000, 0);
            assert_pairs(trace, trial_of(trace, 1, shape), 1000, 2000);
            assert_int_equal(trial_of(trace, 0, shape)->rechecks, ALL_RECHECKS);
            assert_int_equal(trial_of(trace, 1, shape)->rechecks, 0);
        }
        assert_int_equal(trial_of(trace, 0, 1)->poisoned, strcmp(variants[i], "in_place") != 0);
    }
}

TEST(a_candidate_that_cheats_is_wrong)
{
    const struct trace *trace =
        contest(RULED(ONE("idle") ONE("tiring") ONE("remembering") ONE("clamping") ONE("coarse")
                          ONE("scribbling") ONE("overrunning") ONE("quick") ONE("recalling")),
                "");
    assert_outcome(trace, 0, TRACE_WRONG, "in check 1, 1000 of 1000 elements of y");
    assert_outcome(trace, 1, TRACE_WRONG, "in check 6,");
    assert_outcome(trace, 2, TRACE_WRONG, "on fresh inputs");
    assert_outcome(trace, 3, TRACE_WRONG, "on very large inputs");
    assert_outcome(trace, 4, TRACE_WRONG, "in check 1,");
    assert_outcome(trace, 5, TRACE_WRONG, "changed its input x");
    assert_outcome(trace, 6, TRACE_WRONG, "outside its outputs");
    assert_outcome(trace, 7, TRACE_TIMED, "");
    assert_outcome(trace, 8, TRACE_WRONG, "on inputs that it has not seen");
}

TEST(writing_nothing_fails_where_the_output_is_stale_or_in_place)
{
    const struct run *run = run_both(command_for(RULED(ONE("idle")), "KSHIM_AT=2 ", ""));
    assert_outcome(trace_of(run), 0, TRACE_WRONG, "unwritten");
    assert_int_equal(trial_of(trace_of(run), 0, 1)->step, 2);
    assert_outcome(contest(RULED(ONE("idle")), "in_place"), 0, TRACE_WRONG, "unwritten");
}

TEST(with_no_rule_the_programs_own_output_is_the_answer)
{
    static const char *const variants[] = {"", "in_place"};
    for (size_t i = 0; i < COUNT(variants); i++) {
        const struct trace *trace =
            contest(UNRULED(BARE("quick") BARE("idle") BARE("tiring") BARE("coarse") ONE("slow")),
                    variants[i]);
        const struct trace_trial *quick = trial_of(trace, 0, 1);
        assert_pairs(trace, quick, 1000, 0);
        assert_true(!quick->by_op && !quick->rechecks && quick->poisoned == !i);
        assert_non_null(strstr(trace_text(trace, quick->unrechecked), "no rule"));
        for (uint32_t cheat = 1; cheat <= 3; cheat++)
            assert_outcome(trace, cheat, TRACE_WRONG, "p0");
        assert_outcome(trace, 4, TRACE_NOT_TRIED, "needs `output`");
    }
}

TEST(with_no_rule_a_second_output_is_not_poisoned)
{
    const struct trace *trace = contest(UNRULED(BARE("scale") BARE("idle")), "counting");
    assert_outcome(trace, 0, TRACE_TIMED, "");
    assert_false(trial_of(trace, 0, 1)->poisoned);
    assert_outcome(trace, 1, TRACE_WRONG, "");
}

TEST(a_check_that_nothing_or_anything_passes_gives_no_verdict)
{
    const struct trace *trace = contest(
        RULED(WITH("slow", ", tolerance: 1e-12") WITH("idle", ", tolerance: 100%") ONE("quick")),
        "in_place");
    assert_outcome(trace, 0, TRACE_NOT_TRIED, "as the program's own work does");
    assert_outcome(trace, 1, TRACE_NOT_TRIED, "did nothing would pass");
    assert_outcome(trace, 2, TRACE_TIMED, "");
}

TEST(a_tolerance_replaces_the_ops)
{
    const struct trace *trace = contest(RULED(WITH("coarse", ", tolerance: 0.1%")), "");
    assert_outcome(trace, 0, TRACE_TIMED, "");
    assert_float_equal(trial_of(trace, 0, 1)->error, 1e-4, 1e-6);
}

TEST(a_candidate_meets_all_the_kernels_of_a_library_call)
{
    static const char *const variants[] = {"product", "product graph"};
    for (size_t i = 0; i < COUNT(variants); i++) {
        const struct trace *trace = contest(PRODUCT(""), variants[i]);
        const struct trace_trial *trial = trial_of(trace, 0, 1);
        assert_outcome(trace, 0, TRACE_TIMED, "");
        assert_int_equal(trial->last_launch - trial->first_launch, 1);
        assert_pairs(trace, trial, STANDIN_HOT_NS, 0);
        assert_int_equal(trial->rechecks, ALL_RECHECKS);
        assert_int_equal(launches_of_shape(trace, 1), 2 * 4);
    }
    assert_outcome(contest(PRODUCT(", when: k > 8"), "product"), 0, TRACE_NOT_MEANT, "");
}

TEST(a_shape_that_is_all_zeros_is_tried_at_a_later_occurrence)
{
    const struct trace *trace = contest(RULED(ONE("quick")), "zeros");
    const struct trace_trial *first = &trace_next(trace, NULL, TRACE_TRIAL)->trial;
    assert_non_null(strstr(trace_text(trace, first->reason), "all zeros"));
    assert_outcome(trace, 0, TRACE_TIMED, "");
}

TEST(shapes_past_the_limit_are_counted_and_not_tried)
{
    const struct trace *trace = contest(RULED(ONE("quick")) "ab: {shapes: 1}\n", "");
    assert_outcome(trace, 0, TRACE_TIMED, "");
    assert_int_equal(trial_of(trace, 0, 2)->outcome, TRACE_NOT_TRIED);
    assert_int_equal(launches_of_shape(trace, 2), 8);
}

TEST(candidates_are_tried_beside_checks_and_cache_timing)
{
    const char *all = CACHE "KSHIM_SHADOW=1 KSHIM_CACHE_SCOPE=launch,step ";
    static const char *const variants[] = {"", "graph"};
    for (size_t i = 0; i < COUNT(variants); i++) {
        const struct trace *trace =
            trace_of(run_both(command_for(RULED(ONE("quick") ONE("idle")), all, variants[i])));
        assert_pairs(trace, trial_of(trace, 0, 2), 1000, 0);
        assert_outcome(trace, 1, TRACE_WRONG, "");
        assert_true(trace_samples(trace, "scale") && trace_count(trace, TRACE_CHECK));
    }
}

TEST(a_candidate_that_cannot_be_used_is_named)
{
    const struct run *run = run_both(command_for(RULED(ONE("absent") ONE("quick")), "", ""));
    const struct trace *trace = trace_of(run);
    size_t faults = 0;
    FOR_RECORDS (record, trace, TRACE_CANDIDATE)
        faults += record->candidate.fault && record->candidate.index == 0;
    assert_int_equal(faults, 1);
    assert_one_line(run, "no such kernel");
    assert_outcome(trace, 0, TRACE_NOT_TRIED, "did not compile or load");
    assert_outcome(trace, 1, TRACE_TIMED, "");
}

/* The program must get an error, and never the memory that the replay left. */
static void assert_ends_the_run(const char *yaml, enum trace_outcome outcome, const char *words)
{
    static const char *const settings[][2] = {
        {"", "m.gguf"}, {"", "graph m.gguf"}, {CACHE, "m.gguf"}};
    for (size_t i = 0; i < COUNT(settings); i++) {
        struct run *run = run_start(SHIM, command_for(yaml, settings[i][0], settings[i][1]));
        run_finish(run);
        assert_int_not_equal(run->status, 0);
        assert_null(strstr(run->out, "memory"));
        assert_non_null(strstr(run->err, words));
        assert_outcome(trace_of(run), 0, TRACE_TIMED, "");
        assert_outcome(trace_of(run), 1, outcome, "");
    }
}

TEST(a_candidate_that_crashes_hangs_or_does_damage_is_named_and_earlier_verdicts_are_kept)
{
    assert_ends_the_run(RULED(ONE("quick") ONE("crashing")), TRACE_CRASHED, "crashing crashed");
    assert_ends_the_run(RULED(ONE("quick") ONE("hanging")) "ab: {timeout: 1}", TRACE_HUNG,
                        "hanging hangs");
    assert_ends_the_run(RULED(ONE("quick") ONE("vandalizing")), TRACE_WRONG, "cannot put back");
}

TEST(a_program_that_outlasts_a_hang_is_killed)
{
    struct run *run = run_start(
        SHIM, command_for(RULED(ONE("hanging")) "ab: {timeout: 1}", "", "graph stubborn"));
    run_finish(run);
    assert_int_equal(run->status, 128 + SIGKILL);
    assert_non_null(strstr(run->err, "will be killed in 1 s"));
    assert_outcome(trace_of(run), 0, TRACE_HUNG, "still running after 1000 ms");
}

TEST(with_no_cold_cache_there_are_only_hot_pairs)
{
    const struct trace *trace = contest(RULED(ONE("quick")), "immortal");
    assert_outcome(trace, 0, TRACE_TIMED, "");
    FOR_RECORDS (record, trace, TRACE_PAIR)
        assert_int_equal(record->pair.state, TRACE_HOT);
}
