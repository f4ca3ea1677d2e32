/* The stand-in's clock is simulated, so every time here is known exactly. */
#include "tests/host/configured.h"

#include "tests/standin/standin.h"

#include <stdio.h>

#define OWN_EXTRA_NS 1000 /* that the scenario's kernel spends */

static const struct trace_calibration *calibration_of(const struct trace *trace)
{
    assert_int_equal(trace_count(trace, TRACE_CALIBRATION), 1);
    return &trace_next(trace, NULL, TRACE_CALIBRATION)->calibration;
}

static size_t samples_in(const struct trace *trace, enum trace_cache_state state)
{
    size_t count = 0;
    uint64_t ns = (state == TRACE_COLD ? STANDIN_COLD_NS : STANDIN_HOT_NS) + OWN_EXTRA_NS;
    FOR_RECORDS (record, trace, TRACE_SAMPLE) {
        if (record->sample.state == state)
            assert_int_equal(record->sample.duration_ns, ns);
        count += record->sample.state == state;
    }
    return count;
}

TEST(the_probe_proves_the_flush_and_the_events_cost_is_measured)
{
    const struct trace_calibration *found =
        calibration_of(trace_of(run_both(CACHE "linked contest")));
    assert_true(found->is_cold && found->flushed_ns == found->miss_ns);
    assert_true(found->hit_ns < found->miss_ns);
    assert_int_equal(found->flush_bytes, 2 * STANDIN_L2_BYTES);
    assert_int_equal(found->timer_ns, STANDIN_EVENT_NS + STANDIN_GAP_NS);
}

TEST(a_flush_that_is_too_small_is_made_larger)
{
    const struct trace *trace = trace_of(run_both(CACHE "linked contest sticky"));
    assert_int_equal(calibration_of(trace)->flush_bytes, 4 * STANDIN_L2_BYTES);
    assert_true(samples_in(trace, TRACE_COLD));
}

TEST(no_time_is_called_cold_unless_the_probe_found_it_so)
{
    const struct trace *trace = trace_of(run_both(CACHE "linked contest immortal"));
    assert_false(calibration_of(trace)->is_cold);
    assert_true(!samples_in(trace, TRACE_COLD) && samples_in(trace, TRACE_HOT));
    assert_true(trace_skipped(trace, TRACE_CACHE, "probe"));
}

TEST(persisting_l2_is_cleared_and_put_back)
{
    const struct run *run = run_both(CACHE "linked contest pinned");
    assert_int_equal(result_of(run, "set_aside"), STANDIN_L2_BYTES / 2);
    assert_int_equal(calibration_of(trace_of(run))->persisting_bytes, STANDIN_L2_BYTES / 2);
    assert_true(samples_in(trace_of(run), TRACE_COLD));
}

TEST(rounds_in_which_the_clock_changed_are_discarded)
{
    assert_int_equal(trace_count(trace_of(run_both(CACHE "linked contest")), TRACE_DISCARD), 0);
    const struct trace *trace = trace_of(run_both(CACHE "linked contest unsteady"));
    assert_int_equal(trace_count(trace, TRACE_DISCARD), 3);
    assert_true(samples_in(trace, TRACE_COLD));
    trace = trace_of(run_both(CACHE "linked contest restless"));
    assert_int_equal(trace_samples(trace, NULL), 0);
    assert_true(trace_skipped(trace, TRACE_CACHE, "clock was changing"));
}

TEST(what_stops_timing_does_not_stop_checks)
{
    const struct trace *trace =
        trace_of(run_both(CACHE "KSHIM_SHADOW=1 linked contest product graph restless"));
    assert_true(trace_count(trace, TRACE_CHECK) && trace_count(trace, TRACE_RERUN));
    trace = trace_of(run_both(CACHE "KSHIM_MAX_MEMORY=200K linked contest"));
    assert_true(!samples_in(trace, TRACE_COLD) && samples_in(trace, TRACE_HOT));
}

TEST(a_card_at_its_power_cap_may_move_its_clock)
{
    const struct trace *trace =
        trace_of(run_both(CACHE "STANDIN_NVML=capped linked contest restless"));
    assert_int_equal(trace_count(trace, TRACE_DISCARD), 0);
    assert_true(samples_in(trace, TRACE_COLD));
}

TEST(clocks_are_recorded_when_asked_for_and_their_absence_is_said)
{
    const struct trace *trace = trace_of(run_both("KSHIM_FULL=1 linked contest"));
    const struct trace_clocks *clocks = &trace_next(trace, NULL, TRACE_CLOCKS)->clocks;
    assert_true(clocks->sm_mhz == 1000 && clocks->memory_mhz == 2000 && clocks->celsius == 40);
    assert_string_equal(trace_text(trace, clocks->driver), "1.2.3");
    assert_int_equal(trace_count(trace_of(run_both("KSHIM_FULL=0 linked contest")), TRACE_CLOCKS),
                     0);
    const struct run *run = run_both(CACHE "STANDIN_NVML=broken linked contest");
    assert_one_line(run, "no clocks");
    assert_true(samples_in(trace_of(run), TRACE_COLD));
}

TEST(sampling_goes_on_until_the_interval_is_reached_or_the_limit_is)
{
    static const struct {
        const char *yaml;
        size_t samples;
    } cases[] = {{"timing: {interval: 50%}", 16}, {"timing: {interval: 0.01%, samples: 64}", 64}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        char command[512];
        snprintf(command, sizeof command,
                 "KSHIM_CACHE=hot KSHIM_AT=2 KSHIM_CONFIG=%s linked contest noisy",
                 scratch_file(".yaml", cases[i].yaml));
        assert_int_equal(trace_samples(trace_of(run_both(command)), NULL), 3 * cases[i].samples);
    }
}

/* Only its first kernel is cold, and there is a gap before each of the others. */
TEST(a_step_is_timed_as_one_singly_and_as_a_graph)
{
    static const char *const commands[] = {
        CACHE "KSHIM_CACHE_SCOPE=step KSHIM_AT=2 linked contest",
        CACHE "KSHIM_CACHE_SCOPE=step KSHIM_AT=2 linked contest graph"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        const struct trace *trace = trace_of(run_both(commands[i]));
        size_t counts[2][2] = {0};
        assert_int_equal(trace_count(trace, TRACE_SPAN), 1);
        assert_int_equal(trace_next(trace, NULL, TRACE_SPAN)->span.launches, 3);
        FOR_RECORDS (record, trace, TRACE_SPAN_TIME) {
            const struct trace_span_time *time = &record->span_time;
            assert_int_equal(time->duration_ns,
                             (time->state == TRACE_COLD ? STANDIN_COLD_NS : STANDIN_HOT_NS) +
                                 2 * (STANDIN_HOT_NS + STANDIN_GAP_NS) + 3 * OWN_EXTRA_NS);
            counts[time->state][time->as_graph]++;
        }
        assert_true(counts[0][0] && counts[0][1] && counts[1][0] && counts[1][1]);
        assert_int_equal(trace_samples(trace, NULL), 0);
    }
}

TEST(a_span_that_strays_on_the_way_is_not_repeated)
{
    const struct run *run = run_both(CACHE "KSHIM_CACHE_SCOPE=step linked hidden_round_trip");
    assert_int_equal(result_of(run, "x"), 0);
    assert_int_equal(trace_count(trace_of(run), TRACE_SPAN_TIME), 0);
    assert_true(trace_skipped(trace_of(run), TRACE_SPANS, "had not saved"));
}

TEST(the_work_of_a_product_is_recorded_with_the_ceilings)
{
    const struct trace *trace = trace_of(run_both(CACHE "KSHIM_AT=2 linked contest product"));
    assert_int_equal(trace_count(trace, TRACE_WORK), 1);
    const struct trace_work *work = &trace_next(trace, NULL, TRACE_WORK)->work;
    assert_int_equal(work->last_launch - work->first_launch, 1);
    assert_int_equal(work->read_bytes, 3 * 8 * 8 * 4);
    assert_int_equal(work->written_bytes, 8 * 8 * 4);
    assert_true(work->operations == 2 * 8 * 8 * 8 && work->unit == TRACE_UNIT_FP32);
    assert_int_equal(trace_count(trace, TRACE_CEILING), TRACE_UNITS - 1);
    assert_int_equal(trace_count(trace, TRACE_RERUN), 0);
}

static void assert_spans(const char *yaml, const char *expected)
{
    char command[512], spans[512] = "";
    snprintf(
        command, sizeof command,
        "KSHIM_CACHE=hot KSHIM_CACHE_SCOPE=layer KSHIM_AT=2 KSHIM_CONFIG=%s linked transformer "
        "m.safetensors",
        scratch_file(".yaml", yaml));
    const struct trace *trace = trace_of(run_both(command));
    FOR_RECORDS (record, trace, TRACE_SPAN)
        snprintf(spans + strlen(spans), sizeof spans - strlen(spans), "%s %d, ",
                 trace_text(trace, record->span.layer), (int)record->span.launches);
    assert_string_equal(spans, expected);
}

/* Each product is two kernels. */
TEST(layers_are_the_blocks_or_what_the_file_names)
{
    assert_spans("", "layers.0 6, layers.1 6, ");
    assert_spans("timing: {layers: [head, '*.1.attn']}", "layers.1.attn 6, head 2, ");
}
