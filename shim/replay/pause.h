/* Stopping the program: its threads outside the driver, and the GPU idle.
 *
 * Throughout replay/, a function that returns `const char *` returns null on success, and
 * otherwise the reason, in words for the report. */
#ifndef KSHIM_SHIM_REPLAY_PAUSE_H
#define KSHIM_SHIM_REPLAY_PAUSE_H

#include "shim/driver/device.h"
#include "shim/program/launch.h"

extern const char PAUSE_BUSY[], PAUSE_CAPTURING[], PAUSE_TOO_LONG[], PAUSE_TOO_LARGE[];

/* The pause lasts while the gate is held. Waiting for it may take half of the longest pause, and
 * other threads' calls may be recorded meanwhile. On success kshim's kernels are ready, and
 * `deadline_ns` is when the pause must be over. */
const char *pause_begin(struct device *device, uint64_t *deadline_ns);

/* For pauses within a pause: none gets a later deadline than this. 0 lifts it. */
void pause_limit(uint64_t deadline_ns);

/* Whether the program is already still. It does not wait. */
bool pause_is_free(void);

/* Waits for kshim's stream, and gives CUDA_ERROR_LAUNCH_TIMEOUT if that takes too long. */
CUresult pause_await(const struct device *device, uint64_t patience_ns);

/* A kernel that kshim launched has faulted or will not end, so the program's memory cannot be put
 * back. From now on all of the program's calls get this error, as they would after a fault. */
void pause_give_up(CUresult error);
CUresult pause_fault(void); /* needs no gate */

/* Grows scratch memory within the user's limit. */
const char *pause_reserve(struct device *device, enum scratch_use use, uint64_t bytes);

static inline const char *pause_error(CUresult result)
{
    return result ? driver_error(result) : NULL;
}

/* Each records a measurement that was due and was not made, unless `reason` is null. */
void skip_launch(enum trace_feature feature, const struct launch *launch, const char *reason);
void skip_call(uint64_t call, trace_id layer, const char *reason);

#endif
