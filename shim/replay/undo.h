/* Takes the program's memory back to where a window began, and forward again to what the
 * program's own run left. Everything here needs the program paused. In order:
 *
 *     undo_open         (the program runs the window)         undo_keep_result, undo_rewind
 *     for each launch:  run it, undo_mark, any number of (undo_rewind, run it), undo_advance
 *     undo_restore, undo_close
 */
#ifndef KSHIM_SHIM_REPLAY_UNDO_H
#define KSHIM_SHIM_REPLAY_UNDO_H

#include "kernels/changes.h"
#include "shim/program/launch.h"
#include "shim/replay/ledger.h"

extern const char UNDO_UNSAVED[];

struct undo {
    struct device *device;
    struct ledger_scratch scratch; /* set before it is opened */
    struct ledger ledger;
};

/* A number for `window` that has not been used before. */
uint64_t undo_serial(void);

const char *undo_open(struct undo *undo, struct device *device, uint64_t window,
                      uint64_t deadline_ns);
void undo_close(struct undo *undo);

/* Fails with UNDO_UNSAVED if memory changed that cannot be taken back, and notes it to be saved
 * next time. The program's memory has not been written yet. */
const char *undo_keep_result(struct undo *undo);

/* Finds what the launch has changed since the last advance, and waits for the GPU. `strayed` says
 * that some of it cannot be rewound. */
CUresult undo_mark(const struct undo *undo, const struct launch *launch, bool *strayed);

/* The second half of that alone. */
CUresult undo_find_strays(const struct undo *undo, const struct launch *launch, bool *strayed);

/* Whether any unsaved memory that is the program's alone is not as it was, wherever it lies. */
CUresult undo_find_damage(const struct undo *undo, bool *damaged);

/* These only queue work on kshim's stream. */
CUresult undo_rewind(const struct undo *undo);
CUresult undo_advance(const struct undo *undo);
CUresult undo_forward(const struct undo *undo); /* to the real result */

/* As undo_mark, for work that can only have changed saved memory. */
CUresult undo_note(const struct undo *undo);

/* The same, but what was noted before stays so: a rewind then serves for either of two launches. */
CUresult undo_note_more(const struct undo *undo);

/* Rewinds, runs the launch, and notes what it changed. */
CUresult undo_repeat(const struct undo *undo, const struct launch *launch);

/* Adds what was last marked or noted to the struct changes at `args->out`. */
CUresult undo_find_changes(const struct undo *undo, struct changes_args *args);

/* The same, from zero, and brings them to the mailbox. */
CUresult undo_read_changes(const struct undo *undo, struct changes_args *args);

/* Whether every byte from `start` up to `end` is saved. It does not use the GPU. */
bool undo_saves(const struct undo *undo, uint64_t start, uint64_t end);

/* The same, and if not, asks for all of that memory to be saved next time. */
bool undo_insist(const struct undo *undo, uint64_t start, uint64_t end);

/* Puts the real result back and verifies it. `reproduced` says that the replay had left just that.
 * If it fails it warns the user, and no undo opens again. */
bool undo_restore(struct undo *undo, bool *reproduced);

#endif
