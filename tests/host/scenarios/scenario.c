#include "tests/host/scenarios/scenario.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    const char *name;
    void (*run)(void);
} scenarios[128];
static size_t scenario_count;
static char **variants;

void scenario_register(const char *name, void (*run)(void))
{
    REQUIRE(scenario_count < COUNT(scenarios));
    scenarios[scenario_count].name = name;
    scenarios[scenario_count++].run = run;
}

void scenario_fail(const char *file, int line, const char *what, int code)
{
    fprintf(stderr, "%s:%d: %s failed (%d)\n", file, line, what, code);
    _exit(99);
}

void scenario_check(const char *file, int line, const char *call, int code)
{
    if (code)
        scenario_fail(file, line, call, code);
}

bool variant_is(const char *word)
{
    for (char **variant = variants; *variant; variant++)
        if (strcmp(*variant, word) == 0)
            return true;
    return false;
}

void result(const char *label, int64_t value)
{
    printf("%s %" PRId64 "\n", label, value);
}

void measure(const char *label, const char *suffix, int64_t value)
{
    FILE *file = fopen("measures", "ae");
    REQUIRE(file);
    fprintf(file, "%s%s %" PRId64 "\n", label, suffix, value);
    fclose(file);
}

void *library_open(const char *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", HOST_FOLDER, file);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(library);
    return library;
}

void *library_symbol(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    if (!symbol)
        scenario_fail(__FILE__, __LINE__, name, 0);
    return symbol;
}

void await_signal(void)
{
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    setvbuf(stdout, NULL, _IOLBF, 0);
    variants = argv + 2;
    for (size_t i = 0; i < scenario_count; i++) {
        if (strcmp(scenarios[i].name, argv[1]) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    scenario_fail(__FILE__, __LINE__, argv[1], 0);
}
