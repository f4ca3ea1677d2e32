/* A file that is appended to from inside another program. That program may close or reuse any
 * descriptor and change its directory, so the file is opened by its absolute path for each write.
 * Functions return 0 or an errno value. */
#ifndef KSHIM_TRACES_FILE_H
#define KSHIM_TRACES_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* The size counts too, because a new file often gets the inode of the one just deleted. */
struct file_identity {
    dev_t device;
    ino_t inode;
    off_t size;
};

struct trace_file {
    char path[PATH_MAX];
    struct file_identity identity;
};

/* Creates an empty file, which must not exist, for its owner alone. */
int trace_file_create(struct trace_file *file, const char *path);

/* ENOENT if the file was deleted; ESTALE if it was replaced, or someone else changed its size. */
int trace_file_append(struct trace_file *file, const void *data, size_t size);

bool trace_file_is_at(const char *path, const struct file_identity *identity);

/* Unless another file, or a link, has taken its place. */
void trace_file_remove(const char *path, const struct file_identity *identity);

#endif
