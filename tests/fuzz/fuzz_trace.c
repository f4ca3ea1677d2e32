/* The trace reader, and the report on what it gives. An input with the magic is a whole file. Any
 * other is the content of one frame, as no mutation would get past the checksums. */
#include "tests/fuzz/fuzz.h"

#include "analyzer/cmd_report.h"
#include "traces/bytes.h"
#include "traces/format.h"
#include "traces/reader.h"

#include <stdio.h>
#include <zstd.h>

static const char *content_wrap(const uint8_t *content, size_t size)
{
    struct file_header header = file_header_make();
    struct bytes file = {0};
    size_t start = sizeof header + sizeof(struct frame_header), room = ZSTD_compressBound(size);
    REQUIRE(bytes_reserve(&file, start + room));
    size_t packed = ZSTD_compress(file.data + start, room, content, size, 1);
    REQUIRE(!ZSTD_isError(packed));
    struct frame_header frame = frame_header_make(file.data + start, (uint32_t)packed);
    bytes_put(&file, &header, sizeof header);
    bytes_put(&file, &frame, sizeof frame);
    const char *path = fuzz_file(file.data, start + packed);
    bytes_free(&file);
    return path;
}

static void ids_check(const struct trace_reader *reader, const struct trace_record *record)
{
    const struct layout *layout = layout_find(record->tag);
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct field *field = &layout->fields[i];
        if (field->type != FIELD_STRING && field->type != FIELD_STACK)
            continue;
        trace_id id = (trace_id)field_load(record, field->type, field->offset);
        REQUIRE(!id || (field->type == FIELD_STRING ? trace_reader_string(reader, id) != NULL
                                                    : trace_reader_stack(reader, id) != NULL));
    }
    for (uint32_t i = 0; record->tag == TRACE_STACK && i < record->stack.depth; i++)
        REQUIRE(!record->stack.frames[i].module ||
                trace_reader_module(reader, record->stack.frames[i].module));
}

static void reader_check(const char *path)
{
    struct trace_reader *reader = trace_reader_open(path);
    for (const struct trace_record *record; (record = trace_reader_next(reader));)
        ids_check(reader, record);
    enum trace_state state = trace_reader_state(reader);
    bool sound = state == TRACE_COMPLETE || state == TRACE_CUT;
    REQUIRE(state != TRACE_READING && sound == !trace_reader_error(reader));
    trace_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool is_file = size >= TRACE_MAGIC_SIZE && memcmp(data, TRACE_MAGIC, TRACE_MAGIC_SIZE) == 0;
    const char *path = is_file ? fuzz_file(data, size) : content_wrap(data, size);
    reader_check(path);
    REQUIRE(freopen("/dev/null", "w", stdout));
    string_list paths = {.items = &path, .count = 1};
    report_print(&paths, &(struct report_options){.json = size % 2});
    return 0;
}
