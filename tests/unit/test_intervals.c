/* The intervals of cold and hot times, discards, and what a report says of the instruments. */
#include "tests/unit/timings.h"

static void interval_ends_are_those_of_the_sign_test(UNUSED_STATE)
{
    script_begin("t.kst");
    timings_card();
    uint64_t a = LAUNCH("a", 100, 200, "fc"), b = LAUNCH("b", 200, 300, "fc");
    uint64_t few = LAUNCH("few", 300, 400, "head");
    for (uint64_t rank = 1; rank <= 20; rank++) {
        script_sample(a, TRACE_COLD, 1000 + rank * 10);
        script_sample(a, TRACE_HOT, 500);
    }
    for (uint64_t rank = 100; rank > 0; rank--)
        script_sample(b, TRACE_COLD, 10000 + rank * 2);
    for (int i = 0; i < 7; i++)
        script_sample(few, TRACE_COLD, 70);
    script_step(TRACE_DECODE, WARM | EXAMINED);
    script_end();
    /* The tables of the sign test give ranks 4 and 17 of 20, and 37 and 64 of 100. */
    json_t *root = report("t.kst --by kernel");
    assert_json(root, "{'kernels': [{'cold_ns': 1105, 'cold_interval_ns': [1040, 1170],"
                      " 'hot_interval_ns': [500, 500], 'roofline': null},"
                      " {'cold_ns': 10101, 'cold_interval_ns': [10074, 10128]},"
                      " {'cold_ns': 70, 'cold_interval_ns': null}]}");
    assert_json(row_named(root, "layers", "fc"), "{'cold_ns': 11206, 'hot_interval_ns': null,"
                                                 " 'cold_interval_ns': [11114, 11298]}");
    assert_json(timing_of(root, "intervals"),
                "{'medians': 4, 'missed': 2, 'aim': 0.01, 'worst': 0.058824, 'typical': 0.002673}");
    assert_contains(table_of("t.kst"), "At 99% confidence, cold and hot times are within 0.3% "
                                       "typically, and 5.9% at worst. 2 of 4 medians");
    assert_contains(table_of("t.kst"), "KSHIM_MAX_PAUSE");
}

/* Times are 1,000 ns and an exponential tail, whose median is its mean times ln 2. */
static void a_sums_interval_holds_the_true_sum(UNUSED_STATE)
{
    enum {
        LAYERS = 400,
        KERNELS = 3,
        SAMPLES_EACH = 24,
        TAIL_NS = 2000
    };
    uint64_t seed = 1, at = 0;
    script_begin("t.kst");
    for (int layer = 0; layer < LAYERS; layer++) {
        const char *name = scratch_keep(string_format("fc%d", layer));
        for (int kernel = 0; kernel < KERNELS; kernel++, at += 10) {
            uint64_t launch = LAUNCH("k", at, at + 10, name);
            for (int i = 0; i < SAMPLES_EACH; i++) {
                double uniform = (double)((random_next(&seed) >> 11) + 1) * 0x1p-53;
                script_sample(launch, TRACE_COLD, 1000 + (uint64_t)(-TAIL_NS * log(uniform)));
            }
        }
    }
    script_step(TRACE_DECODE, WARM | EXAMINED);
    script_end();
    double truth = KERNELS * (1000 + TAIL_NS * M_LN2), widths = 0;
    json_t *layers = json_object_get(report("t.kst"), "layers");
    size_t held = 0;
    for (size_t i = 0; i < LAYERS; i++) {
        json_t *ends = json_object_get(json_array_get(layers, i), "cold_interval_ns");
        double low = json_number_value(json_array_get(ends, 0));
        double high = json_number_value(json_array_get(ends, 1));
        held += low <= truth && truth <= high;
        widths += high - low;
    }
    assert_true(held >= LAYERS * 99 / 100);
    assert_true(widths / LAYERS < 1.2 * truth);
}

static void discards_are_counted_by_reason(UNUSED_STATE)
{
    script_begin("t.kst");
    timings_card();
    trace_id changed = script_string("the clock \033[2Jchanged");
    ADD(TRACE_DISCARD, .discard = {.runs = 40, .reason = changed});
    ADD(TRACE_DISCARD, .discard = {.runs = 0, .reason = changed});
    script_flush();
    uint64_t a = LAUNCH("a", 100, 200);
    LAUNCH("lost", 200, 300);
    timings_sample(a, TRACE_COLD, 106);
    ADD(TRACE_SAMPLE, .sample = {.launch = a, .duration_ns = 60, .state = TRACE_HOT});
    ADD(TRACE_SAMPLE, .sample = {.launch = a, .duration_ns = 1, .state = 7});
    ADD(TRACE_DISCARD, .discard = {.runs = 7, .reason = changed});
    ADD(TRACE_DISCARD, .discard = {.runs = 1});
    script_step(TRACE_DECODE, WARM | EXAMINED);
    script_end();
    assert_json(report("t.kst"),
                "{'layers': [{'cold_ns': 106, 'cold_interval_ns': [106, 106], 'hot_ns': 60},"
                " {'cold_ns': null}], 'timing': {'discarded': 48,"
                " 'discards': [{'runs': 47}, {'runs': 1, 'reason': null}]}}");
    assert_contains(table_of("t.kst"), "Discarded 47 timed runs: the clock \\x1b[2Jchanged\n");
}

static void the_instruments_are_described(UNUSED_STATE)
{
    script_begin("t.kst");
    timings_card();
    ADD(TRACE_CLOCKS, .clocks = {0, 1980, 2619, 40, .in_replay = true});
    ADD(TRACE_CLOCKS, .clocks = {0, 1755, 2619, 44});
    timings_sample(LAUNCH("a", 100, 200), TRACE_COLD, 100);
    script_step(TRACE_DECODE, WARM | EXAMINED);
    script_end();
    assert_json(json_object_get(report("t.kst"), "timing"),
                "{'calibrations': [{'pid': 7, 'device': 0, 'is_cold': true, 'hit_ns': 140.25,"
                " 'flushed_ns': 390.0, 'miss_ns': 400.0, 'flush_bytes': 2000000,"
                " 'persisting_bytes': 0, 'timer_ns': 3400, 'tick_ns': 32}],"
                " 'ceilings': [{'device': 0, 'unit': 'memory', 'per_ns': 1000.0},"
                " {'unit': '16-bit', 'per_ns': 100000.0}], 'discarded': 0, 'spans': [],"
                " 'too_fast': [], 'clocks': {'sm_mhz': {'min': 1980, 'max': 1980}},"
                " 'run_clocks': {'sm_mhz': {'min': 1755}}}");
    const char *table = table_of("t.kst");
    assert_contains(table, "The flush made L2 cold: a load took 390 ns after it, 400 ns from "
                           "memory and 140 ns from L2.\nThe event timer costs 3.40 us");
    assert_contains(table, "Ceilings: memory 1.00 TB/s, 16-bit 100 TOPS.\n");
    assert_contains(table, "While kshim timed: SM 1,980 MHz, memory 2,619 MHz, 40 C.\n");
    assert_lacks(table, "persisting");
    assert_lacks(table, "missed");
}

static void a_failed_flush_is_never_crowded_out(UNUSED_STATE)
{
    script_begin("t.kst");
    for (uint32_t device = 0; device < 5; device++)
        ADD(TRACE_CALIBRATION, .calibration = {device, 140, device == 4 ? 150 : 400, 400, 1,
                                               device != 4, .persisting_bytes = 30000000});
    script_end();
    const char *table = table_of("t.kst");
    assert_contains(table, "GPU 4, pid 0. The flush FAILED, so no cold time was taken");
    assert_contains(table, "30.0 MB of persisting L2");
    assert_contains(table, "--json has the flush and the ceilings of 2 more.");
}

static void absurd_numbers_are_not_reported(UNUSED_STATE)
{
    script_begin("t.kst");
    ADD(TRACE_CALIBRATION, .calibration = {0, NAN, INFINITY, -1, .interval = NAN});
    ADD(TRACE_DISCARD, .discard = {.runs = UINT64_MAX - 1});
    timings_sample(LAUNCH("a", 100, 200), TRACE_COLD, UINT64_MAX - 1);
    timings_sample(LAUNCH("b", 200, 300), TRACE_COLD, 1ULL << 62);
    timings_sample(LAUNCH("b", 300, 400), TRACE_COLD, 1ULL << 62);
    timings_sample(LAUNCH("c", 400, 500), TRACE_COLD, 0);
    timings_sample(99, TRACE_COLD, 5);
    script_step(TRACE_DECODE, WARM | EXAMINED);
    script_end();
    assert_json(report("t.kst"),
                "{'layers': [{'cold_ns': null}, {'cold_ns': null, 'cold_interval_ns': null},"
                " {'cold_interval_ns': [0, 0]}], 'timing': {'discarded': null, 'calibrations':"
                " [{'hit_ns': null, 'flushed_ns': null, 'miss_ns': null, 'tick_ns': null}],"
                " 'intervals': {'medians': 3, 'aim': null, 'missed': null}}}");
    assert_lacks(table_of("t.kst"), "nan");
}

static void an_older_trace_gains_no_text(UNUSED_STATE)
{
    assert_json(json_object_get(report(SAMPLES "llama-decode.kst"), "timing"),
                "{'calibrations': [], 'ceilings': [], 'discarded': null, 'clocks': null,"
                " 'spans': [], 'too_fast': []}");
    const char *table = kshim("report " SAMPLES "llama-decode.kst").out;
    assert_lacks(table, "confidence");
    assert_lacks(table, "limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(interval_ends_are_those_of_the_sign_test),
        TEST(a_sums_interval_holds_the_true_sum),
        TEST(discards_are_counted_by_reason),
        TEST(the_instruments_are_described),
        TEST(a_failed_flush_is_never_crowded_out),
        TEST(absurd_numbers_are_not_reported),
        TEST(an_older_trace_gains_no_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
