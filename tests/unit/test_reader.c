/* The reader on files that no writer of this release made: later ones, cut ones and broken ones. */
#include "tests/unit/script.h"

#include "traces/bytes.h"
#include "traces/format.h"

#include <zstd.h>

#define CONTENT(...)                                                                               \
    (const uint8_t[]){__VA_ARGS__}, sizeof(const uint8_t[])                                        \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define FRAMES 4

static void body_write(const void *body, size_t size)
{
    struct file_header header = file_header_make();
    struct frame_header frame = frame_header_make(body, (uint32_t)size);
    struct bytes file = {0};
    bytes_put(&file, &header, sizeof header);
    bytes_put(&file, &frame, sizeof frame);
    bytes_put(&file, body, size);
    file_write("t.kst", file.data, file.size);
    bytes_free(&file);
}

/* A trace of one frame, whose checksums are right whatever it holds. */
static void content_write(const uint8_t *content, size_t size)
{
    size_t bound = ZSTD_compressBound(size);
    void *body = scratch_keep(malloc(bound));
    body_write(body, ZSTD_compress(body, bound, content, size, 1));
}

static void assert_failure(enum trace_state expected, const char *path, const char *cause)
{
    struct reading reading = trace_read_all(path);
    assert_contains(reading.error, cause);
    assert_int_equal(reading.state, expected);
}

static void assert_malformed(const uint8_t *content, size_t size, const char *cause)
{
    content_write(content, size);
    assert_failure(TRACE_DAMAGED, "t.kst", "corrupt frame at byte 12");
    assert_failure(TRACE_DAMAGED, "t.kst", cause);
}

static void unknown_tags_fields_and_columns_are_skipped(UNUSED_STATE)
{
    content_write(CONTENT(99, 3, 0xff, 0xff, 0xff,                     /* an unknown tag */
                          TRACE_STRING, 6, 1, 2, 'h', 'i', 0xff, 0xff, /* more after the text */
                          TRACE_SAMPLE, 12, 2, 2, 14, 2, 2, 20, 1, 0, 3, 9, 9, 9, /* a 4th column */
                          TRACE_END, 3, 5, 0, 42));
    struct trace_reader *reader = trace_reader_open("t.kst");
    assert_string_equal(trace_reader_next(reader)->string.text, "hi");
    assert_int_equal(trace_reader_next(reader)->sample.launch, 7);
    const struct trace_sample *sample = &trace_reader_next(reader)->sample;
    assert_int_equal(sample->launch, 8);
    assert_int_equal(sample->duration_ns, 9);
    assert_int_equal(trace_reader_next(reader)->end.dropped, 5);
    assert_int_equal(trace_reader_state(reader), TRACE_COMPLETE);
    trace_reader_close(reader);
}

static void missing_fields_and_columns_are_zero(UNUSED_STATE)
{
    content_write(CONTENT(TRACE_TOTALS, 4, 1, 2, 3, 1, TRACE_TOTALS, 1, 9, TRACE_STRING, 1, 1,
                          TRACE_TIME, 5, 1, 1, 2, 1, 10));
    struct trace_reader *reader = trace_reader_open("t.kst");
    assert_true(trace_reader_next(reader)->totals.timed);
    const struct trace_totals *totals = &trace_reader_next(reader)->totals;
    assert_int_equal(totals->hooked_kernels, 9);
    assert_int_equal(totals->cupti_kernels + totals->cupti_dropped + totals->timed, 0);
    assert_string_equal(trace_reader_next(reader)->string.text, "");
    const struct trace_time *time = &trace_reader_next(reader)->time;
    assert_int_equal(time->start_ns, 5);
    assert_int_equal(time->end_ns, 0);
    trace_reader_close(reader);
}

static void bad_lengths_and_values_are_named(UNUSED_STATE)
{
    assert_malformed(CONTENT(TRACE_NOTE, 5, 0), "a record runs past the end of its frame");
    assert_malformed(CONTENT(TRACE_STRING, 3, 1, 9, 'a'), "string.text runs past");
    assert_malformed(CONTENT(TRACE_END, 10, 255, 255, 255, 255, 255, 255, 255, 255, 255, 2),
                     "end.dropped runs past");
    assert_malformed(CONTENT(TRACE_STRING, 4, 1, 2, 'a', 0), "NUL");
    assert_malformed(CONTENT(TRACE_TOTALS, 4, 0, 0, 0, 2), "totals.timed is out of range");
    assert_malformed(CONTENT(TRACE_DEVICE, 5, 128, 128, 128, 128, 16), "ordinal is out of range");
    assert_malformed(CONTENT(TRACE_TIME, 4, 255, 255, 255, 127), "bad row count");
    assert_malformed(CONTENT(TRACE_TIME, 3, 1, 7, 0), "time.launch runs past");
    assert_malformed(CONTENT(TRACE_TIME, 3, 2, 1, 0), "time.launch has fewer values");
    assert_malformed(CONTENT(TRACE_STACK, 3, 1, 1, 0), "ends inside a frame");
    assert_malformed(CONTENT(TRACE_END, 0, TRACE_NOTE, 0), "records follow the end");
}

static void bad_ids_are_named(UNUSED_STATE)
{
    assert_malformed(CONTENT(TRACE_STRING, 1, 2), "string.id is out of sequence");
    assert_malformed(CONTENT(TRACE_MODULE, 1, 0), "module.id is out of sequence");
    assert_malformed(CONTENT(TRACE_STACK, 1, 1, TRACE_STACK, 1, 1), "stack.id is out of sequence");
    assert_malformed(CONTENT(TRACE_NOTE, 1, 1), "note.text refers to an id that is not defined");
    assert_malformed(CONTENT(TRACE_STACK, 4, 1, 2, 1, 0), "a module that is not defined");
    assert_malformed(CONTENT(TRACE_LAUNCH, 9, 1, 1, 2, 0, 0, 0, 0, 1, 2), "launch.name refers");
    assert_malformed(CONTENT(TRACE_LAUNCH, 12, 1, 1, 2, 0, 0, 0, 0, 0, 0, 0, 1, 2),
                     "launch.stack refers");
}

/* A definition with id 1 whose last field is `size` bytes of `filler`. */
static void assert_too_large(enum trace_tag tag, size_t size, int filler, const char *cause)
{
    struct bytes payload = {0}, content = {0};
    bytes_put(&payload, "\1", tag == TRACE_MODULE ? 2 : 1);
    bytes_put_varint(&payload, size);
    bytes_put(&payload, memset(scratch_keep(malloc(size)), filler, size), size);
    bytes_put_varint(&content, tag);
    bytes_put_part(&content, &payload);
    assert_malformed(content.data, content.size, cause);
    bytes_free(&payload);
    bytes_free(&content);
}

static void limits_are_enforced(UNUSED_STATE)
{
    assert_too_large(TRACE_STRING, TRACE_MAX_TEXT + 1, 'x', "a string is too long");
    assert_too_large(TRACE_MODULE, TRACE_MAX_BUILD_ID + 1, 1, "a build id is too long");
    assert_too_large(TRACE_STACK, 2 * (size_t)(TRACE_MAX_FRAMES + 1), 0, "a stack is too deep");
    size_t size = TRACE_MAX_FRAME_BYTES + 1;
    assert_malformed(scratch_keep(calloc(size, 1)), size, "its content is over the limit");
    body_write(scratch_keep(calloc(size, 1)), size);
    assert_failure(TRACE_DAMAGED, "t.kst", "its size is over the limit");
    body_write("not zstd at all", 15);
    assert_failure(TRACE_DAMAGED, "t.kst", "not zstd");
}

/* Three frames of one launch each, then the end. `ends` gets where the header and each of them end.
 */
static char *sample_make(size_t ends[FRAMES + 1])
{
    script_begin("whole.kst");
    ends[0] = sizeof(struct file_header);
    for (uint64_t i = 1; i < FRAMES; i++) {
        LAUNCH("kernel", 100 * i, 100 * i + 10, "layer");
        script_step(TRACE_DECODE, WARM);
        ends[i] = script_flush();
    }
    script_end();
    return file_read("whole.kst", &ends[FRAMES]);
}

static size_t frames_before(const size_t ends[FRAMES + 1], size_t offset)
{
    size_t frames = 0;
    while (ends[frames + 1] <= offset)
        frames++;
    return frames;
}

static void a_cut_at_any_byte_keeps_the_whole_frames(UNUSED_STATE)
{
    size_t ends[FRAMES + 1];
    const char *whole = sample_make(ends);
    for (size_t size = 1; size < ends[FRAMES]; size++) {
        file_write("t.kst", whole, size);
        struct reading reading = trace_read_all("t.kst");
        assert_int_equal(reading.state, TRACE_CUT);
        assert_string_equal(reading.error, "");
        assert_int_equal(reading.of_tag[TRACE_LAUNCH], frames_before(ends, size));
    }
}

static void any_flipped_bit_is_caught(UNUSED_STATE)
{
    size_t ends[FRAMES + 1];
    uint8_t *whole = (uint8_t *)sample_make(ends);
    for (size_t bit = 0; bit < 8 * ends[FRAMES]; bit++) {
        whole[bit / 8] ^= 1U << bit % 8;
        file_write("t.kst", whole, ends[FRAMES]);
        whole[bit / 8] ^= 1U << bit % 8;
        struct reading reading = trace_read_all("t.kst");
        size_t frames = frames_before(ends, bit / 8);
        assert_int_equal(reading.of_tag[TRACE_LAUNCH], frames);
        assert_true(reading.error[0]);
        if (bit / 8 >= ends[0])
            assert_contains(reading.error, scratch_keep(string_format("corrupt frame at byte %zu:",
                                                                      ends[frames])));
    }
}

static void other_files_are_told_apart(UNUSED_STATE)
{
    size_t ends[FRAMES + 1];
    const char *whole = sample_make(ends);
    file_write("longer", whole, ends[FRAMES] + 1);
    file_write("empty", "", 0);
    file_write("short", "#", 1);
    file_write("foreign", "{\"traceEvents\": []}", 19);
    file_write("newer", TRACE_MAGIC "\2\0\0\0", 12);
    assert_failure(TRACE_DAMAGED, "longer", "data follows the end");
    assert_failure(TRACE_REFUSED, "empty", "empty");
    assert_failure(TRACE_REFUSED, "short", "not a kshim trace");
    assert_failure(TRACE_REFUSED, "foreign", "not a kshim trace");
    assert_failure(TRACE_NEWER, "newer", "version 2 needs a newer kshim");
    assert_failure(TRACE_REFUSED, "missing", "No such file");
    assert_failure(TRACE_REFUSED, ".", "directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(unknown_tags_fields_and_columns_are_skipped),
        TEST(missing_fields_and_columns_are_zero),
        TEST(bad_lengths_and_values_are_named),
        TEST(bad_ids_are_named),
        TEST(limits_are_enforced),
        TEST(a_cut_at_any_byte_keeps_the_whole_frames),
        TEST(any_flipped_bit_is_caught),
        TEST(other_files_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
