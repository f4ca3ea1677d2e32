/* Writes a trace record by record, with frames where the test wants them. One at a time. */
#ifndef KSHIM_TESTS_UNIT_SCRIPT_H
#define KSHIM_TESTS_UNIT_SCRIPT_H

#include "tests/unit/support.h"

#define ADD(record_tag, ...) script_add(&(struct trace_record){.tag = (record_tag), __VA_ARGS__})

/* A launch in the current step. With no `end`, it has no time. */
#define LAUNCH(...) script_launch(&(struct scripted_launch){__VA_ARGS__})

/* In the current step. The check compared the elements of its histogram, or else one; the rerun
 * changed some memory. */
#define CHECKED(launch, op, ...) script_check(launch, op, &(struct trace_check){__VA_ARGS__})
#define RERUN(launch, ...) script_rerun(launch, &(struct trace_rerun){__VA_ARGS__})

struct scripted_launch {
    const char *name;
    uint64_t start, end;
    const char *layer;
    uint64_t call;
    uint32_t kind;
    trace_id stack, range;
    bool open_ended, altered;
    uint32_t graph, more;
};

enum step_flags {
    COLD = 0,
    WARM = 1,
    EXAMINED = 2,
    LAST = 4,
};

void script_begin(const char *path);
void script_add(const struct trace_record *record);
/* Defines the string if it is new. 0 for null. */
trace_id script_string(const char *text);
/* Returns its id. */
uint64_t script_launch(const struct scripted_launch *launch);
/* Defines a range, and returns its id. */
trace_id script_range(trace_id parent, const char *text);
/* Ends the current step. The first is step 0. */
void script_step(uint32_t kind, unsigned flags);
void script_step_of(uint32_t kind, unsigned flags, uint64_t tokens);
/* Likewise, with any fields but the index. */
void script_step_as(struct trace_step step);
uint64_t script_step_index(void);
void script_sample(uint64_t launch, uint32_t cache, uint64_t duration_ns);
void script_check(uint64_t launch, const char *op, struct trace_check *check);
void script_rerun(uint64_t launch, struct trace_rerun *rerun);
/* Ends a frame, and returns the size of the file. */
size_t script_flush(void);
/* Stops as a killed process would. */
void script_abandon(void);
void script_end(void);

#endif
