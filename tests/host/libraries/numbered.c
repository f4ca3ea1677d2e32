/* Built several times, each with its own NUMBER. dlsym's answers here depend on who asks. */
#include <dlfcn.h>

#define JOIN(a, b) a##b
#define NUMBERED(name, number) JOIN(name, number)
#define QUOTE(text) #text
#define QUOTED(macro) QUOTE(macro)

int library_number(void)
{
    return NUMBER;
}

int NUMBERED(only_in_, NUMBER)(void)
{
    return NUMBER;
}

static int call_if_found(int (*function)(void))
{
    return function ? function() : 0;
}

int next_library_number(void)
{
    return call_if_found((int (*)(void))dlsym(RTLD_NEXT, "library_number"));
}

/* RTLD_DEFAULT includes the caller's own scope, even if it was loaded with RTLD_LOCAL. */
int own_symbol_number(void)
{
    return call_if_found((int (*)(void))dlsym(RTLD_DEFAULT, "only_in_" QUOTED(NUMBER)));
}
