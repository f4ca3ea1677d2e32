/* Examining a process that began in the default mode. The network scenario prints a hash of all its
 * memory after every step, so each run also proves that the program was not harmed. */
#include "tests/host/configured.h"
#include "tests/host/scenarios/network.h"
#include "tests/standin/standin.h"

#include <stdio.h>
#include <unistd.h>

#define PRODUCTS 2 /* in a step */
#define AMPLIFY_RULE                                                                               \
    "rules:\n"                                                                                     \
    "  - kernel: amplify\n"                                                                        \
    "    layout: [8, 8, 8, 4]\n"                                                                   \
    "    tensors:\n"                                                                               \
    "      y: {at: ptr(p0), type: fp32, shape: [64]}\n"                                            \
    "      x: {at: ptr(p1), type: fp32, shape: [64]}\n"                                            \
    "    ops: {op: elementwise, formula: x, out: y}\n"

static const char *const styles[] = {"eager", "graph"};

static const char *path_in(const struct run *run, const char *name)
{
    static char path[512];
    snprintf(path, sizeof path, "%s/%s", run->folder, name);
    return path;
}

static void rest_end(struct run *run)
{
    FILE *file = fopen(path_in(run, "go"), "we");
    assert_non_null(file);
    fclose(file);
    run_finish(run);
    assert_int_equal(run->status, 0);
    assert_no_violations(run);
}

/* The request comes while the scenario rests, long after the steps that are always sampled. */
static const struct run *run_asked(const char *variables, const char *variant, const char *request)
{
    char command[512];
    snprintf(command, sizeof command, "%s KSHIM_BUDGET=0%% linked network m.safetensors resting %s",
             variables, variant);
    struct run *plain = run_start(NULL, command), *run = run_start(SHIM, command);
    for (unsigned polls = 0; access(path_in(run, "resting"), F_OK) != 0;)
        assert_true(run_may_continue(&polls));
    snprintf(command, sizeof command, KSHIM_PROGRAM " ctl %d %s --timeout 20s", run->pid, request);
    run_plain(command);
    rest_end(plain);
    rest_end(run);
    assert_string_equal(run->out, plain->out);
    assert_int_equal(measure_of(run, "device_bytes", ".end"),
                     measure_of(run, "device_bytes", ".resting"));
    return run;
}

static size_t examined_steps(const struct trace *trace)
{
    size_t count = 0;
    FOR_RECORDS (record, trace, TRACE_STEP) {
        count += record->step.examined;
        assert_true(!record->step.examined || record->step.index > STEPS_BEFORE_REST);
    }
    return count;
}

static void assert_checked(const struct trace *trace, size_t steps)
{
    assert_int_equal(trace_count(trace, TRACE_CHECK), steps * PRODUCTS);
    assert_int_equal(examined_steps(trace), steps);
    FOR_RECORDS (record, trace, TRACE_CHECK) {
        assert_true(check_passes(&record->check));
        assert_string_not_equal(trace_text(trace, record->check.layer), "");
    }
}

TEST(just_the_steps_that_were_asked_for_are_checked_and_the_memory_is_given_back)
{
    for (size_t i = 0; i < COUNT(styles); i++) {
        const struct trace *trace = trace_of(run_asked("KSHIM_FULL=0", styles[i], "shadow 3"));
        assert_checked(trace, 3);
        assert_false(trace_totals(trace).timed);
        assert_true(trace_count(trace, TRACE_LAUNCH) < (size_t)STEPS_BEFORE_REST * 10);
    }
}

TEST(so_they_are_under_full)
{
    for (size_t i = 0; i < COUNT(styles); i++)
        assert_checked(trace_of(run_asked("KSHIM_FULL=1", styles[i], "shadow 2")), 2);
}

/* The scenario fails if the kernel runs without it. */
TEST(a_node_of_an_old_graph_is_replayed_with_its_cluster_size)
{
    assert_checked(trace_of(run_asked("KSHIM_FULL=0", "clustered graph", "shadow 2")), 2);
}

TEST(cache_times_are_by_events_and_say_so)
{
    for (size_t i = 0; i < COUNT(styles); i++) {
        const struct run *run = run_asked("KSHIM_FULL=0", styles[i], "cache cold,hot 1");
        const struct trace *trace = trace_of(run);
        size_t counts[2] = {0};
        FOR_RECORDS (record, trace, TRACE_SAMPLE) {
            bool is_cold = record->sample.state == TRACE_COLD;
            assert_int_equal(record->sample.duration_ns,
                             (is_cold ? STANDIN_COLD_NS : STANDIN_HOT_NS) + STANDIN_GAP_NS);
            counts[is_cold]++;
        }
        assert_true(counts[0] && counts[1] && trace_samples(trace, "count_up"));
        assert_true(trace_next(trace, NULL, TRACE_CALIBRATION)->calibration.by_events);
        assert_one_line(run, "by events");
        assert_int_equal(examined_steps(trace), 1);
    }
}

TEST(blame_replays_whole_steps_and_sees_what_the_next_one_reads)
{
    for (size_t i = 0; i < COUNT(styles); i++) {
        const struct trace *trace = trace_of(run_asked("KSHIM_FULL=0", styles[i], "blame 2"));
        size_t watched = 0;
        FOR_RECORDS (record, trace, TRACE_BLAME)
            assert_true(record->blame.reproduced && record->blame.is_logits);
        FOR_RECORDS (record, trace, TRACE_KEPT)
            watched += !record->kept.source;
        assert_int_equal(trace_count(trace, TRACE_BLAME), 2);
        assert_int_equal(watched, 2);
        assert_true(trace_count(trace, TRACE_PROBE) > 0);
    }
}

TEST(what_cannot_be_replayed_is_refused_with_its_reason_and_the_request_ends)
{
    const struct trace *trace = trace_of(run_asked("KSHIM_FULL=0", "collective", "blame 1"));
    assert_int_equal(trace_count(trace, TRACE_BLAME), 0);
    assert_true(trace_skipped(trace, TRACE_BLAMES, "collective"));
    assert_in_range(examined_steps(trace), 1, 5);
}

static const struct run *run_continuous(const char *yaml, const char *variables,
                                        const char *variant, const char *style)
{
    char command[512];
    snprintf(
        command, sizeof command,
        "KSHIM_FULL=0 KSHIM_CONTINUOUS=1 KSHIM_CONFIG=%s %s linked network m.safetensors %s %s",
        scratch_file(".yaml", yaml), variables, variant, style);
    return run_both(command);
}

/* The first amplify is so slow that a run of checks ends with it. Only the second is wrong. */
TEST(continuous_checks_take_a_part_of_a_step_and_come_round_to_all_of_it)
{
    for (size_t i = 0; i < COUNT(styles); i++) {
        const struct run *run = run_continuous(
            AMPLIFY_RULE, "KSHIM_BUDGET=100% KSHIM_MAX_PAUSE=500ms", "long slow late", styles[i]);
        const struct trace *trace = trace_of(run);
        size_t resumed = 0, failing = 0, heads = 0;
        uint64_t step = 0;
        bool is_cut = false;
        FOR_RECORDS (record, trace, TRACE_CHECK) {
            const char *layer = trace_text(trace, record->check.layer);
            if (record->check.step != step && strcmp(layer, "blk.0.first") != 0)
                resumed += is_cut;
            step = record->check.step;
            is_cut = strcmp(layer, "head") != 0;
            failing += !check_passes(&record->check);
            heads += !is_cut;
        }
        assert_true(resumed && heads);
        assert_in_range(failing, heads - 2, heads + 2); /* a busy machine may cost a check */
        assert_false(trace_totals(trace).timed);
        assert_int_equal(trace_count(trace, TRACE_RERUN), 0);
        assert_int_equal(measure_of(run, "device_bytes", ".end"),
                         measure_of(run, "device_bytes", ".resting"));
    }
}

TEST(with_no_budget_there_are_none)
{
    const struct run *run = run_continuous(AMPLIFY_RULE, "KSHIM_BUDGET=0%", "long", "eager");
    assert_int_equal(trace_count(trace_of(run), TRACE_CHECK), 0);
}

TEST(nor_while_another_profiler_records)
{
    const struct run *run = run_continuous(
        AMPLIFY_RULE, "KSHIM_BUDGET=100% CUDA_INJECTION64_PATH=tool.so", "long", "eager");
    assert_int_equal(trace_count(trace_of(run), TRACE_CHECK), 0);
}

/* Watching 64 MB of pinned memory is foreseen to take longer than the default pause. */
TEST(a_graph_that_would_take_longer_than_the_pause_is_refused)
{
    const struct trace *trace =
        trace_of(run_continuous(AMPLIFY_RULE, "KSHIM_BUDGET=100%", "long pinned", "graph"));
    assert_int_equal(trace_count(trace, TRACE_CHECK), 0);
    assert_true(trace_skipped(trace, TRACE_SHADOW, "KSHIM_MAX_PAUSE"));
}

TEST(what_ifs_are_not_applied_to_some_steps_only)
{
    const struct run *run =
        run_continuous(AMPLIFY_RULE "what_ifs: [{kernel: amplify, round: bf16}]\n",
                       "KSHIM_BUDGET=0%", "long", "eager");
    assert_one_line(run, "what-ifs and candidates need every launch");
}
