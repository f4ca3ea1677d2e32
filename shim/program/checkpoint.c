#include "shim/program/checkpoint.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static bool sample_read(const struct checkpoint_file *file, uint8_t *sample, uint64_t at,
                        uint64_t bytes)
{
    size_t size = MIN(bytes, CHECKPOINT_SAMPLE_BYTES);
    return pread(file->descriptor, sample, size, (off_t)at) == (ssize_t)size;
}

const char *checkpoint_give(const struct checkpoint_file *file, struct checkpoint_tensor *tensor,
                            uint64_t data_start, uint64_t offset)
{
    uint64_t room = file->bytes - MIN(data_start, file->bytes), bytes = tensor->bytes;
    if (offset > room || bytes > room - offset)
        return "a tensor lies outside the file, which may have been cut short";
    uint64_t samples = bytes / CHECKPOINT_SAMPLE_BYTES, at = data_start + offset;
    tensor->tail_offset = (samples - howmany(samples, 16)) * CHECKPOINT_SAMPLE_BYTES;
    if (!sample_read(file, tensor->head, at, bytes) ||
        !sample_read(file, tensor->tail, at + tensor->tail_offset, bytes))
        return "a tensor cannot be read";
    file->visit(tensor);
    return NULL;
}

const char *checkpoint_read(const char *path, checkpoint_visitor *visit)
{
    struct checkpoint_file file = {open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), .visit = visit};
    if (file.descriptor < 0)
        return "it cannot be opened";
    const char *fault = "it is too short to be a checkpoint";
    char magic[8];
    struct stat status;
    if (!fstat(file.descriptor, &status) &&
        pread(file.descriptor, magic, sizeof magic, 0) == sizeof magic) {
        file.bytes = (uint64_t)status.st_size;
        fault = memcmp(magic, "GGUF", 4) == 0 ? gguf_read(&file) : safetensors_read(&file);
    }
    close(file.descriptor);
    return fault;
}
