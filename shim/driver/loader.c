#include "shim/driver/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

struct search {
    const char *prefix;
    char path[PATH_MAX];
};

extern const char __ehdr_start[], _end[];

BEFORE_SANITIZER dlsym_function *loader_dlsym(void)
{
    static dlsym_function *_Atomic found;
    if (!found) {
        /* glibc gives every version of dlsym the same body, and this one is in all of them. */
        found = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    }
    return found;
}

bool loader_is_ours(const void *address)
{
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_end;
}

static void *error_cleared(void *result)
{
    if (!result)
        dlerror();
    return result;
}

void *loader_symbol(void *handle, const char *name)
{
    void *symbol = error_cleared(loader_dlsym()(handle, name));
    return loader_is_ours(symbol) ? NULL : symbol;
}

static int search_visit(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    if (strncmp(basename(module->dlpi_name), search->prefix, strlen(search->prefix)) != 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", module->dlpi_name);
    return 1;
}

static void *loader_reopen(const char *path)
{
    return error_cleared(dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD));
}

void *loader_find(const char *prefix)
{
    struct search search = {.prefix = prefix};
    return dl_iterate_phdr(search_visit, &search) ? loader_reopen(search.path) : NULL;
}

void *loader_find_at(const void *address)
{
    Dl_info info;
    struct link_map *module;
    if (!dladdr1(address, &info, (void **)&module, RTLD_DL_LINKMAP) || !*module->l_name)
        return NULL;
    return loader_reopen(module->l_name);
}

void *loader_open(const char *name)
{
    return error_cleared(dlopen(name, RTLD_NOW | RTLD_LOCAL));
}

void *loader_open_beside(const char *prefix, const char *name)
{
    struct search search = {.prefix = prefix};
    if (!dl_iterate_phdr(search_visit, &search))
        return NULL;
    size_t folder = (size_t)(basename(search.path) - search.path);
    snprintf(search.path + folder, sizeof search.path - folder, "%s", name);
    return loader_open(search.path);
}
