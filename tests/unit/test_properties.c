/* What holds for any trace, tried on random records of every kind. TEST_SEED picks other cases. */
#include "tests/unit/script.h"

#include "traces/format.h"
#include "traces/writer.h"

#define CASES 150
#define MOST_RECORDS 600

/* A trace as it was meant. */
static struct {
    uint64_t seed;
    struct trace_record records[MOST_RECORDS];
    size_t count;
    trace_id strings, modules, stacks;
    struct {
        size_t records, bytes;
    } frame_ends[MOST_RECORDS + 1];
    size_t frame_count;
} made;

static uint64_t below(uint64_t bound)
{
    return random_next(&made.seed) % bound;
}

static const char *text_make(void)
{
    size_t length = below(50) ? below(40) : TRACE_MAX_TEXT;
    char *text = scratch_keep(memory_zeroed(length + 1, 1));
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(1 + below(255));
    return text;
}

static void frames_make(struct trace_stack *stack)
{
    stack->depth = (uint32_t)below(TRACE_MAX_FRAMES + 1);
    struct trace_frame *frames = scratch_keep(memory_zeroed(stack->depth + 1, sizeof *frames));
    for (uint32_t i = 0; i < stack->depth; i++)
        frames[i] =
            (struct trace_frame){(trace_id)below(made.modules + 1ULL), random_awkward(&made.seed)};
    stack->frames = frames;
}

static void field_make(struct trace_record *record, const struct field *field)
{
    switch (field->type) {
    case FIELD_STRING:
        field_store(record, field, below(made.strings + 1ULL));
        break;
    case FIELD_STACK:
        field_store(record, field, below(made.stacks + 1ULL));
        break;
    case FIELD_TEXT:
        record->string.id = ++made.strings;
        record->string.text = text_make();
        break;
    case FIELD_BUILD_ID:
        record->module.id = ++made.modules;
        record->module.build_id_size = (uint32_t)below(TRACE_MAX_BUILD_ID + 1);
        for (size_t i = 0; i < record->module.build_id_size; i++)
            record->module.build_id[i] = (uint8_t)below(256);
        break;
    case FIELD_FRAMES:
        record->stack.id = ++made.stacks;
        frames_make(&record->stack);
        break;
    default:
        field_store(record, field, random_awkward(&made.seed));
    }
}

/* Tags come in runs, so that blocks have several rows. The writer's own records are left out. */
static void case_make(unsigned number)
{
    const char *first = getenv("TEST_SEED");
    memset(&made, 0, sizeof made);
    made.seed = (first ? strtoull(first, NULL, 10) : 0) + number;
    size_t count = below(MOST_RECORDS);
    for (uint64_t tag = TRACE_STRING; made.count < count; made.count++) {
        while (!below(3) || !layout_find(tag) || tag == TRACE_END || tag == TRACE_DROPS)
            tag = below(TRACE_TAG_LIMIT);
        struct trace_record *record = &made.records[made.count];
        record->tag = (enum trace_tag)tag;
        for (size_t i = 0; i < layout_find(tag)->field_count; i++)
            field_make(record, &layout_find(tag)->fields[i]);
    }
}

/* Returns the file's bytes. */
static char *case_write(size_t *size)
{
    uint64_t frame_records = 1 + below(200);
    script_begin("t.kst");
    for (size_t i = 0; i < made.count; i++) {
        script_add(&made.records[i]);
        if (!below(frame_records) || i + 1 == made.count) {
            made.frame_ends[++made.frame_count].records = i + 1;
            made.frame_ends[made.frame_count].bytes = script_flush();
        }
    }
    script_end();
    return file_read("t.kst", size);
}

/* Records of one tag keep their order, and the file holds just the first `count`. */
static enum trace_state assert_holds_first(size_t count)
{
    size_t next[TRACE_TAG_LIMIT] = {0}, found = 0;
    struct trace_reader *reader = trace_reader_open("t.kst");
    for (const struct trace_record *record;
         (record = trace_reader_next(reader)) && record->tag != TRACE_END; found++) {
        size_t *at = &next[record->tag];
        while (*at < count && made.records[*at].tag != record->tag)
            ++*at;
        assert_true(*at < count);
        assert_records_equal(record, &made.records[(*at)++]);
    }
    enum trace_state state = trace_reader_state(reader);
    trace_reader_close(reader);
    assert_int_equal(found, count);
    return state;
}

static size_t records_before(size_t byte)
{
    size_t frame = made.frame_count;
    while (made.frame_ends[frame].bytes > byte)
        frame--;
    return made.frame_ends[frame].records;
}

static void records_come_back_wherever_frames_end(UNUSED_STATE)
{
    for (unsigned number = 0; number < CASES; number++) {
        case_make(number);
        case_write(NULL);
        assert_int_equal(assert_holds_first(made.count), TRACE_COMPLETE);
    }
}

static void records_come_back_from_the_writers_thread(UNUSED_STATE)
{
    for (unsigned number = 0; number < CASES; number++) {
        case_make(number);
        unlink("t.kst");
        struct trace_writer *writer = trace_writer_open("t.kst", NULL);
        for (size_t i = 0; i < made.count; i++)
            trace_writer_add(writer, &made.records[i]);
        trace_writer_finish(writer);
        trace_writer_free(writer);
        assert_int_equal(assert_holds_first(made.count), TRACE_COMPLETE);
    }
}

static void a_cut_keeps_just_the_whole_frames(UNUSED_STATE)
{
    for (unsigned number = 0; number < CASES; number++) {
        size_t size;
        case_make(number);
        const char *bytes = case_write(&size);
        size_t cut = 1 + below(size - 1);
        file_write("t.kst", bytes, cut);
        assert_int_equal(assert_holds_first(records_before(cut)), TRACE_CUT);
    }
}

static void damage_is_found_and_costs_only_what_follows(UNUSED_STATE)
{
    for (unsigned number = 0; number < CASES; number++) {
        size_t size;
        case_make(number);
        char *bytes = case_write(&size);
        size_t at = sizeof(struct file_header) + below(size - sizeof(struct file_header));
        bytes[at] = (char)(bytes[at] ^ (1 + below(255)));
        file_write("t.kst", bytes, size);
        assert_int_equal(assert_holds_first(records_before(at)), TRACE_DAMAGED);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(records_come_back_wherever_frames_end),
        TEST(records_come_back_from_the_writers_thread),
        TEST(a_cut_keeps_just_the_whole_frames),
        TEST(damage_is_found_and_costs_only_what_follows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
