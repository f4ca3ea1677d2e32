/* The default mode: every launch is counted, every step is recorded, and sampled ones are stamped.
 * The stand-in's simulated clock is the oracle for times. */
#include "tests/host/test.h"

#include <stdio.h>

#define FIRST_ONLY "KSHIM_FULL=0 KSHIM_BUDGET=0% "
#define EVERY_STEP "KSHIM_FULL=0 KSHIM_BUDGET=100% "
#define TURNS 300UL
#define ODD_TURN 200UL
#define MS 1000000UL
#define SLACK_NS 20000 /* for the stand-in's own time in each launch */

static struct trace_cost cost_of(const struct trace *trace)
{
    struct trace_cost cost = {0};
    FOR_RECORDS (record, trace, TRACE_COST)
        cost = record->cost;
    return cost;
}

static void assert_kernels(const struct trace *trace, size_t kernels)
{
    assert_int_equal(trace_kernels(trace, NULL) + cost_of(trace).counted_kernels, kernels);
    assert_int_equal(trace_totals(trace).hooked_kernels, kernels);
    assert_false(trace_totals(trace).timed);
}

static size_t steps_with(const struct trace *trace, enum trace_step_detail detail,
                         uint64_t launches)
{
    size_t count = 0;
    FOR_RECORDS (record, trace, TRACE_STEP)
        count += record->step.index && record->step.detail == detail && !record->step.broken &&
                 record->step.wall_ns && record->step.launches == launches;
    return count;
}

/* The kernel's times, or those of graphs that begin with it, that are so many milliseconds.
 * A stream's very first may be off, as the stand-in's clock does not run with the host's. */
static size_t times_of(const struct trace *trace, const char *kernel, uint64_t milliseconds)
{
    size_t count = 0;
    FOR_RECORDS (record, trace, TRACE_TIME) {
        const struct trace_launch *launch = trace_launch_of(trace, record->time.launch);
        count += launch && strcmp(trace_text(trace, launch->name), kernel) == 0 &&
                 record->time.end_ns - record->time.start_ns - milliseconds * MS < SLACK_NS;
    }
    return count;
}

TEST(steps_that_are_not_sampled_are_still_cut_and_counted)
{
    static const char *const variants[] = {"", "unsynchronized", "per_thread", "ambiguous"};
    for (size_t i = 0; i < COUNT(variants); i++) {
        char command[100];
        snprintf(command, sizeof command, "%slinked serving %s", FIRST_ONLY, variants[i]);
        const struct run *run = run_both(command);
        const struct trace *trace = trace_of(run);
        uint64_t kernels = strcmp(variants[i], "ambiguous") == 0 ? 3 : 2;
        size_t sampled = steps_with(trace, TRACE_SAMPLED, kernels + 1);
        assert_kernels(trace, kernels * TURNS);
        assert_in_range(sampled, 30, 40);
        assert_in_range(sampled + steps_with(trace, TRACE_COUNTED, kernels + 1), TURNS - 3, TURNS);
        assert_string_equal(run->err, "");
    }
}

/* The oracle is --full, which follows every launch. */
static void assert_steps_as_in_full(const char *scenario)
{
    char command[100];
    snprintf(command, sizeof command, "%slinked %s", FIRST_ONLY, scenario);
    const struct trace *counted = trace_of(run_both(command));
    const struct trace *full = trace_of(run_shimmed(command + strlen(FIRST_ONLY)));
    const struct trace_record *other = NULL;
    assert_int_equal(trace_count(counted, TRACE_STEP), trace_count(full, TRACE_STEP));
    assert_true(cost_of(counted).counted_kernels > trace_kernels(counted, NULL));
    FOR_RECORDS (record, counted, TRACE_STEP) {
        other = trace_next(full, other, TRACE_STEP);
        assert_int_equal(record->step.index, other->step.index);
        assert_int_equal(record->step.kind, other->step.kind);
        assert_int_equal(record->step.tokens, other->step.tokens);
        assert_int_equal(record->step.launches, other->step.launches);
        assert_false(record->step.broken);
    }
}

TEST(counted_steps_are_those_that_following_finds)
{
    assert_steps_as_in_full("model long");
    assert_steps_as_in_full("model graph long");
    assert_steps_as_in_full("generate long");
    assert_steps_as_in_full("train long");
    assert_steps_as_in_full("serving rare");
    assert_steps_as_in_full("serving_copies");
    assert_steps_as_in_full("serving rejected");
    assert_steps_as_in_full("serving_graph updated");
    assert_steps_as_in_full("serving_graph disabled");
    assert_steps_as_in_full("serving_graph streams");
}

TEST(the_launches_of_threads_that_end_are_all_counted)
{
    assert_kernels(trace_of(run_both(FIRST_ONLY "linked serving_threads")), 2 * TURNS * 4);
    assert_kernels(trace_of(run_both(EVERY_STEP "linked serving_threads")), 2 * TURNS * 4);
}

TEST(a_wait_for_the_next_request_is_told_from_the_step)
{
    const struct trace *trace = trace_of(run_both(FIRST_ONLY "linked serving resting"));
    FOR_RECORDS (record, trace, TRACE_STEP) {
        if (record->step.index != ODD_TURN)
            continue;
        assert_int_equal(record->step.detail, TRACE_COUNTED);
        assert_in_range(record->step.rest_ns, 30 * MS, record->step.wall_ns);
        return;
    }
    fail();
}

TEST(so_it_is_when_another_thread_takes_the_next)
{
    static const char *const commands[] = {FIRST_ONLY "linked serving_thread_per_request resting",
                                           "linked serving_thread_per_request resting"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        size_t rested = 0;
        const struct trace *trace = trace_of(run_shimmed(commands[i]));
        FOR_RECORDS (record, trace, TRACE_STEP) {
            if (!record->step.index || record->step.last || record->step.broken)
                continue;
            assert_in_range(record->step.rest_ns, 30 * MS, record->step.wall_ns);
            rested++;
        }
        assert_true(rested > 20);
    }
}

TEST(nothing_is_stamped_where_streams_share_a_hardware_queue)
{
    const struct trace *trace =
        trace_of(run_both(EVERY_STEP "CUDA_DEVICE_MAX_CONNECTIONS=1 linked serving"));
    assert_int_equal(cost_of(trace).stamps + trace_count(trace, TRACE_TIME), 0);
    assert_int_equal(trace_count(trace, TRACE_NOTE), 1);
}

TEST(sampled_launches_have_stacks_and_times)
{
    const struct trace *trace = trace_of(run_both(EVERY_STEP "linked serving"));
    assert_int_equal(cost_of(trace).counted_kernels, 0);
    assert_in_range(times_of(trace, "first", 10), TURNS - 1, TURNS);
    assert_int_equal(times_of(trace, "second", 30), TURNS);
    FOR_RECORDS (record, trace, TRACE_LAUNCH)
        assert_true(record->launch.stack);
}

TEST(full_unwinds_only_on_sampled_steps)
{
    const struct trace *trace = trace_of(run_both("KSHIM_BUDGET=0% linked serving unsynchronized"));
    size_t stacks = 0;
    FOR_RECORDS (record, trace, TRACE_LAUNCH)
        stacks += record->launch.stack != 0;
    assert_counted(trace, 2 * TURNS);
    assert_in_range(stacks, 3 * 30, 3 * 40);
}

/* The oracle has every step sampled, and so names each launch afresh. */
static void assert_retraced_alike(const char *scenario)
{
    char command[100];
    snprintf(command, sizeof command, "KSHIM_BUDGET=0%% linked %s", scenario);
    const struct trace *retraced = trace_of(run_both(command));
    snprintf(command, sizeof command, "KSHIM_BUDGET=100%% linked %s", scenario);
    const struct trace *named = trace_of(run_shimmed(command));
    const struct trace_record *other = NULL;
    assert_counted(retraced, trace_kernels(named, NULL));
    FOR_RECORDS (record, retraced, TRACE_LAUNCH) {
        other = trace_next(named, other, TRACE_LAUNCH);
        const struct trace_launch *one = &record->launch, *two = &other->launch;
        assert_string_equal(trace_text(retraced, one->name), trace_text(named, two->name));
        assert_string_equal(trace_text(retraced, one->layer), trace_text(named, two->layer));
        assert_true(one->id == two->id && one->step == two->step && one->call == two->call);
        assert_memory_equal(one->grid, two->grid, sizeof one->grid);
        assert_memory_equal(one->block, two->block, sizeof one->block);
    }
    other = NULL;
    FOR_RECORDS (record, retraced, TRACE_STEP) {
        other = trace_next(named, other, TRACE_STEP);
        assert_true(record->step.kind == other->step.kind &&
                    record->step.tokens == other->step.tokens &&
                    record->step.launches == other->step.launches);
    }
}

TEST(under_full_a_step_that_retraces_the_last_is_recorded_alike)
{
    assert_retraced_alike("model long");
    assert_retraced_alike("model long straying");
    assert_retraced_alike("uneven long");
    assert_retraced_alike("generate long");
    assert_retraced_alike("uneven long products");
    assert_retraced_alike("train long");
}

static const struct trace *graph_run(const char *variant)
{
    char command[100];
    snprintf(command, sizeof command, "%slinked serving_graph %s", EVERY_STEP, variant);
    const struct run *run = run_both(command);
    assert_string_equal(run->err, "");
    return trace_of(run);
}

TEST(a_graphs_nodes_are_stamped)
{
    static const char *const variants[] = {"", "unsynchronized", "programmatic", "source"};
    for (size_t i = 0; i < COUNT(variants); i++) {
        const struct trace *trace = graph_run(variants[i]);
        assert_kernels(trace, 2 * TURNS);
        assert_int_equal(times_of(trace, "first", 10), TURNS);
        assert_int_equal(times_of(trace, "second", 30), TURNS);
    }
}

TEST(the_cost_of_stamps_is_taken_out)
{
    const struct trace *trace = graph_run("");
    FOR_RECORDS (record, trace, TRACE_TIME)
        if (trace_launch_of(trace, record->time.launch)->kind == TRACE_KERNEL)
            assert_int_equal((record->time.end_ns - record->time.start_ns) % MS, 2500);
    assert_int_equal(cost_of(trace).stamps, 5 * TURNS);
}

TEST(a_stamped_graph_follows_an_update)
{
    const struct trace *trace = graph_run("updated");
    assert_int_equal(times_of(trace, "second", 30), ODD_TURN);
    assert_int_equal(times_of(trace, "second", 50), TURNS - ODD_TURN);
}

TEST(an_update_among_counted_steps_is_read_when_it_is_needed)
{
    const struct trace *trace =
        trace_of(run_both(FIRST_ONLY "linked serving_graph updated then_node"));
    assert_kernels(trace, 2 * TURNS - (TURNS - ODD_TURN) / 2);
}

TEST(any_other_change_leaves_the_graph_timed_as_a_whole)
{
    assert_int_equal(times_of(graph_run("node"), "first", 10 + 50), TURNS - ODD_TURN);
    assert_int_equal(times_of(graph_run("updated capturing"), "first", 10 + 50), TURNS - ODD_TURN);
    assert_in_range(times_of(graph_run("device"), "first", 10 + 30), TURNS - 1, TURNS);
    const struct trace *trace = graph_run("disabled");
    assert_int_equal(times_of(trace, "second", 30), ODD_TURN);
    assert_kernels(trace, TURNS + ODD_TURN);
}

TEST(a_graph_that_changes_streams_keeps_its_order)
{
    assert_true(times_of(graph_run("streams unsynchronized"), "second", 30) >= TURNS / 2);
}

TEST(nothing_is_stamped_during_a_capture)
{
    assert_kernels(trace_of(run_both(EVERY_STEP "linked capture")), 4);
    const struct trace *trace = trace_of(run_both(EVERY_STEP "linked launch_beside_capture"));
    assert_int_equal(trace_timed_kernels(trace, "count_up"), 0);
    assert_int_equal(trace_timed_kernels(trace, "increment"), 1);
}

TEST(stamps_go_on_in_a_new_context)
{
    assert_int_equal(times_of(trace_of(run_both(EVERY_STEP "linked serving_anew")), "second", 30),
                     15);
}

TEST(a_product_that_is_only_counted_inherits_no_check)
{
    const struct trace *trace = trace_of(run_both("KSHIM_FULL=0 KSHIM_BUDGET=2% KSHIM_CONTINUOUS=1 "
                                                  "KSHIM_MAX_PAUSE=10s linked generate long"));
    assert_true(trace_count(trace, TRACE_CHECK) && cost_of(trace).counted_kernels);
    assert_int_equal(trace_count(trace, TRACE_SKIP), 0);
}
