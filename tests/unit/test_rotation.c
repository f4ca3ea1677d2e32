/* A trace in several files: each reads alone, all add up, and the oldest go. */
#include "tests/unit/support.h"

#include "traces/paths.h"
#include "traces/writer.h"

#include <glob.h>
#include <stdatomic.h>
#include <sys/stat.h>

/* Two full chunks and a little, so at least three frames of some 50 KB at the most. */
#define BURST 90000UL
#define MAX_PARTS 64

struct part {
    enum trace_state state;
    size_t of_tag[TRACE_TAG_LIMIT];
    struct trace_record last[TRACE_TAG_LIMIT];
};

static struct trace_writer *writer;
static atomic_uint flushes, failures;
static uint64_t seed, cost_seen;

#define WRITE(tag, ...) trace_writer_add(writer, &(struct trace_record){tag, __VA_ARGS__})

static void count_flush(void)
{
    flushes++;
}

static void count_failure(const char *path, int error)
{
    (void)path, (void)error;
    failures++;
}

static void see_cost(const struct trace_record *record)
{
    if (record->tag == TRACE_COST)
        cost_seen = record->cost.counted_kernels;
}

static void writer_begin(struct rotation rotation)
{
    failures = 0;
    writer = trace_writer_open("t.kst", &(struct trace_writer_options){.see = see_cost,
                                                                       .flushed = count_flush,
                                                                       .failed = count_failure,
                                                                       .rotation = rotation});
    assert_non_null(writer);
    WRITE(TRACE_STRING, .string = {1, "program"});
    WRITE(TRACE_PROCESS, .process = {.pid = 7, .program = 1});
}

static void flush_await(void)
{
    unsigned before = flushes;
    AWAIT(flushes > before + 1);
}

static void writer_end(void)
{
    trace_writer_finish(writer);
    trace_writer_free(writer);
    assert_int_equal(failures, 0);
}

/* They take about a byte each. */
static void times_add(size_t count)
{
    while (count--)
        WRITE(TRACE_TIME, .time.launch = random_next(&seed) % 64);
}

static const char *part_path(unsigned number)
{
    return number ? scratch_keep(string_format("t.part%u.kst", number)) : "t.kst";
}

static const struct part *part_read(const char *path)
{
    struct part *part = scratch_keep(memory_zeroed(1, sizeof *part));
    struct trace_reader *reader = trace_reader_open(path);
    for (const struct trace_record *record; (record = trace_reader_next(reader));) {
        part->of_tag[record->tag]++;
        part->last[record->tag] = *record;
    }
    part->state = trace_reader_state(reader);
    trace_reader_close(reader);
    return part;
}

static size_t files_size(size_t *count)
{
    glob_t found;
    struct stat status;
    size_t total = 0;
    assert_int_equal(glob("*.kst", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        total += stat(found.gl_pathv[i], &status) == 0 ? (size_t)status.st_size : 0;
    *count = found.gl_pathc;
    globfree(&found);
    return total;
}

static void round_add(trace_id round)
{
    WRITE(TRACE_STRING, .string = {round + 1, "name"});
    WRITE(TRACE_MODULE, .module = {round, 1});
    WRITE(TRACE_STACK, .stack = {round, 1, &(struct trace_frame){round, 8}});
    WRITE(TRACE_RANGE, .range = {round, round - 1, 1});
    WRITE(TRACE_NOTE, .note = {round + 1});
    WRITE(TRACE_LAUNCH, .launch = {.id = round, .name = round + 1, .stack = round});
    WRITE(TRACE_COST, .cost = {.counted_kernels = 10ULL * round * round, .tick_ns = 32});
    WRITE(TRACE_TOTALS, .totals = {.hooked_kernels = 3ULL * round, .timed = true});
    WRITE(TRACE_WHAT_IF, .what_if = {.index = round % 2, .applied = round});
}

static void each_file_reads_alone_and_the_totals_add_up(UNUSED_STATE)
{
    uint64_t counted = 0, hooked = 0, launches = 0;
    writer_begin((struct rotation){.file_ns = 1});
    for (trace_id round = 1; round <= 4; round++) {
        round_add(round);
        flush_await();
    }
    writer_end();
    size_t count;
    files_size(&count);
    assert_true(count >= 4);
    for (unsigned number = 0; number < count; number++) {
        const struct part *part = part_read(part_path(number));
        assert_int_equal(part->state, TRACE_COMPLETE);
        assert_int_equal(part->last[TRACE_END].end.continued, number + 1 < count);
        assert_int_equal(part->of_tag[TRACE_PROCESS], 1);
        assert_int_equal(part->last[TRACE_PROCESS].process.pid, 7);
        assert_int_equal(part->last[TRACE_PROCESS].process.part, number);
        counted += part->last[TRACE_COST].cost.counted_kernels;
        hooked += part->last[TRACE_TOTALS].totals.hooked_kernels;
        launches += part->of_tag[TRACE_LAUNCH];
    }
    const struct part *last = part_read(part_path((unsigned)count - 1));
    assert_int_equal(last->of_tag[TRACE_RANGE], 4);
    assert_int_equal(last->of_tag[TRACE_NOTE], 4);
    assert_int_equal(last->last[TRACE_COST].cost.tick_ns, 32);
    assert_true(last->last[TRACE_TOTALS].totals.timed);
    assert_int_equal(last->last[TRACE_WHAT_IF].what_if.applied, 4 - 2);
    assert_int_equal(counted, 160);
    assert_int_equal(cost_seen, 160);
    assert_int_equal(hooked, 12);
    assert_int_equal(launches, 4);
}

static void drops_are_counted_in_one_file_each(UNUSED_STATE)
{
    const size_t added = 3000000;
    size_t count, kept = 0, dropped = 0;
    writer = trace_writer_open("t.kst", &(struct trace_writer_options){
                                            .rotation.file_bytes = 100000, .queue_bytes = 8 << 20});
    times_add(added);
    writer_end();
    files_size(&count);
    for (unsigned number = 0; number < count; number++) {
        const struct part *part = part_read(part_path(number));
        assert_int_equal(part->last[TRACE_END].end.dropped, part->last[TRACE_DROPS].drops.times);
        kept += part->of_tag[TRACE_TIME];
        dropped += part->last[TRACE_DROPS].drops.times;
    }
    assert_int_equal(kept + dropped, added);
}

static void the_cap_holds_and_the_newest_files_stay(UNUSED_STATE)
{
    size_t count;
    writer_begin((struct rotation){.file_bytes = 60000, .keep_bytes = 250000});
    times_add(10 * BURST);
    writer_end();
    assert_in_range(files_size(&count), 150000, 250000);
    unsigned first = 0;
    while (first < MAX_PARTS && access(part_path(first), F_OK) != 0)
        first++;
    assert_in_range(first, 4, MAX_PARTS - 1);
    for (unsigned i = 0; i < count; i++) {
        const struct part *part = part_read(part_path(first + i));
        assert_int_equal(part->state, TRACE_COMPLETE);
        assert_int_equal(part->last[TRACE_END].end.continued, i + 1 < count);
    }
}

static void files_of_others_are_neither_replaced_nor_deleted(UNUSED_STATE)
{
    text_write("t.part1.kst", "was here first");
    writer_begin((struct rotation){.file_bytes = 1000, .keep_bytes = 500000});
    times_add(BURST);
    AWAIT(access("t.part2.kst", F_OK) == 0);
    assert_int_equal(part_read("t.part1.1.kst")->last[TRACE_PROCESS].process.part, 1);
    assert_int_equal(rename("t.kst", "shipped"), 0);
    text_write("t.kst", "took its place");
    times_add(10 * BURST);
    writer_end();
    assert_int_equal(access("t.part1.1.kst", F_OK), -1);
    assert_string_equal(file_read("t.part1.kst", NULL), "was here first");
    assert_string_equal(file_read("t.kst", NULL), "took its place");
    assert_int_equal(part_read("shipped")->state, TRACE_COMPLETE);
}

/* More than one frame may hold, and more than a file is to. */
static void many_definitions_are_repeated_but_not_at_every_frame(UNUSED_STATE)
{
    char *text = scratch_keep(memory_zeroed(60001, 1));
    size_t count;
    writer_begin((struct rotation){.file_bytes = 1000});
    for (trace_id id = 2; id <= 400; id++) {
        memset(text, 'x', 60000);
        for (size_t i = 0; i < 1000; i++)
            text[i] = (char)(1 + random_next(&seed) % 255);
        WRITE(TRACE_STRING, .string = {id, text});
    }
    times_add(10 * BURST);
    writer_end();
    files_size(&count);
    assert_in_range(count, 2, 8);
    const struct part *last = part_read(part_path((unsigned)count - 1));
    assert_int_equal(last->state, TRACE_COMPLETE);
    assert_int_equal(last->of_tag[TRACE_STRING], 400);
    assert_true(last->of_tag[TRACE_TIME] > 0);
}

static void patterns_are_expanded(UNUSED_STATE)
{
    char path[PATH_MAX], *long_pattern = scratch_keep(memory_zeroed(PATH_MAX, 1));
    assert_true(path_expand(path, "%h/%r.%p-%%p-%x%", &(struct path_values){"%p", "3", 41}));
    assert_string_equal(path, "%p/3.41-%p-%x%");
    assert_true(path_expand(path, "%r", &(struct path_values){"host", NULL, 41}));
    assert_string_equal(path, "0");
    memset(stpcpy(long_pattern, "%h"), 'x', PATH_MAX - 3);
    assert_true(path_expand(path, long_pattern, &(struct path_values){"ab"}));
    assert_false(path_expand(path, long_pattern, &(struct path_values){"abc"}));
}

static void parts_are_known_by_their_names(UNUSED_STATE)
{
    assert_true(paths_are_parts("a/t.kst", "a/t.part1.kst"));
    assert_true(paths_are_parts("t", "t.part12.3.kst"));
    assert_true(paths_are_parts("t.7.part1.kst", "t.7.part2.kst"));
    assert_false(paths_are_parts("t.7.kst", "t.part2.kst"));
    assert_false(paths_are_parts("t.kst", "t.7.part2.kst"));
    assert_false(paths_are_parts("t.kst", "t.7.kst"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_file_reads_alone_and_the_totals_add_up),
        TEST(drops_are_counted_in_one_file_each),
        TEST(the_cap_holds_and_the_newest_files_stay),
        TEST(files_of_others_are_neither_replaced_nor_deleted),
        TEST(many_definitions_are_repeated_but_not_at_every_frame),
        TEST(patterns_are_expanded),
        TEST(parts_are_known_by_their_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
