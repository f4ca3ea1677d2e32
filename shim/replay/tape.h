/* A tape: all that one thread gave the GPU over a stretch of a step, across waits, uploads and
 * graphs, with a copy of all memory from before it. Unlike a window it may be run again with other
 * numbers, so it saves what did not change as well. In order:
 *
 *     tape_open, tape_add...    tape_rewind, (any replays), tape_restore    tape_close
 */
#ifndef KSHIM_SHIM_REPLAY_TAPE_H
#define KSHIM_SHIM_REPLAY_TAPE_H

#include "shim/replay/latecomers.h"
#include "shim/replay/undo.h"

extern const char TAPE_SHARED[];

enum tape_role {
    TAPE_PROGRAMS,
    TAPE_REPLACED, /* the program's, and not run */
    TAPE_ADDED,    /* by a what-if; it has the id and call of the work that it is for */
};

struct tape_entry {
    struct launch launch;
    enum tape_role role;
    const struct product *product; /* that it is part of */
    void *payload;                 /* of an upload, which `launch` then points to */
};

struct tape {
    struct undo undo; /* no device while it is closed */
    struct tape_entry *entries;
    size_t count, capacity;
    uint32_t thread;
    CUstream stream; /* of its kernels */
    struct tape_product *products;
    struct latecomers latecomers;
    uint64_t payload_bytes;
    bool lacks_payload; /* of its last entry */
};

static inline bool tape_is_open(const struct tape *tape)
{
    return tape->undo.device;
}

const char *tape_open(struct tape *tape, struct device *device);
void tape_close(struct tape *tape);

/* Why a tape could not take the launch, or null. `stream` is where the program put it. */
const char *tape_refusal(const struct tape *tape, struct device *device,
                         const struct launch *launch, CUstream stream);

/* A copy that lasts until the tape is closed; null when memory is short. */
const struct product *tape_keep_product(struct tape *tape, const struct product *product);

/* Copies a launch that the driver is about to get. */
const char *tape_add(struct tape *tape, const struct launch *launch, CUstream stream,
                     enum tape_role role, const struct product *product);

/* One of these follows, and pauses the program to copy an upload: from its target once the driver
 * has it, or else at once from its pinned source, as later nodes of a graph may overwrite the
 * target. */
const char *tape_settle(struct tape *tape);
const char *tape_settle_early(struct tape *tape);

/* Pauses the program, keeps its result, and goes back to the start. If this passes, tape_restore
 * must follow, and the tape's context is current until then. */
const char *tape_rewind(struct tape *tape, uint64_t *deadline_ns);

/* Queues entries on kshim's stream. */
CUresult tape_play(const struct tape *tape, size_t first, size_t end);

/* Runs the entries from `next` on, and puts the program's own result back. Memory must be as the
 * unaltered entries before `next` left it. The result is that of undo_restore. */
bool tape_restore(struct tape *tape, size_t next);

#endif
