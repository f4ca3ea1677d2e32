/* The files of one process's trace: their names, when the next is due, and the cap on their total.
 * For one thread at a time. Functions return 0 or an errno value. */
#ifndef KSHIM_TRACES_PARTS_H
#define KSHIM_TRACES_PARTS_H

#include "traces/bytes.h"
#include "traces/clerk.h"
#include "traces/file.h"
#include "traces/rotation.h"

/* Starts out zeroed, but for the first two. */
struct parts {
    struct rotation rotation;
    void (*created)(const char *path);

    struct clerk clerk;
    char first_path[PATH_MAX];
    struct trace_file file;   /* the newest */
    uint32_t number, attempt; /* which give its name, as in path_of_part */
    uint64_t created_ns;
    off_t repeated_bytes;  /* at its start, which tell what earlier files did */
    struct bytes finished; /* the earlier files that are left, oldest first, if there is a cap */
    uint64_t finished_bytes;
};

/* Creates the first file, which must not exist. Call parts_close either way. */
int parts_open(struct parts *parts, const char *path);
void parts_close(struct parts *parts);

/* First deletes the oldest files, as far as the cap needs. */
int parts_append(struct parts *parts, const struct bytes *frames);

bool parts_next_is_due(const struct parts *parts);

/* Creates the next file, with these frames in it. */
int parts_begin_next(struct parts *parts, const struct bytes *frames);

#endif
