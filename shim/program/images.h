/* The code that the program loads, for cubins.h when CUPTI does not hand it over. An image that is
 * part of a loaded file is only remembered, and read when one of its kernels is first replayed. Any
 * other may be gone by then, and is read at once. None of this needs the gate. */
#ifndef KSHIM_SHIM_PROGRAM_IMAGES_H
#define KSHIM_SHIM_PROGRAM_IMAGES_H

#include "shim/driver/driver.h"

/* Throughout, `handle` is a module or a library. Call these two with no lock held. */
void images_loaded(const void *handle, const void *image);
void images_loaded_file(const char *path);

void images_see_module(CUlibrary library, CUmodule module);
void images_see_kernel(CUlibrary library, const char *name);
void images_unloaded(const void *handle);

/* Reads whatever may define a kernel. `kernel` is null if the program's handle is a function. */
void images_read(CUmodule module, CUkernel kernel, uint64_t name_key);

#endif
