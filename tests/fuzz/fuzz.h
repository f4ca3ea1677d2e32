/* What the fuzz targets share. Each is built with libFuzzer by `./dev fuzz`, and otherwise with
 * replay.c, as a test that runs its corpus. */
#ifndef KSHIM_TESTS_FUZZ_FUZZ_H
#define KSHIM_TESTS_FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* The path of a file in memory that holds the data, until the next call. */
const char *fuzz_file(const void *data, size_t size);

#endif
