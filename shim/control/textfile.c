/* A claim is a lock on a hidden file beside the path. A mapping holds it, not a descriptor, so the
 * program cannot close it, a child does not inherit it, and exec or SIGKILL ends it. */
#include "shim/control/textfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_WORKERS 1024
#define OPEN_FLAGS (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)
#define MODE 0644 /* collectors run as a user of their own */

struct replacement {
    struct textfile *file;
    const char *text;
    size_t size;
};

/* "a/.b.prom.lock", of "a/b.prom". */
static bool sibling_name(char sibling[PATH_MAX], const char *path, const char *ending)
{
    const char *name = basename(path);
    return snprintf(sibling, PATH_MAX, "%.*s.%s.%s", (int)(name - path), path, name, ending) <
           PATH_MAX;
}

static bool slot_name(char path[PATH_MAX], const char *wanted, unsigned slot)
{
    const char *dot = strrchr(basename(wanted), '.');
    int stem = (int)(dot ? (size_t)(dot - wanted) : strlen(wanted));
    return (slot ? snprintf(path, PATH_MAX, "%.*s.%u%s", stem, wanted, slot, wanted + stem)
                 : snprintf(path, PATH_MAX, "%s", wanted)) < PATH_MAX;
}

static bool lock_is_ours(const struct textfile *file)
{
    char lock[PATH_MAX];
    struct stat status;
    return sibling_name(lock, file->path, "lock") && lstat(lock, &status) == 0 &&
           status.st_ino == file->lock_inode;
}

/* EWOULDBLOCK if another process has it. */
static int lock_take(struct textfile *file)
{
    char lock[PATH_MAX];
    struct stat status;
    if (!sibling_name(lock, file->path, "lock"))
        return ENAMETOOLONG;
    int descriptor = open(lock, O_RDWR | O_CREAT | OPEN_FLAGS, 0600);
    if (descriptor < 0)
        return errno == EACCES && lstat(lock, &status) == 0 ? EWOULDBLOCK : errno;
    void *hold = MAP_FAILED;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 && fstat(descriptor, &status) == 0)
        hold = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, descriptor, 0);
    int error = errno;
    if (hold != MAP_FAILED || error != EBADF)
        close(descriptor);
    if (hold == MAP_FAILED)
        return error;
    madvise(hold, 1, MADV_DONTFORK);
    file->hold = hold;
    file->lock_inode = status.st_ino;
    return lock_is_ours(file) ? 0 : EWOULDBLOCK;
}

static bool path_is_replaceable(const struct textfile *file)
{
    char start[64] = "";
    struct stat status;
    if (lstat(file->path, &status) != 0)
        return true;
    int descriptor = S_ISREG(status.st_mode) ? open(file->path, O_RDONLY | OPEN_FLAGS) : -1;
    if (descriptor < 0)
        return false;
    ssize_t length = pread(descriptor, start, sizeof start - 1, 0);
    if (length >= 0 || errno != EBADF)
        close(descriptor);
    return !length || strncmp(start, file->opening, strlen(file->opening)) == 0;
}

void textfile_release(struct textfile *file)
{
    char lock[PATH_MAX];
    if (file->hold && lock_is_ours(file) && sibling_name(lock, file->path, "lock"))
        unlink(lock);
    if (file->hold)
        munmap(file->hold, 1);
    file->hold = NULL;
    *file->path = '\0';
}

static int slot_claim(struct textfile *file, unsigned slot)
{
    if (!slot_name(file->path, file->wanted, slot))
        return ENAMETOOLONG;
    /* In this order, so that no lock file is made beside such as /dev/null. */
    int error = path_is_replaceable(file) ? lock_take(file) : EEXIST;
    return error == EEXIST && slot ? EWOULDBLOCK : error;
}

static int claim_job(void *argument)
{
    struct textfile *file = argument;
    int error = EWOULDBLOCK;
    for (unsigned slot = 0; slot < MOST_WORKERS && error == EWOULDBLOCK; slot++) {
        textfile_release(file);
        error = slot_claim(file, slot);
    }
    if (error)
        textfile_release(file);
    return error == EWOULDBLOCK ? EUSERS : error;
}

int textfile_claim(struct textfile *file)
{
    if (file->hold && lock_is_ours(file))
        return 0;
    int error = file->clerk.running ? 0 : clerk_start(&file->clerk);
    return error ? error : clerk_run(&file->clerk, claim_job, file);
}

/* Not by fchmodat, which glibc does through /proc/self/fd: those are the program's descriptors. */
static void draft_open_up(const struct trace_file *draft)
{
    struct stat status;
    int descriptor = open(draft->path, O_RDONLY | OPEN_FLAGS);
    if (descriptor < 0 || fstat(descriptor, &status) != 0 ||
        status.st_dev != draft->identity.device || status.st_ino != draft->identity.inode)
        return;
    (void)fchmod(descriptor, MODE);
    close(descriptor);
}

/* It is opened only if it is not the one last written, as descriptors may be the program's. */
static int draft_publish(struct textfile *file, const struct trace_file *draft)
{
    if (!trace_file_is_at(file->path, &file->written) && !path_is_replaceable(file))
        return EEXIST;
    draft_open_up(draft);
    if (rename(draft->path, file->path) != 0)
        return errno;
    file->written = draft->identity;
    return 0;
}

static int replace_job(void *argument)
{
    const struct replacement *replacement = argument;
    char path[PATH_MAX];
    struct trace_file draft;
    if (!sibling_name(path, replacement->file->path, "new"))
        return ENAMETOOLONG;
    unlink(path);
    int error = trace_file_create(&draft, path);
    if (!error)
        error = trace_file_append(&draft, replacement->text, replacement->size);
    if (!error)
        error = draft_publish(replacement->file, &draft);
    if (error)
        unlink(path);
    return error;
}

int textfile_replace(struct textfile *file, const char *text, size_t size)
{
    return clerk_run(&file->clerk, replace_job, &(struct replacement){file, text, size});
}
