/* A file that a collector may read at any moment, and that only one live process writes. */
#ifndef KSHIM_SHIM_CONTROL_TEXTFILE_H
#define KSHIM_SHIM_CONTROL_TEXTFILE_H

#include "traces/clerk.h"
#include "traces/file.h"

#include <limits.h>
#include <stddef.h>
#include <sys/types.h>

/* Starts out zeroed, but for the first two. */
struct textfile {
    char wanted[PATH_MAX]; /* absolute */
    const char *opening;   /* a file that begins otherwise is someone else's */
    char path[PATH_MAX];   /* that, or that with a number before its extension; "" if unclaimed */
    void *hold;            /* a mapping of the lock file, which keeps it locked */
    ino_t lock_inode;
    struct file_identity written;
    struct clerk clerk; /* opens the files */
};

/* These two return 0 or an errno value. EEXIST says that the file is someone else's. */

/* Takes the first path that no live process has, unless it still has one. */
int textfile_claim(struct textfile *file);
int textfile_replace(struct textfile *file, const char *text, size_t size);

/* The file stays, and the next process to want it may have it. */
void textfile_release(struct textfile *file);

#endif
