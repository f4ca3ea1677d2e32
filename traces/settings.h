/* What a run records. One table serves the KSHIM_ variables and the options of `kshim run`. */
#ifndef KSHIM_TRACES_SETTINGS_H
#define KSHIM_TRACES_SETTINGS_H

#include "traces/records.h"

#include <limits.h>

enum step_choice {
    STEP_DEFAULT,     /* start-up, and the first warm step of each kind */
    STEP_ALL,         /* all */
    STEP_NUMBER,      /* N: the step with that index */
    STEP_KIND,        /* KIND: its first warm step */
    STEP_KIND_NUMBER, /* KIND:N: its Nth step, from 0 */
};

struct step_selector {
    enum step_choice choice;
    enum trace_step_kind kind;
    uint64_t number;
};

/* What cache timing takes as one. */
enum timing_scope {
    SCOPE_LAUNCH = 1 << 0,
    SCOPE_LAYER = 1 << 1,
    SCOPE_STEP = 1 << 2,
};

struct settings {
    char output[PATH_MAX];
    char weights[PATH_MAX];
    char manifest[PATH_MAX];
    char config_file[PATH_MAX];
    char metrics[PATH_MAX];
    bool full, continuous, shadow, cold, hot, blame, audit;
    uint32_t scopes;     /* enum timing_scope */
    uint32_t precisions; /* a bit for each enum precision */
    struct step_selector at;
    uint64_t max_pause_ns;
    uint64_t max_memory;
    double budget;                                /* a share of the time, from 0 to 1 */
    uint64_t rotate_bytes, rotate_ns, keep_bytes; /* 0 unless they were set */
};

struct setting {
    const char *variable; /* "KSHIM_CACHE" */
    const char *option;   /* "cache"; null if `kshim run` has none */
    const char *argument; /* "cold,hot"; null for a switch, whose variable takes 1 or 0 */
    const char *help;
    const char *expected; /* completes "expected ..." */
    /* Leaves the settings as they were when the value is bad. */
    bool (*parse)(struct settings *settings, const char *value);
};

/* Ends with an entry whose variable is null. */
extern const struct setting setting_table[];

void settings_init(struct settings *settings);
bool settings_parse_time(uint64_t *ns, const char *text); /* "30s" */
bool step_selector_parse(struct step_selector *selector, const char *text);
const char *step_kind_name(uint32_t kind);

/* Steps of one class are compared with each other. Each size of a decoding batch is a class. Other
 * shapes come in all sizes, so above 16 they are rounded up to a power of two. */
uint64_t step_shape_class(const struct trace_step *step);

/* Its time by the host's clock, less any wait for the next request; 0 if that is not known. `next`
 * is the same thread's next step, or null. */
uint64_t step_latency_ns(const struct trace_step *step, const struct trace_step *next);

#endif
