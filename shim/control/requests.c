#include "shim/control/requests.h"

#include "shim/control/metrics.h"
#include "shim/examine/demand.h"
#include "shim/program/config.h"
#include "shim/program/recorder.h"
#include "shim/program/sampling.h"
#include "shim/program/table.h"
#include "traces/control.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ABANDONED_SECONDS 10 /* ctl removes its folder as soon as it has the answer */

_Static_assert(CONTROL_MOST_STEPS == DEMAND_MOST_STEPS, "ctl refuses what a process would");

static PROCESS_STATE struct {
    char name[CONTROL_NAME_BYTES];
    bool is_blaming;

    bool has_request; /* that the rest are of */
    struct control_folder folder;
    struct stat status; /* the folder's */
    struct control_request request;
    const char *refusal;
    uint64_t steps_left;
} requests;

/* The token is no secret. It only has to differ from those of other processes. */
static void thread_name(void)
{
    uint64_t token = key_join(key_join(clock_ns(), (uint64_t)getpid()), (uintptr_t)&requests);
    snprintf(requests.name, sizeof requests.name, CONTROL_PREFIX "%0*" PRIx64, CONTROL_TOKEN_DIGITS,
             token >> (64 - 4 * CONTROL_TOKEN_DIGITS));
    pthread_setname_np(pthread_self(), requests.name);
}

/* Without the last slash, with which a link to a folder would be followed. */
static struct control_folder folder_itself(struct control_folder folder)
{
    *strrchr(folder.path, '/') = '\0';
    return folder;
}

static bool folder_is_ours(struct stat *status)
{
    return lstat(folder_itself(requests.folder).path, status) == 0 &&
           control_folder_is_private(status);
}

/* Once ctl has removed it, anyone may make another of the name. */
static bool folder_is_unchanged(void)
{
    struct stat status;
    return folder_is_ours(&status) && status.st_ino == requests.status.st_ino;
}

static bool request_take_from(const char *place)
{
    struct control_folder *folder = &requests.folder;
    folder->at = AT_FDCWD;
    snprintf(folder->path, sizeof folder->path, "%s/%s/", place, requests.name);
    if (!folder_is_ours(&requests.status))
        return false;
    if (control_take(folder))
        return control_get(folder, CONTROL_TAKEN, &requests.request, sizeof requests.request) &&
               folder_is_unchanged() && (uint64_t)time(NULL) <= requests.request.expires_unix_s;
    if (time(NULL) - requests.status.st_mtime > ABANDONED_SECONDS) {
        control_clear(folder);
        rmdir(folder_itself(*folder).path);
    }
    return false;
}

static const char *trace_lack(void)
{
    char path[PATH_MAX];
    recorder_path(path);
    return *path ? NULL : "its trace can no longer be written";
}

static const char *examination_post(const struct control_request *request)
{
    if (sampling_status().paused)
        return "it is paused; resume it first";
    if (trace_lack() && !*metrics_path())
        return trace_lack();
    bool times_cache = request->verb == CONTROL_CACHE;
    struct demand demand = {.shadow = request->verb == CONTROL_SHADOW,
                            .cold = times_cache && request->cold,
                            .hot = times_cache && request->hot,
                            .blame = request->verb == CONTROL_BLAME,
                            .steps = request->steps};
    const char *refusal = demand_post(demand);
    if (refusal)
        return refusal;
    requests.is_blaming = demand.blame;
    sampling_wake();
    return NULL;
}

/* Returns null, or why not. */
static const char *request_obey(const struct control_request *request)
{
    if (request->version != CONTROL_VERSION || request->verb >= CONTROL_VERBS)
        return "its libkshim.so, of release " KSHIM_VERSION ", does not know this request";
    if (request->verb == CONTROL_PAUSE || request->verb == CONTROL_RESUME)
        return sampling_pause(request->verb == CONTROL_PAUSE);
    return request->verb >= CONTROL_SHADOW ? examination_post(request) : NULL;
}

/* Blame is whole only once the step after its last has been watched. */
static uint64_t steps_left(void)
{
    uint64_t left = demand_steps_left();
    requests.is_blaming &= demand_wants_steps();
    return left ? left : requests.is_blaming;
}

void requests_take(void)
{
    static const char *const places[] = CONTROL_PLACES;
    if (!*requests.name)
        thread_name();
    for (size_t i = 0; i < COUNT(places) && !requests.has_request; i++) {
        requests.has_request = request_take_from(places[i]);
        if (requests.has_request)
            requests.refusal = request_obey(&requests.request);
    }
    requests.steps_left = steps_left();
}

static struct control_answer answer_make(void)
{
    struct sampling_status status = sampling_status();
    return (struct control_answer){.version = CONTROL_VERSION,
                                   .id = requests.request.id,
                                   .full = config_is_full(),
                                   .paused = status.paused,
                                   .budget_ppm = (uint64_t)(config.budget * 1e6 + 0.5),
                                   .steps = status.steps,
                                   .sampled_steps = status.sampled_steps,
                                   .steps_left = requests.steps_left,
                                   .launches = status.launches,
                                   .dropped = metrics_dropped(),
                                   .elapsed_ns = status.cost.elapsed_ns,
                                   .paused_ns = status.cost.paused_ns,
                                   .hook_ns = status.cost.hook_ns,
                                   .stamp_ns = status.cost.stamp_ns,
                                   .first_ns = status.cost.first_ns,
                                   .writer_ns = status.cost.writer_ns,
                                   .asked_ns = status.cost.asked_ns};
}

void requests_answer(void)
{
    if (!requests.has_request)
        return;
    requests.has_request = false;
    metrics_update(true);
    if (!folder_is_unchanged())
        return;
    char path[PATH_MAX];
    recorder_path(path);
    struct control_answer answer = answer_make();
    if (requests.request.verb == CONTROL_FLUSH && !requests.refusal)
        requests.refusal = trace_lack();
    control_put_text(&requests.folder, CONTROL_TRACE, path);
    control_put_text(&requests.folder, CONTROL_METRICS, metrics_path());
    if (control_put_text(&requests.folder, CONTROL_REFUSAL, requests.refusal))
        control_put(&requests.folder, CONTROL_ANSWER, &answer, sizeof answer);
}
