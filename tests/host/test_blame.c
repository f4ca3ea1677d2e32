/* Blame of the network scenario. It prints a hash of all its memory after every step, so each run
 * also proves that the replays left no trace. */
#include "tests/host/configured.h"

#include <math.h>
#include <stdio.h>

#define RULE(kernel, more, op)                                                                     \
    "  - kernel: " kernel "\n"                                                                     \
    "    layout: [8, 8, 8, 4]\n"                                                                   \
    "    tensors:\n"                                                                               \
    "      y: {at: ptr(p0), type: fp32, shape: [64]}\n"                                            \
    "      x: {at: ptr(p1), type: fp32, shape: [64]}\n" more "    ops: {" op ", out: y}\n"
#define OTHER_RULES                                                                                \
    "rules:\n" RULE("pass_on", "", "op: elementwise, formula: x")                                  \
        RULE("normalize", "", "op: rms_norm, x: x, epsilon: 0")                                    \
            RULE("combine", "      z: {at: ptr(p2), type: fp32, shape: [64]}\n",                   \
                 "op: elementwise, formula: x + z")
#define RULES OTHER_RULES RULE("amplify", "", "op: elementwise, formula: x")
#define BLAME "KSHIM_BLAME=1 "
#define ONCE RULES "blame: {steps: 1}\n"

/* The sources of a step, in order. */
enum {
    FIRST,
    EARLY,
    NORM,
    STORE,
    COMBINE,
    LATE,
    HEAD,
    SOURCES
};

static const char *command_of(const char *yaml, const char *variables, const char *variant)
{
    static char command[512];
    snprintf(command, sizeof command, "%sKSHIM_CONFIG=%s linked network m.safetensors %s",
             variables, scratch_file(".yaml", yaml), variant);
    return command;
}

static const struct trace *blamed(const char *yaml, const char *variables, const char *variant)
{
    char all[128];
    snprintf(all, sizeof all, BLAME "%s", variables);
    return trace_of(run_both(command_of(yaml, all, variant)));
}

static const struct trace_blame *only_blame(const struct trace *trace)
{
    assert_int_equal(trace_count(trace, TRACE_BLAME), 1);
    return &trace_next(trace, NULL, TRACE_BLAME)->blame;
}

static const struct trace_source *source_at(const struct trace *trace, int place)
{
    const struct trace_record *record = NULL;
    do {
        record = trace_next(trace, record, TRACE_SOURCE);
        assert_non_null(record);
    } while (place--);
    return &record->source;
}

/* The first or the last of a kind; null if there is none. */
static const struct trace_probe *probe_of(const struct trace *trace, int place,
                                          enum trace_probe_kind kind, bool last)
{
    const struct trace_probe *found = NULL;
    FOR_RECORDS (record, trace, TRACE_PROBE)
        if (record->probe.source == source_at(trace, place)->launch && record->probe.kind == kind &&
            (last || !found))
            found = &record->probe;
    return found;
}

static double echo_of(const struct trace *trace, int from, int at, enum trace_probe_kind kind)
{
    FOR_RECORDS (record, trace, TRACE_ECHO) {
        const struct trace_echo *echo = &record->echo;
        if (echo->source == source_at(trace, from)->launch && echo->kind == kind &&
            echo->at == source_at(trace, at)->launch)
            return echo->level ? exp2(((double)echo->level - TRACE_ECHO_ONE) / TRACE_ECHO_STEPS)
                               : 0;
    }
    return NAN;
}

static bool is_kept(const struct trace *trace, uint64_t source)
{
    FOR_RECORDS (record, trace, TRACE_KEPT)
        if (record->kept.source == source)
            return true;
    return false;
}

static void assert_near(double value, double expected, double share)
{
    if (!(fabs(value - expected) <= share * expected))
        fail_msg("%g is not within %g of %g", value, share, expected);
}

/* The logits are 1.25 times what they should be, so the reference takes a fifth off them. */
static void assert_late_gain_found(const struct trace *trace)
{
    const struct trace_probe *swap = probe_of(trace, LATE, TRACE_OWN_ERROR, false);
    assert_true(only_blame(trace)->reproduced);
    assert_near(source_at(trace, LATE)->local_error, 0.25, 1e-5);
    assert_true(swap->gain == -1);
    assert_near(swap->moved, 0.2, 1e-5);
}

TEST(an_error_that_reaches_the_output_is_sized_eager_and_in_a_graph)
{
    const char *variants[] = {"late", "late graph"};
    for (size_t i = 0; i < COUNT(variants); i++) {
        const struct trace *trace = blamed(ONCE, "", variants[i]);
        assert_late_gain_found(trace);
        assert_int_equal(trace_count(trace, TRACE_SOURCE), SOURCES);
        assert_true(source_at(trace, LATE)->fails && !source_at(trace, EARLY)->fails);
        assert_int_equal(only_blame(trace)->output, source_at(trace, HEAD)->launch);
        assert_true(only_blame(trace)->is_logits);
        assert_int_equal(only_blame(trace)->columns, 64);
        assert_true(probe_of(trace, LATE, TRACE_OWN_ERROR, false)->kl > 1e-4);
        assert_true(probe_of(trace, LATE, TRACE_OWN_ERROR, false)->agreement == 1);
    }
}

TEST(a_rounding_error_is_enlarged_above_the_noise)
{
    const struct trace *trace = blamed(ONCE, "", "");
    const struct trace_probe *probe = probe_of(trace, HEAD, TRACE_OWN_ERROR, true);
    assert_true(only_blame(trace)->noise_floor > 0 && only_blame(trace)->noise_floor < 1e-6);
    assert_true(probe->gain > 1 && probe->moved > 2 * source_at(trace, HEAD)->noise);
    assert_near(probe->moved / probe->gain, source_at(trace, HEAD)->local_error, 0.1);
    assert_true(source_at(trace, STORE)->local_error == 0);
    assert_null(probe_of(trace, STORE, TRACE_OWN_ERROR, true));
}

TEST(a_gain_before_a_norm_ends_there_and_random_error_does_not)
{
    const struct trace *trace = blamed(ONCE, "", "early");
    assert_true(probe_of(trace, EARLY, TRACE_OWN_ERROR, true)->moved < 1e-5);
    assert_true(probe_of(trace, EARLY, TRACE_SHUFFLED, true)->moved > 0.05);
    assert_true(echo_of(trace, EARLY, EARLY, TRACE_OWN_ERROR) > 0.15);
    assert_true(echo_of(trace, EARLY, NORM, TRACE_OWN_ERROR) < 1e-5);
    assert_true(echo_of(trace, EARLY, NORM, TRACE_SHUFFLED) > 0.1);
    assert_true(is_kept(trace, 0));
    assert_false(is_kept(trace, source_at(trace, EARLY)->launch));
}

TEST(an_error_that_the_next_step_reads_is_kept)
{
    const struct trace *trace = blamed(ONCE, "", "early raw_cache");
    assert_true(probe_of(trace, EARLY, TRACE_OWN_ERROR, true)->moved < 1e-5);
    assert_true(echo_of(trace, EARLY, STORE, TRACE_OWN_ERROR) > 0.15);
    assert_true(is_kept(trace, source_at(trace, STORE)->launch));
}

TEST(the_last_step_has_no_next_to_show_that)
{
    const struct trace *trace = blamed(RULES, "KSHIM_AT=7 ", "early raw_cache");
    assert_int_equal(only_blame(trace)->step, 7);
    assert_int_equal(trace_count(trace, TRACE_KEPT), 0);
}

/* Four bits leave steps of a seventh of the largest weight, and the weights are uniform. */
TEST(weights_are_tried_in_other_formats)
{
    const struct trace *trace = blamed(ONCE, "KSHIM_PRECISION=int4 ", "");
    const struct trace_probe *probe = probe_of(trace, HEAD, TRACE_ROUNDED, false);
    assert_string_equal(trace_text(trace, probe->format), "int4");
    assert_near(probe->size, 1.0 / 14, 0.3);
    assert_near(probe->moved, probe->size, 1e-4);
    assert_null(probe_of(trace, NORM, TRACE_ROUNDED, false));
}

TEST(a_twin_with_the_same_parameters_will_do_for_a_reference)
{
    const struct trace *trace =
        blamed(OTHER_RULES
               "references: {kernel: amplify, function: pass_on, output: fp32, file: " HOST_FOLDER
               "/kernels.cubin}\nblame: {steps: 1}\n",
               "", "late");
    assert_late_gain_found(trace);
}

TEST(the_user_may_name_the_output)
{
    const struct trace *trace =
        blamed(RULES "blame: {steps: 1, output: {kernel: combine}}\n", "", "");
    assert_int_equal(only_blame(trace)->output, source_at(trace, COMBINE)->launch);
    assert_false(only_blame(trace)->is_logits);
    assert_int_equal(trace_count(trace, TRACE_SOURCE), COMBINE + 1);
    assert_true(trace_skipped(blamed(RULES "blame: {output: nothing}\n", "", ""), TRACE_BLAMES,
                              "matches nothing"));
}

TEST(three_steps_are_blamed_beside_checks_and_cache_timing)
{
    const struct trace *trace = blamed(RULES, CACHE "KSHIM_SHADOW=1 ", "late");
    assert_int_equal(trace_count(trace, TRACE_BLAME), 3);
    assert_true(trace_count(trace, TRACE_CHECK) && trace_count(trace, TRACE_SAMPLE));
    FOR_RECORDS (record, trace, TRACE_BLAME)
        assert_true(record->blame.reproduced);
}

TEST(a_step_is_recorded_across_waits_and_uploads)
{
    assert_late_gain_found(blamed(ONCE, "", "late wait"));
    assert_late_gain_found(blamed(ONCE, "", "late upload"));
    assert_late_gain_found(blamed(ONCE, "", "late upload graph"));
}

TEST(what_comes_before_a_download_is_not_measured)
{
    const struct trace *trace = blamed(ONCE, "", "early late download");
    assert_late_gain_found(trace);
    assert_null(probe_of(trace, EARLY, TRACE_OWN_ERROR, false));
    assert_non_null(strstr(trace_text(trace, source_at(trace, EARLY)->reason), "host read"));
}

TEST(a_step_that_allocates_gives_way_to_the_next)
{
    const struct trace *trace = blamed(ONCE, "", "late allocate");
    assert_true(trace_skipped(trace, TRACE_BLAMES, "allocated memory"));
    assert_late_gain_found(trace);
}

TEST(a_module_that_is_new_in_each_step_will_do_unless_its_variable_changes)
{
    assert_late_gain_found(blamed(ONCE, "", "late new_module"));
    const struct trace *trace = blamed(ONCE, "", "late new_variable");
    assert_true(trace_skipped(trace, TRACE_BLAMES, "had not saved"));
    assert_int_equal(trace_count(trace, TRACE_BLAME), 0);
}

#define WHOLE_RULE(kernel, type, length, formula)                                                  \
    "  - kernel: " kernel "\n    layout: [8, 8, 8, 4]\n    tensors:\n"                             \
    "      y: {at: ptr(p0), type: " type ", shape: [" length "]}\n"                                \
    "      x: {at: ptr(p1), type: " type ", shape: [" length "]}\n"                                \
    "    ops: {op: elementwise, formula: " formula ", out: y}\n"

TEST(indices_in_memory_that_held_floats_are_left_alone)
{
    const struct trace *trace =
        blamed(RULES WHOLE_RULE("copy_ints", "int32", "64", "x"), "", "indices");
    assert_int_equal(trace_count(trace, TRACE_BLAME), 3);
}

TEST(a_weight_that_each_step_writes_again_is_saved_first)
{
    const struct trace *trace =
        blamed(RULES WHOLE_RULE("cast", "fp32", "4096", "x * f32(p3)"), "", "cast");
    assert_true(trace_skipped(trace, TRACE_BLAMES, "had not saved"));
    assert_int_equal(trace_count(trace, TRACE_BLAME), 3);
}

TEST(a_replay_that_gives_another_output_counts_as_noise)
{
    const struct trace_blame *blame =
        only_blame(trace_of(run_shimmed(command_of(ONCE, BLAME, "restless"))));
    assert_true(!blame->reproduced && blame->repeat_moved > 0.01);
    assert_true(blame->noise_floor >= blame->repeat_moved);
    assert_true(
        only_blame(trace_of(run_shimmed(command_of(ONCE, BLAME, "restless_aside"))))->reproduced);
}

#define REFERENCED RULES "what_ifs: {kernel: 'cublas*', use: reference}\n"

TEST(a_replay_does_not_reach_into_another_threads_what_if)
{
    const struct run *run = run_shimmed(command_of(REFERENCED, BLAME, "late_thread"));
    assert_int_equal(trace_count(trace_of(run), TRACE_BLAME), 3);
    assert_string_equal(run->out, run_shimmed(command_of(REFERENCED, "", "late_thread"))->out);
}

TEST(short_lived_streams_share_the_memory_of_their_what_ifs)
{
    FOR_RECORDS (
        record,
        trace_of(run_shimmed(command_of(REFERENCED, "KSHIM_MAX_MEMORY=3M ", "new_streams"))),
        TRACE_WHAT_IF)
        assert_int_equal(record->what_if.refused, 0);
}

TEST(an_unsafe_step_is_refused_with_the_reason)
{
    static const char *const cases[][3] = {{"", "collective", "collective"},
                                           {"", "collective graph", "collective"},
                                           {"", "callback", "host callback"},
                                           {"", "free", "allocated memory"},
                                           {"", "second_stream", "more than one stream"},
                                           {"", "thread", "another thread"},
                                           {"KSHIM_MAX_MEMORY=2K ", "", "KSHIM_MAX_MEMORY"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct trace *trace = blamed(RULES, cases[i][0], cases[i][1]);
        assert_true(trace_skipped(trace, TRACE_BLAMES, cases[i][2]));
        assert_int_equal(trace_count(trace, TRACE_BLAME) + trace_count(trace, TRACE_PROBE), 0);
    }
}
