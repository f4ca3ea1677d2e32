#include "tests/host/checkpoint_writer.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define GGUF_ALIGNMENT 64

static void number_put(FILE *file, uint64_t number, size_t bytes)
{
    fwrite(&number, bytes, 1, file);
}

static void text_put(FILE *file, const char *text)
{
    number_put(file, strlen(text), 8);
    fputs(text, file);
}

static void gguf_header_put(FILE *file, const struct stored *tensors, size_t count)
{
    enum {
        UINT32 = 4,
        STRING = 8,
        ARRAY = 9
    };
    fputs("GGUF", file);
    number_put(file, 3, 4);
    number_put(file, count, 8);
    number_put(file, 2, 8);
    text_put(file, "tokenizer.ggml.tokens");
    number_put(file, ARRAY, 4);
    number_put(file, STRING, 4);
    number_put(file, 2, 8);
    text_put(file, "<s>");
    text_put(file, "word");
    text_put(file, "general.alignment");
    number_put(file, UINT32, 4);
    number_put(file, GGUF_ALIGNMENT, 4);
    for (size_t i = 0, offset = 0; i < count; offset += stored_bytes(&tensors[i++])) {
        text_put(file, tensors[i].name);
        number_put(file, 2, 4);
        number_put(file, tensors[i].columns, 8);
        number_put(file, tensors[i].rows, 8);
        number_put(file, 0, 4);
        number_put(file, offset, 8);
    }
    while (ftell(file) % GGUF_ALIGNMENT)
        fputc(0, file);
}

static void safetensors_header_put(FILE *file, const struct stored *tensors, size_t count)
{
    number_put(file, 0, 8);
    fputs("{\"__metadata__\":{\"format\":\"pt\"}", file);
    for (size_t i = 0, offset = 0; i < count; offset += stored_bytes(&tensors[i++]))
        fprintf(file, ",\"%s\":{\"dtype\":\"F32\",\"shape\":[%zu,%zu],\"data_offsets\":[%zu,%zu]}",
                tensors[i].name, tensors[i].rows, tensors[i].columns, offset,
                offset + stored_bytes(&tensors[i]));
    fputc('}', file);
    long end = ftell(file);
    rewind(file);
    number_put(file, (uint64_t)end - 8, 8);
    fseek(file, end, SEEK_SET);
}

bool checkpoint_write(const char *path, const struct stored *tensors, size_t count)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    (strstr(path, ".gguf") ? gguf_header_put : safetensors_header_put)(file, tensors, count);
    for (size_t i = 0; i < count; i++)
        fwrite(tensors[i].values, stored_bytes(&tensors[i]), 1, file);
    return fclose(file) == 0;
}
