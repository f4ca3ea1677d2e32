/* Writes an audited trace, t.kst, act by act, and keeps a GPU's clock for it. */
#ifndef KSHIM_TESTS_UNIT_ACTS_H
#define KSHIM_TESTS_UNIT_ACTS_H

#include "tests/unit/script.h"

#define MIB (1ULL << 20)
#define L2_BYTES (50 * MIB)
#define WORK_NS 100000

#define WORK(...) acts_work(&(struct scripted_work){__VA_ARGS__})
#define ACT(...) acts_add((struct trace_act){__VA_ARGS__})

enum scripted_stream {
    LEGACY_STREAM,
    BLOCKING_STREAM,
    SIDE_STREAM,
    OTHER_STREAM,
    SCRIPTED_STREAMS,
};

/* Buffers lie far apart, and have 1 MiB unless a test says otherwise. */
enum buffer {
    NO_BUFFER,
    BUFFER_X,
    BUFFER_Y,
    BUFFER_TEMPORARY,
    BUFFER_OUT,
    BUFFER_FLUSH,
    BUFFER_SPARE, /* and all that follow */
};

/* By default an fp32 kernel with a rule, from X to OUT, in the legacy stream. */
struct scripted_work {
    const char *name;
    uint32_t kind, stream, thread;
    uint32_t in, other_in, out;
    uint64_t bytes, other_bytes, ns;
    const char *in_type, *out_type, *compute;
    bool fills, has_no_rule, has_no_time;
};

void acts_begin(void);
/* Returns its id. Streams run side by side, and only a wait or a synchronize holds one up. */
uint64_t acts_add(struct trace_act act);
void acts_work(const struct scripted_work *work);
void acts_flush(void);
void acts_glimpse(uint32_t buffer, bool zeros, bool uniform);

uint64_t acts_record(uint32_t stream);
void acts_follow(uint32_t follower, uint32_t leader);
void acts_synchronize(void);
void acts_elapsed(uint64_t start, uint64_t end);

/* Times `run`, which may be null, between events in the legacy stream. The second flushes first. */
void acts_time(void (*run)(void));
void acts_sample(void (*run)(void));
/* Warms each up, and takes ten samples of each in turn. */
void acts_compare(void (*baseline)(void), void (*candidate)(void));

/* Ends the trace, and gives `kshim audit --json` of it, whose findings must be these: as
 * "cheat side_stream, weak order". */
#define assert_audit(findings) audit_check(findings, __FILE__, __LINE__)
json_t *audit_check(const char *findings, const char *file, int line);

#endif
