/* A window: launches that the program gives one stream from one thread, with nothing else in
 * between. They run once, as they would without kshim. When the window closes they are undone and
 * run again one by one for a job to measure, and then the real result is put back.
 *
 * There is one window at a time. Whatever is not added to it must close it first. */
#ifndef KSHIM_SHIM_REPLAY_WINDOW_H
#define KSHIM_SHIM_REPLAY_WINDOW_H

#include "shim/program/launch.h"
#include "shim/replay/undo.h"

/* Launches of the window that follow one another. */
struct stretch {
    const struct undo *undo;
    const struct launch *launches;
    size_t count;
    uint64_t ran_ns;      /* that they took, by the host's clock */
    uint64_t deadline_ns; /* of the replay */
};

/* Measures launches together, before any of them is measured alone. */
struct stretch_job {
    /* How many of the window's launches it wants, from `first` on; mostly 0. */
    size_t (*length)(const struct launch_list *all, size_t first);
    /* They have just been run again. They may be rewound and run, and left in any saved state. */
    CUresult (*measure)(const struct stretch *stretch);
    /* In place of that. */
    void (*skip)(const struct stretch *stretch, const char *reason);
};

struct window_job {
    /* Before memory is saved, with the program paused. */
    const char *(*prepare)(struct device *device);
    /* Around the replay. */
    void (*begin)(struct device *device, const struct launch_list *all);
    void (*end)(struct device *device);
    const struct stretch_job *const *stretch_jobs; /* ends with null */

    /* The rest are null for a job that has nothing to do with single kernels. This one may be
     * anyway: the kernel is about to be run again. */
    void (*before)(struct device *device, const struct launch *launch);
    /* It has been. It may be rewound and run `runs` more times, and must be left as run. */
    CUresult (*measure)(const struct stretch *kernel);
    /* In place of `measure`. */
    void (*skip)(const struct launch *launch, const char *reason);
    unsigned (*runs)(void);

    /* If this is not null, the job only looks at the kernels that it takes, and rewinds none. The
     * window's two pauses then share one limit. */
    bool (*takes)(const struct launch *launch, uint64_t deadline_ns);
};

/* Tells the job that none of the launches from `first` on will be measured. */
void window_job_skip(const struct window_job *job, const struct launch_list *all, size_t first,
                     const char *reason);

/* For the launches that it will begin with. Fails if any of them may not be replayed. */
const char *window_open(const struct window_job *job, struct device *device, CUstream stream,
                        const struct launch *launches, size_t count);

/* Whether one is open for the job. */
bool window_is_for(const struct window_job *job);

/* And may take the launch. */
bool window_fits(const struct window_job *job, const struct device *device, CUstream stream,
                 const struct launch *launch);

/* Takes over a launch that the driver has accepted, if a window is still open. */
void window_add(struct launch *launch);

/* Does nothing if none is open. Records a skip for each kernel that was not measured. */
const char *window_close(void);

/* The same, without going near the GPU. */
void window_abandon(const char *reason);

#endif
