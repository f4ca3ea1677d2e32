#include "traces/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_ATTEMPTS 100

static int path_resolve(char absolute[PATH_MAX], const char *path)
{
    char folder[PATH_MAX] = "";
    bool relative = *path != '/';
    if (relative && !getcwd(folder, sizeof folder))
        return errno;
    int length = snprintf(absolute, PATH_MAX, "%s%s%s", folder, relative ? "/" : "", path);
    return length >= PATH_MAX ? ENAMETOOLONG : 0;
}

int trace_file_create(struct trace_file *file, const char *path)
{
    struct stat status;
    int error = path_resolve(file->path, path);
    if (error)
        return error;
    int fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno;
    /* The umask may have taken away the right to open it again. Some file systems have no modes. */
    (void)fchmod(fd, 0600);
    close(fd);
    if (stat(file->path, &status) != 0)
        return errno;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->size = 0;
    return 0;
}

/* The size counts too, because a new file often gets the inode of the one just deleted. */
static bool file_matches(const struct trace_file *file, const struct stat *status)
{
    return status->st_dev == file->device && status->st_ino == file->inode &&
           status->st_size == file->size;
}

/* The kernel shortens a write that crosses the limit, and signals one that starts at it. */
static bool file_is_at_limit(const struct trace_file *file)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)file->size >= limit.rlim_cur;
}

/* Writes some of the data, and adds that to the size. EBADF means that the program closed the
 * descriptor meanwhile; the number may now be its own, so it is left alone. */
static int file_write_once(struct trace_file *file, const void *data, size_t size)
{
    struct stat status;
    if (file_is_at_limit(file))
        return EFBIG;
    if (stat(file->path, &status) != 0)
        return errno;
    if (!file_matches(file, &status))
        return ESTALE;
    int fd = open(file->path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return errno;
    if (fstat(fd, &status) != 0 || !file_matches(file, &status))
        return EBADF;
    ssize_t written = write(fd, data, size);
    int error = written < 0 ? errno : 0;
    if (error != EBADF)
        close(fd);
    if (written > 0)
        file->size += written;
    return written ? error : ENOSPC;
}

int trace_file_append(struct trace_file *file, const void *data, size_t size)
{
    off_t start = file->size;
    for (size_t done = 0, attempts = 0; done < size; done = (size_t)(file->size - start)) {
        int error = file_write_once(file, (const char *)data + done, size - done);
        bool passing = error == EBADF || error == EINTR;
        if (error && (!passing || ++attempts == MAX_ATTEMPTS))
            return error;
    }
    return 0;
}
