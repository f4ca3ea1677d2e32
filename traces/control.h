/* How `kshim ctl` talks to a running process.
 *
 * A process that listens names its writer's thread "kshim-" and a token. To ask it something, ctl
 * makes a private folder of that name in one of the places below, and removes it afterwards. So a
 * process keeps no file that could outlast it, or be taken for its child's or its successor's.
 *
 * Each message is the target of a symbolic link in that folder, which nothing follows. A link is
 * made and read whole in one call, and needs no descriptor that the host could close or reuse. */
#ifndef KSHIM_TRACES_CONTROL_H
#define KSHIM_TRACES_CONTROL_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#define CONTROL_VERSION 1
#define CONTROL_PREFIX "kshim-"
#define CONTROL_TOKEN_DIGITS 9 /* hexadecimal */
#define CONTROL_NAME_BYTES (sizeof CONTROL_PREFIX + CONTROL_TOKEN_DIGITS)
#define CONTROL_MOST_STEPS 1000000

/* Not the environment's folders, which the two sides need not agree on. */
#define CONTROL_PLACES                                                                             \
    {                                                                                              \
        "/dev/shm", "/tmp"                                                                         \
    }

enum control_link {
    CONTROL_REQUEST,
    CONTROL_TAKEN, /* the request, once ctl can no longer withdraw it */
    CONTROL_TRACE, /* these three are text, and are there, if at all, before the answer is */
    CONTROL_METRICS,
    CONTROL_REFUSAL,
    CONTROL_ANSWER,
    CONTROL_LINKS
};

enum control_verb {
    CONTROL_STATUS,
    CONTROL_FLUSH,
    CONTROL_PAUSE,
    CONTROL_RESUME,
    CONTROL_SHADOW, /* it and those after it examine steps */
    CONTROL_CACHE,
    CONTROL_BLAME,
    CONTROL_VERBS
};

/* Messages are numbers alone. Add new ones at the end: those that the other side lacks are 0. */
struct control_request {
    uint64_t version, id;
    uint64_t expires_unix_s; /* in case ctl is killed before it can withdraw it */
    uint64_t verb, steps, cold, hot;
};

struct control_answer {
    uint64_t version, id;
    uint64_t full, paused, budget_ppm;
    uint64_t steps, sampled_steps, steps_left; /* the last are yet to be examined on request */
    uint64_t launches, dropped;
    /* As in trace_cost. */
    uint64_t elapsed_ns, paused_ns, hook_ns, stamp_ns, first_ns, writer_ns, asked_ns;
};

/* The folder, as a descriptor and "", or as AT_FDCWD and its path with a slash at the end. */
struct control_folder {
    int at;
    char path[32];
};

bool control_name_is_valid(const char *name);

/* It is a folder, not a link to one, and is this user's alone. */
bool control_folder_is_private(const struct stat *status);

/* These set errno when they fail. */
bool control_put_text(const struct control_folder *folder, enum control_link link,
                      const char *text);
bool control_get_text(const struct control_folder *folder, enum control_link link,
                      char text[PATH_MAX]);
bool control_put(const struct control_folder *folder, enum control_link link, const void *message,
                 size_t size);
bool control_get(const struct control_folder *folder, enum control_link link, void *message,
                 size_t size);

/* If both are tried on one request, just one succeeds. */
bool control_take(const struct control_folder *folder);
bool control_remove(const struct control_folder *folder, enum control_link link);

void control_clear(const struct control_folder *folder);

#endif
