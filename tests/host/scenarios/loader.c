/* The dynamic loader, in a program that does not link the driver. */
#include "tests/host/scenarios/scenario.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int next_library_number(void);

static int number_from(void *handle, const char *name)
{
    return ((int (*)(void))library_symbol(handle, name))();
}

/* The program links libraries 1 and 2, in that order, and opens 3. */
SCENARIO(scopes)
{
    void *third = library_open("libnumbered3.so");
    result("default", number_from(RTLD_DEFAULT, "library_number"));
    result("next_from_program", number_from(RTLD_NEXT, "library_number"));
    result("next_from_library", next_library_number());
    result("handle", number_from(third, "library_number"));
    result("default_from_local", number_from(third, "own_symbol_number"));
    result("local_is_global", dlsym(RTLD_DEFAULT, "only_in_3") != NULL);
}

/* Also prints what dlerror says; with "no_path", without the name of the file that asked. */
static void lookup_print(const char *label, void *handle, const char *name)
{
    errno = EDOM;
    void *symbol = dlsym(handle, name);
    int error = errno;
    const char *text = dlerror();
    if (text && variant_is("no_path"))
        text = strstr(text, ": ");
    printf("%s %d, errno %d, %s\n", label, symbol != NULL, error, text ? text : "no error");
    REQUIRE(!dlerror());
}

static void lookups_print(const char *name)
{
    lookup_print("default", RTLD_DEFAULT, name);
    lookup_print("next", RTLD_NEXT, name);
    lookup_print("program", dlopen(NULL, RTLD_NOW), name);
    lookup_print("handle", library_open("libnumbered3.so"), name);
}

SCENARIO(missing_symbol)
{
    lookups_print("no_such_symbol");
    lookups_print("cuNoSuchFunction");
    REQUIRE(!dlsym(RTLD_DEFAULT, "no_such_symbol"));
    lookup_print("after_failure", RTLD_DEFAULT, "puts");
    REQUIRE(!dlopen("libno_such_library.so", RTLD_NOW));
    puts(dlerror());
}

/* How programs find out whether CUDA is there. */
SCENARIO(no_driver)
{
    void *driver = variant_is("local") ? dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL) : NULL;
    lookups_print("cuInit");
    lookups_print("cublasGemmEx");
    if (driver) {
        lookup_print("in_driver", driver, "cuInit");
        lookup_print("not_in_driver", driver, "cuMemcpy3DPeer");
    }
}

static int entries_count(const char *folder)
{
    DIR *listing = opendir(folder);
    REQUIRE(listing);
    int count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

/* What a library could leave behind in a process that has no use for it. */
SCENARIO(no_cuda)
{
    if (variant_is("loads_driver"))
        REQUIRE(dlopen("libcuda.so.1", RTLD_NOW));
    result("threads", entries_count("/proc/self/task"));
    result("descriptors", entries_count("/proc/self/fd"));
    result("cupti_loaded", dlopen("libcupti.so", RTLD_NOW | RTLD_NOLOAD) != NULL);
    result("driver_loaded", dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) != NULL);
    int handlers = 0;
    struct sigaction action;
    for (int number = 1; number < SIGRTMIN; number++)
        handlers += !sigaction(number, NULL, &action) && action.sa_handler != SIG_DFL;
    result("handlers", handlers);
    result("shell", system("echo piped | cat"));
    exit(3);
}
