/* Scenarios are small programs that know nothing of kshim. The first argument names the one to run.
 * Their results go to standard output, which must be the same with and without the shim. */
#ifndef KSHIM_TESTS_HOST_SCENARIOS_SCENARIO_H
#define KSHIM_TESTS_HOST_SCENARIOS_SCENARIO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define SCENARIO(name)                                                                             \
    static void scenario_##name(void);                                                             \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        scenario_register(#name, scenario_##name);                                                 \
    }                                                                                              \
    static void scenario_##name(void)

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : scenario_fail(__FILE__, __LINE__, #condition, 0))
/* For calls that return 0 on success. */
#define CHECK(call) scenario_check(__FILE__, __LINE__, #call, (int)(call))

void scenario_register(const char *name, void (*run)(void));
_Noreturn void scenario_fail(const char *file, int line, const char *what, int code);
void scenario_check(const char *file, int line, const char *call, int code);

/* Whether the scenario's name was followed by this word. */
bool variant_is(const char *word);

void result(const char *label, int64_t value);
/* A figure that the shim may change, such as how often a kernel ran. It goes to a file. */
void measure(const char *label, const char *suffix, int64_t value);

/* One of the libraries that are built beside the scenarios, with RTLD_LOCAL. */
void *library_open(const char *file);
void *library_symbol(void *library, const char *name);

/* Waits until the test, which watches from outside, ends the process. */
_Noreturn void await_signal(void);

#endif
