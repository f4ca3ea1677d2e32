/* What goes into the writer comes out of the reader, now and in later releases. */
#include "tests/unit/script.h"

#include "traces/format.h"
#include "traces/writer.h"

#include <math.h>

static const struct trace_frame frames[] = {{1, 0x1234}, {0, UINT64_MAX}};

/* One of each, in the order of a frame, with a value in every field. */
static const struct trace_record every_record[] = {
    {TRACE_STRING, .string = {1, "one"}},
    {TRACE_STRING, .string = {2, "\xff\n"}},
    {TRACE_STRING, .string = {3, ""}},
    {TRACE_STRING, .string = {4, "four"}},
    {TRACE_PROCESS, .process = {77, 1700000000123456789, 1, 2, 3, 4, 13000, true, false, true}},
    {TRACE_PROCESS, .process = {78, 1, 4, 3, 2, 1, 12040, false, true, true}},
    {TRACE_DEVICE, .device = {3, 4, 9, 1, 50 << 20, 80ULL << 30}},
    {TRACE_MODULE, .module = {1, 2, 3, {0xaa, 0, 0xcc}}},
    {TRACE_STACK, .stack = {1, 2, frames}},
    {TRACE_LAUNCH,
     .launch = {9, 8, 7, 6, 4, 3, 2, 1, 1, 10, 11, 12, 13, {14, 15, 16}, {17, 18, 19}, 20}},
    {TRACE_LAUNCH, .launch = {.id = 5, .step = 8, .name = 1, .grid = {UINT32_MAX}}},
    {TRACE_LAUNCH, .launch = {.id = 12, .step = 9, .call = 8, .named_by = 5}},
    {TRACE_TIME, .time = {9, 1000, 1500, 0, 0}},
    {TRACE_TIME, .time = {0, 1400, 1700, 2, 4}},
    {TRACE_SAMPLE, .sample = {9, 480, TRACE_HOT}},
    {TRACE_MEMORY, .memory = {8, 1ULL << 40, true, false}},
    {TRACE_MEMORY, .memory = {8, 64, false, true}},
    {TRACE_STEP, .step = {8, TRACE_OTHER, 1, 128, true, false, true}},
    {TRACE_STEP, .step = {9, TRACE_DECODE, 0, 1, false, true, true}},
    {TRACE_CHECK, .check = {7,    8,     1,        2,    3,  4,  1,  2,  21, 22, 23, 24,
                            0.25, 1e300, INFINITY, -0.0, 25, 26, 27, 28, 29, 30, 31, 32}},
    {TRACE_SKIP, .skip = {8, 3, 7, TRACE_CACHE, 2, 4}},
    {TRACE_NOTE, .note = {4}},
    {TRACE_TOTALS, .totals = {100, 99, 2, true}},
    {TRACE_END, .end = {0}},
};

/* `every_record` as a version 1 file. These bytes never change. */
static const uint8_t version_1[] = {
    0x89, 0x4b, 0x53, 0x48, 0x49, 0x4d, 0x0d, 0x0a, 0x01, 0x00, 0x00, 0x00, 0x2f, 0x01, 0x00, 0x00,
    0xaf, 0xe2, 0xd9, 0x63, 0x9a, 0x6e, 0x6f, 0xc3, 0x28, 0xb5, 0x2f, 0xfd, 0x60, 0x58, 0x00, 0x2d,
    0x09, 0x00, 0x66, 0x13, 0x44, 0x3a, 0x40, 0xc5, 0x28, 0x1d, 0x5f, 0xe2, 0x9f, 0x01, 0x6f, 0x6d,
    0x6d, 0xab, 0x3b, 0xbd, 0xa7, 0x10, 0xcc, 0x0c, 0x4f, 0x87, 0xd2, 0x22, 0x66, 0xd0, 0x80, 0x23,
    0xdc, 0x31, 0xc8, 0xa5, 0x20, 0xea, 0x5d, 0x6c, 0x37, 0x8a, 0x2b, 0x5e, 0xe0, 0x0f, 0xf1, 0xdf,
    0xfe, 0x6a, 0x9f, 0xb5, 0x6f, 0xff, 0x21, 0x32, 0x36, 0xbb, 0x97, 0x34, 0x99, 0x64, 0x92, 0x01,
    0x34, 0x00, 0x31, 0x00, 0x35, 0x00, 0xc6, 0x56, 0x5b, 0x10, 0x42, 0x28, 0x82, 0x10, 0x1a, 0xb3,
    0xd7, 0xd4, 0x4e, 0x8a, 0x0f, 0xeb, 0xd7, 0x12, 0x99, 0x9d, 0x5e, 0xb9, 0xf6, 0xea, 0x2d, 0x25,
    0x40, 0x09, 0x80, 0x01, 0x21, 0x22, 0x20, 0x11, 0x1d, 0x67, 0x68, 0xb0, 0x2e, 0x76, 0xb1, 0xe7,
    0xf5, 0x99, 0xa8, 0xba, 0x5f, 0x61, 0xb0, 0xee, 0xcb, 0x03, 0x06, 0x4e, 0x31, 0xc6, 0x16, 0x52,
    0x96, 0xa2, 0xd1, 0x73, 0x0b, 0x3d, 0x3f, 0xa0, 0x67, 0xc7, 0xf3, 0xb4, 0x3e, 0x63, 0x7d, 0x7e,
    0xef, 0x63, 0x4f, 0xf7, 0x9e, 0x99, 0xe6, 0x4f, 0xed, 0x9a, 0x9b, 0x6b, 0x8e, 0xf3, 0x4f, 0x60,
    0x8e, 0x99, 0x3a, 0xb1, 0xe6, 0xcd, 0x45, 0x25, 0x4d, 0xae, 0x01, 0x4f, 0x53, 0xad, 0xaa, 0x8a,
    0x31, 0x1e, 0x88, 0x10, 0x50, 0x93, 0x1b, 0xd5, 0x4d, 0xa3, 0x76, 0x2d, 0xe5, 0xd8, 0x2f, 0xf3,
    0x52, 0x37, 0x75, 0x59, 0xdc, 0x6b, 0x8d, 0x52, 0xb0, 0xb2, 0x06, 0x1c, 0x55, 0x8f, 0xcb, 0x06,
    0x87, 0xe7, 0x02, 0xc3, 0x53, 0x21, 0xf5, 0x44, 0x48, 0x78, 0x9e, 0x50, 0xcf, 0x92, 0xe9, 0x01,
    0xd6, 0x0a, 0x8b, 0xd5, 0xd6, 0x04, 0xab, 0x76, 0x7f, 0x58, 0x86, 0x3a, 0x99, 0x4a, 0xa4, 0x83,
    0x91, 0xc8, 0x90, 0x83, 0x00, 0x84, 0x1b, 0x23, 0x05, 0x3c, 0x5c, 0xad, 0x0e, 0x01, 0x24, 0xaa,
    0x17, 0x84, 0xa1, 0x0d, 0xf4, 0x51, 0xef, 0xd5, 0xcf, 0x3d, 0x60, 0xec, 0x74, 0x2a, 0xc6, 0x3d,
    0xa7, 0x0d, 0xfd, 0xf7, 0x02, 0x06, 0x00, 0x38, 0xd2, 0x66, 0xde, 0xbf, 0xd5, 0x2e, 0x5f, 0x32,
    0xbb, 0x01, 0x94, 0x15, 0xdc, 0x0b, 0xce, 0x0c, 0x00, 0x00, 0x00, 0xf1, 0x8a, 0x4d, 0x74, 0x02,
    0x7c, 0xd1, 0xa9, 0x28, 0xb5, 0x2f, 0xfd, 0x20, 0x03, 0x19, 0x00, 0x00, 0x0f, 0x01, 0x00,
};

static void assert_holds_every_record(const char *path)
{
    struct trace_reader *reader = trace_reader_open(path);
    for (size_t i = 0; i < COUNT(every_record); i++)
        assert_records_equal(trace_reader_next(reader), &every_record[i]);
    assert_null(trace_reader_next(reader));
    assert_int_equal(trace_reader_state(reader), TRACE_COMPLETE);
    assert_string_equal(trace_reader_string(reader, 4), "four");
    assert_null(trace_reader_string(reader, 0));
    assert_null(trace_reader_string(reader, 5));
    assert_int_equal(trace_reader_module(reader, 1)->build_id[2], 0xcc);
    assert_int_equal(trace_reader_stack(reader, 1)->frames[0].offset, 0x1234);
    trace_reader_close(reader);
}

static void every_record_survives_the_writer(UNUSED_STATE)
{
    struct trace_writer *writer = trace_writer_open("t.kst", NULL);
    for (size_t i = 0; i < COUNT(every_record); i++)
        trace_writer_add(writer, &every_record[i]);
    trace_writer_finish(writer);
    trace_writer_free(writer);
    assert_holds_every_record("t.kst");
}

/* What a file like `version_1` lacks, and so reads as zero. */
static void later_fields_survive_too(UNUSED_STATE)
{
    static const struct trace_record records[] = {
        {TRACE_STRING, .string = {1, "one"}},
        {TRACE_STRING, .string = {2, "two"}},
        {TRACE_STRING, .string = {3, "three"}},
        {TRACE_STRING, .string = {4, "four"}},
        {TRACE_PROCESS, .process = {.blame = true}},
        {TRACE_PROCESS, .process = {.audit = true}},
        {TRACE_RANGE, .range = {2, 3, 1}},
        {TRACE_WEIGHT, .weight = {1, 1, true}},
        {TRACE_SPAN, .span = {5, 6, 7, 1ULL << 40, 8, 1}},
        {TRACE_SHAPE, .shape = {5, 1, 2}},
        {TRACE_LAUNCH, .launch = {.id = 1, .range = 2, .altered = true, .shape = 3}},
        {TRACE_ECHO, .echo = {1ULL << 40, 5, 6, TRACE_SHUFFLED, 512}},
        {TRACE_ECHO, .echo = {7, 1ULL << 41, 0, TRACE_OWN_ERROR, UINT32_MAX}},
        {TRACE_SPAN_TIME, .span_time = {5, TRACE_HOT, true, 1ULL << 40}},
        {TRACE_PAIR, .pair = {5, TRACE_HOT, true, 1ULL << 40, 6}},
        {TRACE_ACT, .act = {9, 7, 1ULL << 50, TRACE_ACT_ELAPSED, 5, 4, 3, TRACE_LEGACY, 8, 10, 11,
                            12, 1ULL << 40, true}},
        {TRACE_ACT, .act = {.id = 10, .since = 10}},
        {TRACE_OPERAND, .operand = {5, TRACE_ROLE_OUTPUT, 1ULL << 46, 1ULL << 40, 1, 2}},
        {TRACE_GLIMPSE, .glimpse = {5, 1ULL << 46, 6, true, false}},
        {TRACE_GLIMPSE, .glimpse = {.uniform = true}},
        {TRACE_STEP, .step = {.shape = 1ULL << 40, .thread = 7}},
        {TRACE_CHECK,
         .check = {.launch = 5, 4, 1, 2, 3, 4, 1ULL << 40, 0.125, {1,  2,  3,  4,         5,
                                                                   6,  7,  8,  9,         10,
                                                                   11, 12, 13, 14,        15,
                                                                   16, 17, 18, 19,        20,
                                                                   21, 22, 23, UINT64_MAX}}},
        {TRACE_RERUN,
         .rerun = {5, 6, 1, 7, true, 8, 9, true, 2, 10, 11, false, 3, 12, 13, true, 4, 14, 15}},
        {TRACE_RERUN, .rerun = {.unwritten_tested = true, .inputs_tested = true}},
        {TRACE_PARAMETER, .parameter = {1, 2, 3, 4, 1ULL << 63, UINT64_MAX}},
        {TRACE_SKIP, .skip = {.feature = TRACE_RERUNS, .launch = 1ULL << 40}},
        {TRACE_SOURCE, .source = {6, 5, 7, 1, 2, NAN, true, false, 0.25, 0.5, 3}},
        {TRACE_SOURCE, .source = {.altered = true}},
        {TRACE_PROBE, .probe = {6, TRACE_ROUNDED, 1, 0.25, -1, INFINITY, 0.5, 0.75, true}},
        {TRACE_BLAME, .blame = {7, 5, 6, 1, 2, 8, 9, true, false, 0.25, 0.5, 10, 1ULL << 40}},
        {TRACE_BLAME, .blame = {.reproduced = true}},
        {TRACE_KEPT, .kept = {7, 1ULL << 40, 2}},
        {TRACE_WHAT_IF, .what_if = {5, 1, 1ULL << 40, 6, 2}},
        {TRACE_DISCARD, .discard = {1ULL << 40, 2}},
        {TRACE_CLOCKS, .clocks = {1, 1980, 2619, 40, 7, 8, 1ULL << 40, 2, true}},
        {TRACE_CALIBRATION, .calibration = {1, 0.5, 1.5, 2.5, 1ULL << 40, true, 5, 6, 7, 0.25}},
        {TRACE_CEILING, .ceiling = {1, TRACE_UNIT_TF32, 0.5}},
        {TRACE_WORK, .work = {5, 6, 7, 1, 1ULL << 40, 8, 0.5, TRACE_UNIT_FP32, true}},
        {TRACE_CANDIDATE, .candidate = {5, 1, 2, 0.25, 3}},
        {TRACE_TRIAL, .trial = {5, 6, 7, 8, 9, 1ULL << 40, 4, 1, 10, true, false, 0.5, 0.25, 3, 2}},
    };
    struct trace_writer *writer = trace_writer_open("t.kst", NULL);
    for (size_t i = 0; i < COUNT(records); i++)
        trace_writer_add(writer, &records[i]);
    trace_writer_finish(writer);
    trace_writer_free(writer);
    struct trace_reader *reader = trace_reader_open("t.kst");
    for (size_t i = 0; i < COUNT(records); i++)
        assert_records_equal(trace_reader_next(reader), &records[i]);
    trace_reader_close(reader);
}

/* More of the largest record than one chunk of the queue holds. */
static void checks_fill_several_frames(UNUSED_STATE)
{
    struct trace_record record = {TRACE_CHECK};
    memset(record.check.ulps, 0xff, sizeof record.check.ulps);
    struct trace_writer *writer = trace_writer_open("t.kst", NULL);
    for (int i = 0; i < 20000; i++)
        trace_writer_add(writer, &record);
    trace_writer_finish(writer);
    trace_writer_free(writer);
    struct reading reading = trace_read_all("t.kst");
    assert_int_equal(reading.state, TRACE_COMPLETE);
    assert_int_equal(reading.of_tag[TRACE_CHECK], 20000);
}

static void version_1_is_still_read(UNUSED_STATE)
{
    file_write("t.kst", version_1, sizeof version_1);
    assert_holds_every_record("t.kst");
}

static void record_randomize(struct trace_record *record, enum trace_tag tag, uint64_t *seed)
{
    memset(record, 0, sizeof *record);
    record->tag = tag;
    if (tag == TRACE_LAUNCH) {
        record->launch.id = random_awkward(seed);
        record->launch.call = random_awkward(seed);
        record->launch.stream = (uint32_t)random_awkward(seed);
    } else {
        record->time.start_ns = random_awkward(seed);
        record->time.end_ns = random_awkward(seed);
    }
}

static void columns_keep_any_value(UNUSED_STATE)
{
    struct trace_record record;
    for (enum trace_tag tag = TRACE_LAUNCH; tag <= TRACE_TIME; tag++) {
        uint64_t seed = 1, framing = 2;
        script_begin("t.kst");
        for (int i = 0; i < 20000; i++) {
            record_randomize(&record, tag, &seed);
            script_add(&record);
            if (random_next(&framing) % 8 == 0)
                script_flush();
        }
        script_end();
        struct trace_reader *reader = trace_reader_open("t.kst");
        seed = 1;
        for (int i = 0; i < 20000; i++) {
            record_randomize(&record, tag, &seed);
            assert_records_equal(trace_reader_next(reader), &record);
        }
        trace_reader_close(reader);
    }
}

static void a_step_never_precedes_its_launches(UNUSED_STATE)
{
    script_begin("t.kst");
    for (int step = 0; step < 3; step++) {
        LAUNCH(scratch_keep(string_format("kernel%d", step)));
        script_step(TRACE_DECODE, WARM);
    }
    script_end();
    struct trace_reader *reader = trace_reader_open("t.kst");
    uint64_t launches = 0, steps = 0;
    for (const struct trace_record *record; (record = trace_reader_next(reader));) {
        launches += record->tag == TRACE_LAUNCH;
        steps += record->tag == TRACE_STEP;
        assert_true(steps <= launches);
    }
    assert_int_equal(steps, 3);
    trace_reader_close(reader);
}

/* Launches with their times, steps and definitions, in a frame for each 200 ms on the GPU. */
static double sample_bytes_per_launch(const char *sample)
{
    VECTOR(struct trace_launch) launches = {0};
    VECTOR(struct trace_time) times = {0};
    struct trace_reader *reader = trace_reader_open(sample);
    script_begin("t.kst");
    for (const struct trace_record *record; (record = trace_reader_next(reader));)
        if (record->tag == TRACE_LAUNCH)
            *VECTOR_PUSH(launches) = record->launch;
        else if (record->tag == TRACE_TIME)
            *VECTOR_PUSH(times) = record->time;
        else if (record->tag == TRACE_STEP ||
                 layout_find(record->tag)->section == SECTION_DEFINITIONS)
            script_add(record);
    trace_reader_close(reader);
    assert_true(launches.count > 10000 && times.count == launches.count);
    for (size_t i = 0; i < times.count && i < launches.count; i++) {
        if (i && times.items[i].start_ns / 200000000 != times.items[i - 1].start_ns / 200000000)
            script_flush();
        ADD(TRACE_LAUNCH, .launch = launches.items[i]);
        ADD(TRACE_TIME, .time = times.items[i]);
    }
    double bytes = (double)script_flush() / (double)launches.count;
    script_end();
    free(launches.items);
    free(times.items);
    print_message("%s: %.2f bytes a launch\n", strrchr(sample, '/') + 1, bytes);
    return bytes;
}

static void a_real_timed_launch_takes_at_most_six_bytes(UNUSED_STATE)
{
    assert_true(sample_bytes_per_launch(SAMPLES "llama-decode.kst") <= 6);
    assert_true(sample_bytes_per_launch(SAMPLES "llama-graph.kst") <= 6);
    assert_true(sample_bytes_per_launch(SAMPLES "ggml-decode.kst") <= 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_record_survives_the_writer),
        TEST(later_fields_survive_too),
        TEST(checks_fill_several_frames),
        TEST(version_1_is_still_read),
        TEST(columns_keep_any_value),
        TEST(a_step_never_precedes_its_launches),
        TEST(a_real_timed_launch_takes_at_most_six_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
