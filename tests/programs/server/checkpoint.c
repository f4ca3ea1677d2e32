#include "tests/programs/server/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/programs/require.h"

#define MAX_DIMENSION (1 << 20)

void checkpoint_reject(const struct checkpoint *checkpoint, const char *what, const char *why)
{
    fprintf(stderr, "server: %s: %s: %s\n", checkpoint->path, what, why);
    exit(EXIT_USAGE);
}

static void checkpoint_map(struct checkpoint *checkpoint)
{
    struct stat status;
    int file = open(checkpoint->path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || fstat(file, &status))
        checkpoint_reject(checkpoint, "cannot open", strerror(errno));
    checkpoint->mapping_size = (size_t)status.st_size;
    if (checkpoint->mapping_size < sizeof(uint64_t))
        checkpoint_reject(checkpoint, "not a safetensors file", "too short");
    checkpoint->mapping = mmap(NULL, checkpoint->mapping_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (checkpoint->mapping == MAP_FAILED)
        checkpoint_reject(checkpoint, "cannot map", strerror(errno));
    close(file);
}

void checkpoint_open(struct checkpoint *checkpoint, const char *path)
{
    uint64_t header_size;
    json_error_t error;
    checkpoint->path = path;
    checkpoint_map(checkpoint);
    memcpy(&header_size, checkpoint->mapping, sizeof header_size);
    const char *header = (const char *)checkpoint->mapping + sizeof header_size;
    size_t rest = checkpoint->mapping_size - sizeof header_size;
    if (header_size > rest)
        checkpoint_reject(checkpoint, "not a safetensors file", "the header runs past the end");
    checkpoint->header = json_loadb(header, header_size, 0, &error);
    if (!checkpoint->header)
        checkpoint_reject(checkpoint, "not a safetensors file", error.text);
    checkpoint->data = header + header_size;
    checkpoint->data_size = rest - header_size;
}

void checkpoint_close(struct checkpoint *checkpoint)
{
    json_decref(checkpoint->header);
    munmap(checkpoint->mapping, checkpoint->mapping_size);
}

bool checkpoint_has(const struct checkpoint *checkpoint, const char *name)
{
    return json_object_get(checkpoint->header, name) != NULL;
}

static bool shape_read(struct tensor *tensor, json_t *shape)
{
    json_int_t rows = 1, columns = 0;
    if (json_unpack(shape, "[I!]", &columns) && json_unpack(shape, "[II!]", &rows, &columns))
        return false;
    if (rows < 1 || rows > MAX_DIMENSION || columns < 1 || columns > MAX_DIMENSION)
        return false;
    tensor->rows = (int)rows;
    tensor->columns = (int)columns;
    tensor->bytes = (size_t)(rows * columns) * sizeof(uint16_t);
    return true;
}

struct tensor checkpoint_tensor(const struct checkpoint *checkpoint, const char *name)
{
    struct tensor tensor;
    const char *type;
    json_t *shape, *entry = json_object_get(checkpoint->header, name);
    json_int_t begin, end;
    if (!entry)
        checkpoint_reject(checkpoint, name, "missing");
    if (json_unpack(entry, "{s:s, s:o, s:[II]}", "dtype", &type, "shape", &shape, "data_offsets",
                    &begin, &end))
        checkpoint_reject(checkpoint, name, "malformed entry");
    if (strcmp(type, "BF16") != 0 || !shape_read(&tensor, shape))
        checkpoint_reject(checkpoint, name, "not a bf16 vector or matrix");
    if (begin < 0 || end < begin || (size_t)end > checkpoint->data_size ||
        (size_t)(end - begin) != tensor.bytes)
        checkpoint_reject(checkpoint, name, "its offsets do not fit its shape or the file");
    tensor.data = checkpoint->data + begin;
    return tensor;
}
