#include "traces/file.h"

#include <errno.h>
#include <fcntl.h>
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

static bool file_matches(const struct file_identity *identity, const struct stat *status)
{
    return status->st_dev == identity->device && status->st_ino == identity->inode &&
           status->st_size == identity->size;
}

/* Where the table of descriptors is the program's too, the number may by now be one of its own. */
static bool descriptor_matches(const struct trace_file *file, int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && file_matches(&file->identity, &status);
}

int trace_file_create(struct trace_file *file, const char *path)
{
    struct stat status;
    int error = path_resolve(file->path, path);
    if (error)
        return error;
    int fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || lstat(file->path, &status) != 0)
        return errno;
    file->identity = (struct file_identity){status.st_dev, status.st_ino, 0};
    if (descriptor_matches(file, fd)) {
        /* The umask may have taken away the right to open it again. Not all disks have modes. */
        (void)fchmod(fd, 0600);
        close(fd);
    }
    return 0;
}

bool trace_file_is_at(const char *path, const struct file_identity *identity)
{
    struct stat status;
    return lstat(path, &status) == 0 && file_matches(identity, &status);
}

void trace_file_remove(const char *path, const struct file_identity *identity)
{
    if (trace_file_is_at(path, identity))
        unlink(path);
}

/* The kernel shortens a write that crosses the limit, and signals one that starts at it. */
static bool file_is_at_limit(const struct trace_file *file)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)file->identity.size >= limit.rlim_cur;
}

/* Writes some of the data, and adds that to the size. EBADF means that the program closed the
 * descriptor meanwhile; the number may now be its own, so it is left alone. */
static int file_write_once(struct trace_file *file, const void *data, size_t size)
{
    struct stat status;
    if (file_is_at_limit(file))
        return EFBIG;
    if (lstat(file->path, &status) != 0)
        return errno;
    if (!file_matches(&file->identity, &status))
        return ESTALE;
    int fd = open(file->path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
    if (fd < 0)
        return errno;
    if (!descriptor_matches(file, fd))
        return EBADF;
    ssize_t written = write(fd, data, size);
    int error = written < 0 ? errno : 0;
    if (error != EBADF)
        close(fd);
    if (written > 0)
        file->identity.size += written;
    return written ? error : ENOSPC;
}

int trace_file_append(struct trace_file *file, const void *data, size_t size)
{
    off_t start = file->identity.size;
    for (size_t done = 0, attempts = 0; done < size; done = (size_t)(file->identity.size - start)) {
        int error = file_write_once(file, (const char *)data + done, size - done);
        bool passing = error == EBADF || error == EINTR;
        if (error && (!passing || ++attempts == MAX_ATTEMPTS))
            return error;
    }
    return 0;
}
