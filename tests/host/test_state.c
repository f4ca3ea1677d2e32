/* Replay starts from the state that the real launch met, and leaves the state that it left. */
#include "tests/host/test.h"
#include "tests/standin/standin.h"

TEST(an_in_place_kernel_meets_the_same_input_each_time)
{
    const struct run *run = run_both(CACHE "linked simple");
    assert_int_equal(result_of(run, "x"), 1);
    assert_replayed(run, "increment");
    assert_int_equal(measure_of(run, "increment", ".largest_input"), 0);
    assert_counted(trace_of(run), 1);
}

TEST(memsets_and_copies_are_replayed_in_their_place)
{
    const struct run *run = run_both(CACHE "linked chain");
    assert_int_equal(result_of(run, "x"), 15);
    assert_int_equal(result_of(run, "y"), 1);
    assert_replayed(run, "triple");
    assert_int_equal(measure_of(run, "triple", ".largest_input"), 5);
    assert_replayed(run, "reader");
    assert_int_equal(measure_of(run, "reader", ".largest_input"), 1);
}

TEST(a_device_global_is_restored)
{
    const struct run *run = run_both(CACHE "KSHIM_AT=all linked device_global");
    assert_int_equal(result_of(run, "x"), 3);
    assert_int_equal(result_of(run, "counter"), 3);
    assert_replayed(run, "count_up");
}

TEST(a_write_through_a_pointer_table_is_undone)
{
    const struct run *run = run_both(CACHE "linked pointer_table");
    assert_int_equal(result_of(run, "x"), 1);
    assert_replayed(run, "through_table");
}

TEST(a_hidden_write_to_unsaved_memory_stops_the_replay)
{
    const struct run *run = run_both(CACHE "linked pointer_table managed");
    assert_int_equal(result_of(run, "x"), 1);
    assert_refused(run, "through_table", "had not saved");
}

TEST(a_hidden_write_that_the_window_takes_back_is_not_repeated)
{
    const struct run *run = run_both(CACHE "linked hidden_round_trip");
    assert_int_equal(result_of(run, "x"), 0);
    assert_int_equal(trace_samples(trace_of(run), NULL), 0);
    assert_true(trace_skipped(trace_of(run), TRACE_CACHE, "had not saved"));
}

TEST(a_weight_that_is_written_is_saved_from_then_on)
{
    const struct run *run = run_both(CACHE "linked train");
    assert_int_equal(result_of(run, "weight"), 3 << 5);
    assert_true(trace_skipped(trace_of(run), TRACE_CACHE, "had not saved"));
    assert_replayed(run, "twice");
}

TEST(a_weight_that_the_window_changes_and_puts_back_survives)
{
    const struct run *run = run_both(CACHE "linked train puts_back");
    assert_int_equal(result_of(run, "weight"), 3);
    assert_replayed(run, "reader");
    assert_string_equal(run->err, "");
}

TEST(a_nondeterministic_kernel_leaves_its_real_result)
{
    const struct run *run = run_both(CACHE "linked noisy");
    assert_int_equal(result_of(run, "x"), 1);
    assert_replayed(run, "noisy");
    assert_one_line(run, "other bits");
}

TEST(a_kernel_that_prints_is_not_replayed)
{
    assert_refused(run_both(CACHE "linked chatty"), "chatty", "printf");
}

TEST(a_kernel_whose_globals_are_unknown_is_not_replayed)
{
    assert_refused(run_both(CACHE "linked unlisted"), "unlisted", "__device__");
}

static void assert_states(const char *command, bool cold, bool hot)
{
    const struct trace *trace = trace_of(run_both(command));
    bool seen[2] = {false, false};
    FOR_RECORDS (record, trace, TRACE_SAMPLE) {
        bool is_cold = record->sample.state == TRACE_COLD;
        assert_int_equal(record->sample.duration_ns, is_cold ? STANDIN_COLD_NS : STANDIN_HOT_NS);
        seen[is_cold] = true;
    }
    assert_int_equal(seen[true], cold);
    assert_int_equal(seen[false], hot);
}

TEST(only_cold_samples_come_straight_after_a_flush)
{
    assert_states(CACHE "linked simple", true, true);
    assert_states("KSHIM_CACHE=cold linked simple", true, false);
    assert_states("KSHIM_CACHE=hot linked simple", false, true);
    assert_states("linked simple", false, false);
}

TEST(memory_that_once_held_a_weight_is_not_trusted_to_stay_the_same)
{
    const struct run *run = run_both(CACHE "KSHIM_AT=5 linked former_weight m.gguf old.gguf");
    assert_int_equal(result_of(run, "pool"), 8);
    assert_true(trace_skipped(trace_of(run), TRACE_CACHE, "had not saved"));
    assert_string_equal(run->err, "");
}
