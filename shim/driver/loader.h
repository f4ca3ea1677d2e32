/* Finding libraries and symbols without going through the shim's own dlsym. None of these leaves
 * an error for dlerror(). They take the loader's lock, so call them with no lock of ours held. */
#ifndef KSHIM_SHIM_DRIVER_LOADER_H
#define KSHIM_SHIM_DRIVER_LOADER_H

#include "shim/driver/base.h"

typedef void *dlsym_function(void *handle, const char *name);

/* The dlsym that the program would reach without the shim. */
dlsym_function *loader_dlsym(void);

/* Null if the symbol is missing, or is the shim's own. `handle` may be RTLD_NEXT. */
void *loader_symbol(void *handle, const char *name);

bool loader_is_ours(const void *address);

/* Each of these gives a handle that keeps the library loaded for good, or null. */

/* A library that is already loaded, by the start of its file name. */
void *loader_find(const char *prefix);
/* The library that holds `address`. */
void *loader_find_at(const void *address);
/* Loads a library, out of the global scope. */
void *loader_open(const char *name);
/* Loads a library from the folder of a loaded one. */
void *loader_open_beside(const char *prefix, const char *name);

#endif
