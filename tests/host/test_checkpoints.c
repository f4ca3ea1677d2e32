/* The readers give each tensor's samples, and no damage to a file gets past them or crashes them.
 */
#include "tests/host/test.h"

#include "shim/program/checkpoint.h"
#include "tests/host/checkpoint_writer.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ELEMENTS 512

static const char *const endings[] = {".safetensors", ".gguf"};
static float values[ELEMENTS];
static const struct stored tensors[] = {{"blk.0.ffn_down.weight", 16, 32, values},
                                        {"norm.bias", 1, 16, values + 7}};
static size_t visits;

static void tensor_check(const struct checkpoint_tensor *tensor)
{
    assert_in_range(visits, 0, COUNT(tensors) - 1);
    const struct stored *stored = &tensors[visits++];
    assert_string_equal(tensor->name, stored->name);
    assert_string_equal(tensor->type, "F32");
    assert_int_equal(tensor->bytes, stored_bytes(stored));
    assert_int_equal(tensor->is_matrix, stored->rows > 1);
    assert_memory_equal(tensor->head, stored->values, sizeof tensor->head);
    assert_int_equal(tensor->tail_offset, stored->rows > 1 ? tensor->bytes / 16 * 15 : 0);
    assert_memory_equal(tensor->tail, (const char *)stored->values + tensor->tail_offset,
                        sizeof tensor->tail);
}

static void tensor_count(const struct checkpoint_tensor *tensor)
{
    assert_true(tensor->bytes <= 2 * sizeof values);
    visits++;
}

/* Returns a descriptor for changing it. */
static int file_make(char path[64], const char *ending)
{
    for (size_t i = 0; i < ELEMENTS; i++)
        values[i] = (float)i;
    snprintf(path, 64, "%s/kshim-XXXXXX%s", P_tmpdir, ending);
    int file = mkstemps(path, (int)strlen(ending));
    assert_true(file >= 0 && checkpoint_write(path, tensors, COUNT(tensors)));
    return file;
}

TEST(a_file_is_read_whole_and_refused_when_cut_anywhere)
{
    for (size_t i = 0; i < COUNT(endings); i++) {
        char path[64];
        int file = file_make(path, endings[i]);
        visits = 0;
        assert_null(checkpoint_read(path, tensor_check));
        assert_int_equal(visits, COUNT(tensors));
        for (off_t size = lseek(file, 0, SEEK_END); size--;) {
            assert_int_equal(ftruncate(file, size), 0);
            visits = 0;
            assert_non_null(checkpoint_read(path, tensor_check));
        }
        close(file);
        unlink(path);
    }
}

TEST(any_byte_of_a_header_may_be_wrong)
{
    static const uint8_t wrong[] = {0, 1, '9', '[', '"', 0x7f, 0xff};
    for (size_t i = 0; i < COUNT(endings); i++) {
        char path[64];
        int file = file_make(path, endings[i]);
        size_t refused = 0;
        for (off_t at = 0; at < 256; at++) {
            uint8_t right;
            assert_int_equal(pread(file, &right, 1, at), 1);
            for (size_t k = 0; k < COUNT(wrong); k++) {
                assert_int_equal(pwrite(file, &wrong[k], 1, at), 1);
                refused += checkpoint_read(path, tensor_count) != NULL;
            }
            assert_int_equal(pwrite(file, &right, 1, at), 1);
        }
        assert_true(refused > 256);
        close(file);
        unlink(path);
    }
}

static void tensor_ignore(const struct checkpoint_tensor *tensor)
{
    (void)tensor;
}

/* The file is as large as a model, and goes on in zeros, which read as endless empty entries. */
static void assert_refused_for(const void *start, size_t size, const char *words)
{
    char path[64];
    int file = file_make(path, endings[0]);
    assert_true(!ftruncate(file, 0) && write(file, start, size) == (ssize_t)size);
    assert_int_equal(ftruncate(file, (off_t)1 << 36), 0);
    const char *fault = checkpoint_read(path, tensor_ignore);
    close(file);
    unlink(path);
    if (!fault || !strstr(fault, words))
        fail_msg("expected \"%s\", not \"%s\"", words, fault ? fault : "success");
}

TEST(a_gguf_file_beyond_a_limit_is_refused)
{
    enum {
        MAGIC = 0x46554747,
        ARRAY = 9,
        STRING = 8
    };
    /* The counts of tensors and of keys; then a key or a tensor with no name. */
    static const struct {
        uint32_t words[12];
        const char *fault;
    } cases[] = {
        {{MAGIC, 3, 262145, 0, 0, 0}, "more than 262,144 tensors"},
        {{MAGIC, 3, 0, 0, 65537, 0}, "more than 65,536 keys"},
        {{MAGIC, 3, 0, 0, 1, 0, 0, 0, STRING, 100000000, 0}, "over the limit of 100 MB"},
        {{MAGIC, 3, 0, 0, 1, 0, 0, 0, ARRAY, STRING, 0, 1}, "over the limit of 100 MB"},
        {{MAGIC, 3, 0, 0, 1, 0, 0, 0, ARRAY, ARRAY, 1, 0}, "nested too deeply"},
        {{MAGIC, 3, 1, 0, 0, 0, 0, 0, 5}, "more than four dimensions"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_refused_for(cases[i].words, sizeof cases[i].words, cases[i].fault);
}

static void assert_header_refused(const char *each, size_t times, const char *words)
{
    uint64_t size = 1 + times * strlen(each);
    char *start = malloc(sizeof size + size + 1);
    char *end = stpcpy(mempcpy(start, &size, sizeof size), "{");
    while (times--)
        end = stpcpy(end, each);
    assert_refused_for(start, sizeof size + size, words);
    free(start);
}

TEST(a_safetensors_file_beyond_a_limit_is_refused)
{
    assert_refused_for((uint64_t[]){100000001, '{'}, 16, "over the limit of 100 MB");
    assert_header_refused("\"a\":{", 1000000, "nested too deeply");
    assert_header_refused("\"a\":{\"dtype\":\"U8\",\"data_offsets\":[0,0]},", 262200,
                          "more than 262,144 tensors");
}
