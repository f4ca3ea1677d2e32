#include "traces/parts.h"

#include "traces/format.h"
#include "traces/paths.h"

#include <errno.h>
#include <time.h>

/* With no path, so that thousands take little memory. */
struct finished {
    uint32_t number, attempt;
    struct file_identity identity;
};

struct request {
    struct parts *parts;
    const char *path;
    const struct bytes *frames;
};

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool parts_are_over_cap(const struct parts *parts, size_t more)
{
    uint64_t total = parts->finished_bytes + (uint64_t)parts->file.identity.size + more;
    return total > parts->rotation.keep_bytes ||
           parts->finished.size / sizeof(struct finished) >= ROTATION_MAX_FILES;
}

/* A file that was moved, changed or replaced since is no longer ours, and is only forgotten. */
static void parts_make_room(struct parts *parts, size_t more)
{
    struct bytes *list = &parts->finished;
    while (list->size && parts_are_over_cap(parts, more)) {
        struct finished oldest;
        char path[PATH_MAX];
        memcpy(&oldest, list->data, sizeof oldest);
        if (path_of_part(path, parts->first_path, oldest.number, oldest.attempt))
            trace_file_remove(path, &oldest.identity);
        parts->finished_bytes -= (uint64_t)oldest.identity.size;
        list->size -= sizeof oldest;
        memmove(list->data, list->data + sizeof oldest, list->size);
    }
}

static int parts_write(struct parts *parts, const void *data, size_t size)
{
    parts_make_room(parts, size);
    return trace_file_append(&parts->file, data, size);
}

/* A file that cannot be given its first frames is taken away again. */
static int parts_create(struct parts *parts, const char *path, const struct bytes *frames)
{
    struct file_header header = file_header_make();
    int error = trace_file_create(&parts->file, path);
    if (error)
        return error;
    error = parts_write(parts, &header, sizeof header);
    if (!error)
        error = parts_write(parts, frames->data, frames->size);
    if (error) {
        trace_file_remove(parts->file.path, &parts->file.identity);
        return error;
    }
    parts->created_ns = now_ns();
    parts->repeated_bytes = (off_t)frames->size;
    if (parts->created)
        parts->created(parts->file.path);
    return 0;
}

static int job_open(void *argument)
{
    const struct request *request = argument;
    return parts_create(request->parts, request->path, &(struct bytes){0});
}

static int job_append(void *argument)
{
    const struct request *request = argument;
    return parts_write(request->parts, request->frames->data, request->frames->size);
}

static int job_begin_next(void *argument)
{
    const struct request *request = argument;
    struct parts *parts = request->parts;
    char path[PATH_MAX];
    int error = EEXIST;
    parts->number++;
    for (uint32_t attempt = 0; error == EEXIST && attempt < PATH_ATTEMPTS; attempt++) {
        parts->attempt = attempt;
        error = path_of_part(path, parts->first_path, parts->number, attempt)
                    ? parts_create(parts, path, request->frames)
                    : ENAMETOOLONG;
    }
    return error;
}

int parts_open(struct parts *parts, const char *path)
{
    int error = clerk_start(&parts->clerk);
    if (!error)
        error = clerk_run(&parts->clerk, job_open, &(struct request){parts, path, NULL});
    memcpy(parts->first_path, parts->file.path, PATH_MAX);
    return error;
}

void parts_close(struct parts *parts)
{
    clerk_stop(&parts->clerk);
    bytes_free(&parts->finished);
}

int parts_append(struct parts *parts, const struct bytes *frames)
{
    return clerk_run(&parts->clerk, job_append, &(struct request){parts, NULL, frames});
}

/* A file is not full while most of it is repeated, or a small limit would repeat it at each frame.
 */
bool parts_next_is_due(const struct parts *parts)
{
    const struct rotation *limits = &parts->rotation;
    off_t size = parts->file.identity.size;
    if (size == (off_t)sizeof(struct file_header))
        return false;
    return (limits->file_ns && now_ns() - parts->created_ns >= limits->file_ns) ||
           (limits->file_bytes && (uint64_t)size >= limits->file_bytes &&
            size >= 2 * parts->repeated_bytes);
}

int parts_begin_next(struct parts *parts, const struct bytes *frames)
{
    if (parts->rotation.keep_bytes) {
        struct finished last = {parts->number, parts->attempt, parts->file.identity};
        bytes_put(&parts->finished, &last, sizeof last);
        parts->finished_bytes += (uint64_t)last.identity.size;
    }
    if (parts->finished.failed)
        return ENOMEM;
    return clerk_run(&parts->clerk, job_begin_next, &(struct request){parts, NULL, frames});
}
