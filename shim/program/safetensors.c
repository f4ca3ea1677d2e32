#include "shim/program/checkpoint.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <yaml.h>

/* The header is {name: {"dtype": type, "shape": [...], "data_offsets": [begin, end]}, ...}. */
enum depth {
    IN_FILE = 1,
    IN_TENSOR,
    IN_LIST
};

struct reading {
    const struct checkpoint_file *file;
    uint64_t at, data_start;
    size_t tensors;
    int depth;
    char name[1024], field[32], type[32];
    uint64_t elements, offsets[2];
    size_t offset_count, rank;
};

static void scalar_take(struct reading *reading, const char *text)
{
    if (reading->depth == IN_FILE) {
        snprintf(reading->name, sizeof reading->name, "%s", text);
        *reading->type = *reading->field = '\0';
        reading->elements = 1;
        reading->offset_count = reading->rank = 0;
    } else if (reading->depth == IN_TENSOR && !*reading->field) {
        snprintf(reading->field, sizeof reading->field, "%s", *text ? text : "?");
    } else if (reading->depth == IN_TENSOR) {
        if (strcmp(reading->field, "dtype") == 0)
            snprintf(reading->type, sizeof reading->type, "%s", text);
        *reading->field = '\0';
    } else if (strcmp(reading->field, "shape") == 0) {
        uint64_t length = strtoull(text, NULL, 10);
        reading->elements *= length;
        reading->rank += length > 1;
    } else if (strcmp(reading->field, "data_offsets") == 0 && reading->offset_count < 2) {
        reading->offsets[reading->offset_count++] = strtoull(text, NULL, 10);
    }
}

static const char *tensor_finish(struct reading *reading)
{
    if (strcmp(reading->name, "__metadata__") == 0)
        return NULL;
    if (++reading->tensors > CHECKPOINT_MAX_TENSORS)
        return CHECKPOINT_MANY_TENSORS;
    uint64_t begin = reading->offsets[0], end = reading->offsets[1];
    if (reading->offset_count != 2 || !*reading->type)
        return "a tensor lacks its type or offsets";
    if (begin > end)
        return "a tensor ends before it begins";
    struct checkpoint_tensor tensor = {reading->name, reading->type, reading->elements, end - begin,
                                       .is_matrix = reading->rank > 1};
    return checkpoint_give(reading->file, &tensor, reading->data_start, begin);
}

static const char *event_take(struct reading *reading, const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_MAPPING_START_EVENT:
    case YAML_SEQUENCE_START_EVENT:
        return ++reading->depth > IN_LIST ? "its header is nested too deeply" : NULL;
    case YAML_MAPPING_END_EVENT:
    case YAML_SEQUENCE_END_EVENT:
        *reading->field = '\0';
        return reading->depth-- == IN_TENSOR ? tensor_finish(reading) : NULL;
    case YAML_SCALAR_EVENT:
        scalar_take(reading, (const char *)event->data.scalar.value);
        return NULL;
    default:
        return NULL;
    }
}

/* A piece at a time, so that a long header takes little of the program's memory. */
static int header_read(void *argument, unsigned char *buffer, size_t room, size_t *size)
{
    struct reading *reading = argument;
    *size = MIN(room, reading->data_start - reading->at);
    ssize_t got = pread(reading->file->descriptor, buffer, *size, (off_t)reading->at);
    reading->at += *size;
    return got == (ssize_t)*size;
}

/* JSON is a subset of YAML. */
static const char *header_parse(struct reading *reading)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return "out of memory";
    yaml_parser_set_input(&parser, header_read, reading);
    const char *fault = NULL;
    for (bool ended = false; !fault && !ended;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event)) {
            fault = "its header is not valid JSON";
            break;
        }
        ended = event.type == YAML_DOCUMENT_END_EVENT || event.type == YAML_STREAM_END_EVENT;
        fault = event_take(reading, &event);
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return fault;
}

const char *safetensors_read(const struct checkpoint_file *file)
{
    uint64_t size;
    char first;
    if (pread(file->descriptor, &size, sizeof size, 0) != sizeof size || !size ||
        pread(file->descriptor, &first, 1, sizeof size) != 1 || first != '{')
        return "it is neither safetensors nor GGUF";
    if (size > CHECKPOINT_MAX_HEADER_BYTES)
        return CHECKPOINT_LONG_HEADER;
    if (size > file->bytes - sizeof size)
        return "its header is cut short";
    return header_parse(
        &(struct reading){file, .at = sizeof size, .data_start = sizeof size + size});
}
