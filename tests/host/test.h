/* What the test files share. Each file is one cmocka group, and an argument picks tests by name. */
#ifndef KSHIM_TESTS_HOST_TEST_H
#define KSHIM_TESTS_HOST_TEST_H

#include "tests/host/run.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CACHE "KSHIM_CACHE=cold,hot "

/* kshim preloads the shim ahead of what is there, which in a sanitized build is ASan. */
#define SHIM_FIRST "ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0 "

#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        test_register(#name, name);                                                                \
    }                                                                                              \
    static void name(void)

void test_register(const char *name, void (*body)(void));

/* Without the shim. It must succeed. */
struct run *run_plain(const char *command);

/* Under the shim alone, for a program whose results may differ from those with no shim. */
struct run *run_shimmed(const char *command);

/* Runs the command with and without the shim. Both must print the same and end alike, and the
 * stand-in driver must count no violation. Returns the run under the shim. */
struct run *run_both(const char *command);
struct run *run_both_with(const char *shim, const char *command);

void assert_no_violations(const struct run *run);

/* The number that the scenario gave under this label. */
int64_t result_of(const struct run *run, const char *label);
int64_t measure_of(const struct run *run, const char *label, const char *suffix);

/* The run must have left just one trace, and a complete one. */
const struct trace *trace_of(const struct run *run);

/* The hooks and CUPTI both saw this many kernels, and each has its time. */
void assert_counted(const struct trace *trace, size_t kernels);
/* The kernel ran more often than it was launched, and has samples. */
void assert_replayed(const struct run *run, const char *kernel);
/* The kernel ran only as launched, and the trace gives a reason with these words in it. */
void assert_refused(const struct run *run, const char *kernel, const char *reason);
/* Standard error is one line from kshim, with these words in it. */
void assert_one_line(const struct run *run, const char *words);

#endif
