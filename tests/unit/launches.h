/* Binds the rules of a YAML file to launches whose tensors are in host memory, and runs them. */
#ifndef KSHIM_TESTS_UNIT_LAUNCHES_H
#define KSHIM_TESTS_UNIT_LAUNCHES_H

#include "config/file.h"
#include "config/match.h"
#include "tests/unit/support.h"

#define RULES_TEST(function) cmocka_unit_test_setup_teardown(function, scratch_enter, rules_leave)
int rules_leave(void **state);

/* The file must be sound. It lasts until the next, or until the test ends. */
struct config_file *rules_load(const char *yaml);

/* What is wrong with a file, or with the text as k.yaml; empty if nothing is. */
const char *path_error(const char *path);
const char *text_error(const char *yaml);

struct argument {
    uint32_t bytes;
    union {
        const void *pointer;
        int32_t i32;
        float f32;
        uint8_t raw[32];
    };
};

#define PTR(value) ((struct argument){8, .pointer = (value)})
#define I32(value) ((struct argument){4, .i32 = (value)})
#define F32(value) ((struct argument){4, .f32 = (value)})

/* With a grid of 2 x 3 x 4, blocks of 32 x 8 x 1, and 1024 bytes of shared memory. */
#define KERNEL(name, ...) invocation_make(name, (struct argument[]){__VA_ARGS__, {0}})
struct invocation *invocation_make(const char *symbol, const struct argument *arguments);

struct bound {
    struct plan *plan; /* null if no rule was bound */
    const char *reason;
    bool may_lead;
};

struct bound launch_bind(const struct invocation *launch, const struct invocation *previous);

/* The reference for one output, which must have `count` elements. Each lookup may reach `reach`
 * bytes. */
const struct expected *plan_run(struct bound bound, size_t output, size_t count, uint64_t reach);

/* Unlike cmocka's, it is in fp64 and no NaN passes. */
#define assert_near(actual, wanted) near_check(actual, wanted, __FILE__, __LINE__)
void near_check(double actual, double wanted, const char *file, int line);

#endif
