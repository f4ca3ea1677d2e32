#include "traces/reader.h"

#include "traces/decoder.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

/* About what malloc and the list of pointers add to each definition. */
#define DEFINITION_OVERHEAD 48

struct trace_reader {
    FILE *file;
    enum trace_state state;
    char error[256];
    uint64_t offset, frame_offset;
    ZSTD_DCtx *zstd;
    struct bytes body, content;
    struct bytes strings, modules, stacks; /* arrays of pointers, each to one allocation */
    size_t definition_bytes;
    struct decoder decoder;
    /* By tag: how many records were given, and how many of those this file may yet repeat. */
    uint64_t given[TRACE_TAG_LIMIT], repeats[TRACE_TAG_LIMIT];
    bool in_repeats;
};

struct stored_stack {
    struct trace_stack stack;
    struct trace_frame frames[];
};

__attribute__((format(printf, 3, 4))) static bool
reader_fail(struct trace_reader *reader, enum trace_state state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->error, sizeof reader->error, format, arguments);
    va_end(arguments);
    reader->state = state;
    return false;
}

static bool reader_fail_frame(struct trace_reader *reader, const char *problem)
{
    return reader_fail(reader, TRACE_DAMAGED, "corrupt frame at byte %" PRIu64 ": %s",
                       reader->frame_offset, problem);
}

static bool reader_fail_memory(struct trace_reader *reader)
{
    return reader_fail(reader, TRACE_DAMAGED, "out of memory at byte %" PRIu64, reader->offset);
}

static bool reader_read(struct trace_reader *reader, void *data, size_t size)
{
    size_t got = fread(data, 1, size, reader->file);
    reader->offset += got;
    if (got == size)
        return true;
    if (!ferror(reader->file))
        reader->state = TRACE_CUT;
    else if (errno == EISDIR)
        reader_fail(reader, TRACE_REFUSED, "is a directory with no trace in it");
    else
        reader_fail(reader, reader->offset ? TRACE_DAMAGED : TRACE_REFUSED,
                    "cannot read at byte %" PRIu64 ": %s", reader->offset, strerror(errno));
    return false;
}

static void reader_read_header(struct trace_reader *reader)
{
    /* What a cut header lacks keeps its expected value, so the rest is still judged. */
    struct file_header header = file_header_make();
    if (!reader_read(reader, &header, sizeof header) && reader->state != TRACE_CUT)
        return;
    uint32_t version = le32toh(header.version);
    if (!reader->offset)
        reader_fail(reader, TRACE_REFUSED, "the file is empty");
    else if (memcmp(header.magic, TRACE_MAGIC, sizeof header.magic) != 0)
        reader_fail(reader, TRACE_REFUSED, "not a kshim trace");
    else if (!version)
        reader_fail(reader, TRACE_DAMAGED, "corrupt header at byte %d: version 0",
                    TRACE_MAGIC_SIZE);
    else if (version > TRACE_VERSION)
        reader_fail(reader, TRACE_NEWER,
                    "format version %" PRIu32 " needs a newer kshim; this one reads up to %d",
                    version, TRACE_VERSION);
}

static void reader_open_file(struct trace_reader *reader, const char *path)
{
    reader->file = fopen(path, "rbe");
    if (reader->file)
        reader_read_header(reader);
    else
        reader_fail(reader, TRACE_REFUSED, "cannot open: %s", strerror(errno));
}

struct trace_reader *trace_reader_open(const char *path)
{
    struct trace_reader *reader = calloc(1, sizeof *reader);
    if (reader)
        reader_open_file(reader, path);
    return reader;
}

void trace_reader_continue(struct trace_reader *reader, const char *path)
{
    if (reader->file)
        fclose(reader->file);
    uint32_t spared = reader->decoder.spared;
    memset(&reader->decoder, 0, sizeof reader->decoder);
    reader->decoder.spared = spared;
    memcpy(reader->repeats, reader->given, sizeof reader->repeats);
    reader->in_repeats = true;
    reader->state = TRACE_READING;
    reader->error[0] = 0;
    reader->offset = 0;
    reader_open_file(reader, path);
}

static void *definitions_find(const struct bytes *list, trace_id id)
{
    return id && id <= list->size / sizeof(void *) ? ((void **)list->data)[id - 1] : NULL;
}

static void definitions_free(struct bytes *list)
{
    for (trace_id id = 1; definitions_find(list, id); id++)
        free(definitions_find(list, id));
    bytes_free(list);
}

void trace_reader_close(struct trace_reader *reader)
{
    if (!reader)
        return;
    if (reader->file)
        fclose(reader->file);
    ZSTD_freeDCtx(reader->zstd);
    bytes_free(&reader->body);
    bytes_free(&reader->content);
    definitions_free(&reader->strings);
    definitions_free(&reader->modules);
    definitions_free(&reader->stacks);
    free(reader);
}

static bool reader_decompress(struct trace_reader *reader, size_t body_size)
{
    unsigned long long size = ZSTD_getFrameContentSize(reader->body.data, body_size);
    if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN)
        return reader_fail_frame(reader, "not zstd data with a stated size");
    if (size > TRACE_MAX_FRAME_BYTES)
        return reader_fail_frame(reader, "its content is over the limit of 16 MiB");
    if (!reader->zstd)
        reader->zstd = ZSTD_createDCtx();
    if (!reader->zstd || !bytes_reserve(&reader->content, size))
        return reader_fail_memory(reader);
    uint8_t *content = reader->content.data;
    size_t got = ZSTD_decompressDCtx(reader->zstd, content, size, reader->body.data, body_size);
    if (ZSTD_isError(got))
        return reader_fail_frame(reader, ZSTD_getErrorName(got));
    reader->decoder.content = (struct cursor){.at = content, .end = content + got};
    return true;
}

static bool reader_read_frame(struct trace_reader *reader)
{
    struct frame_header header;
    reader->frame_offset = reader->offset;
    if (!reader_read(reader, &header, sizeof header))
        return false;
    if (!frame_header_is_intact(&header))
        return reader_fail_frame(reader, "the checksum of its header does not match");
    uint32_t size = le32toh(header.size);
    if (size > TRACE_MAX_FRAME_BYTES)
        return reader_fail_frame(reader, "its size is over the limit of 16 MiB");
    if (!bytes_reserve(&reader->body, size))
        return reader_fail_memory(reader);
    if (!reader_read(reader, reader->body.data, size))
        return false;
    if (!frame_body_is_intact(&header, reader->body.data))
        return reader_fail_frame(reader, "its checksum does not match");
    return reader_decompress(reader, size);
}

/* Returns room for the list's next definition. */
static void *reader_define(struct trace_reader *reader, struct bytes *list, size_t size)
{
    reader->definition_bytes += size + DEFINITION_OVERHEAD;
    if (reader->definition_bytes > TRACE_MAX_DEFINITION_BYTES) {
        reader_fail_frame(reader, "strings and stacks are over the limit of 1 GiB");
        return NULL;
    }
    void *room = bytes_reserve(list, sizeof(void *)) ? malloc(size) : NULL;
    if (room)
        bytes_put(list, &room, sizeof room);
    else
        reader_fail_memory(reader);
    return room;
}

static bool reader_keep_copy(struct trace_reader *reader, struct bytes *list, const void *data,
                             size_t size)
{
    void *room = reader_define(reader, list, size);
    if (room)
        memcpy(room, data, size);
    return room != NULL;
}

static bool reader_keep_stack(struct trace_reader *reader, const struct trace_stack *stack)
{
    size_t size = stack->depth * sizeof *stack->frames;
    struct stored_stack *stored = reader_define(reader, &reader->stacks, sizeof *stored + size);
    if (!stored)
        return false;
    memcpy(stored->frames, stack->frames, size);
    stored->stack = (struct trace_stack){stack->id, stack->depth, stored->frames};
    return true;
}

static void reader_end(struct trace_reader *reader)
{
    reader->state = TRACE_COMPLETE;
    if (cursor_left(&reader->decoder.content))
        reader_fail_frame(reader, "records follow the end of the trace");
    else if (fgetc(reader->file) != EOF)
        reader_fail(reader, TRACE_DAMAGED,
                    "corrupt at byte %" PRIu64 ": data follows the end of the trace",
                    reader->offset);
}

static bool reader_keep(struct trace_reader *reader, const struct trace_record *record)
{
    switch (record->tag) {
    case TRACE_STRING:
        return reader_keep_copy(reader, &reader->strings, record->string.text,
                                strlen(record->string.text) + 1);
    case TRACE_MODULE:
        return reader_keep_copy(reader, &reader->modules, &record->module, sizeof record->module);
    case TRACE_STACK:
        return reader_keep_stack(reader, &record->stack);
    case TRACE_END:
        reader_end(reader);
        return true;
    default:
        return true;
    }
}

/* A file repeats, before the record of its process, all that holds for the rest of a trace. */
static bool reader_has_given(struct trace_reader *reader, enum trace_tag tag)
{
    reader->in_repeats &= tag != TRACE_PROCESS;
    if (!reader->in_repeats || !reader->repeats[tag])
        return false;
    reader->repeats[tag]--;
    return true;
}

const struct trace_record *trace_reader_next(struct trace_reader *reader)
{
    while (reader->state == TRACE_READING) {
        const struct trace_record *record = decoder_next(&reader->decoder);
        if (record && reader->in_repeats && reader_has_given(reader, record->tag))
            continue;
        if (record && !reader_keep(reader, record))
            return NULL;
        if (record) {
            reader->given[record->tag]++;
            return record;
        }
        if (reader->decoder.error[0])
            reader_fail_frame(reader, reader->decoder.error);
        else
            reader_read_frame(reader);
    }
    return NULL;
}

struct trace_rows trace_reader_take_rows(struct trace_reader *reader, size_t most)
{
    return decoder_take_rows(&reader->decoder, most);
}

void trace_reader_spare(struct trace_reader *reader, size_t field)
{
    const struct layout *layout = layout_find(TRACE_LAUNCH);
    for (size_t i = 0; i < layout->field_count; i++)
        reader->decoder.spared |= (uint32_t)(layout->fields[i].offset == field) << i;
}

enum trace_state trace_reader_state(const struct trace_reader *reader)
{
    return reader->state;
}

const char *trace_reader_error(const struct trace_reader *reader)
{
    return reader->error[0] ? reader->error : NULL;
}

const char *trace_reader_string(const struct trace_reader *reader, trace_id id)
{
    return definitions_find(&reader->strings, id);
}

const struct trace_module *trace_reader_module(const struct trace_reader *reader, trace_id id)
{
    return definitions_find(&reader->modules, id);
}

const struct trace_stack *trace_reader_stack(const struct trace_reader *reader, trace_id id)
{
    return definitions_find(&reader->stacks, id);
}
