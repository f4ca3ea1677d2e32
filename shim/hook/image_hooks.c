/* The wrappers of the functions that load code. They only tell images.h, and take no gate. */
#include "shim/hook/lookup.h"
#include "shim/hook/session.h"
#include "shim/program/images.h"

#include <errno.h>

// NOLINTBEGIN(bugprone-macro-parentheses): parameter and argument lists bring their own
#define IMAGE_HOOK(name, params, args, accepted)                                                   \
    HOOK_WRAPPERS(CUresult, hook_##name, #name, DRIVER_LIBRARY, params, ({                         \
                      CUresult result = ((CUresult(*) params)real)args;                            \
                      int host_errno = errno;                                                      \
                      if (result == CUDA_SUCCESS && !session_inside) {                             \
                          session_inside = true;                                                   \
                          if (session_running())                                                   \
                              accepted;                                                            \
                          session_inside = false;                                                  \
                      }                                                                            \
                      errno = host_errno;                                                          \
                      result;                                                                      \
                  }),                                                                              \
                  CUDA_ERROR_NOT_INITIALIZED)
// NOLINTEND(bugprone-macro-parentheses)

#define OPTIONS void *options, void *values, unsigned count

IMAGE_HOOK(cuModuleLoad, (CUmodule * module, const char *path), (module, path),
           images_loaded_file(path))
IMAGE_HOOK(cuModuleLoadData, (CUmodule * module, const void *image), (module, image),
           images_loaded(*module, image))
IMAGE_HOOK(cuModuleLoadDataEx,
           (CUmodule * module, const void *image, unsigned count, void *options, void *values),
           (module, image, count, options, values), images_loaded(*module, image))
IMAGE_HOOK(cuModuleLoadFatBinary, (CUmodule * module, const void *image), (module, image),
           images_loaded(*module, image))
IMAGE_HOOK(cuLibraryLoadData,
           (CUlibrary * library, const void *image, void *jit, void *jit_values, unsigned jits,
            OPTIONS),
           (library, image, jit, jit_values, jits, options, values, count),
           images_loaded(*library, image))
IMAGE_HOOK(cuLibraryLoadFromFile,
           (CUlibrary * library, const char *path, void *jit, void *jit_values, unsigned jits,
            OPTIONS),
           (library, path, jit, jit_values, jits, options, values, count), images_loaded_file(path))
IMAGE_HOOK(cuLibraryGetModule, (CUmodule * module, CUlibrary library), (module, library),
           images_see_module(library, *module))
IMAGE_HOOK(cuLibraryGetKernel, (CUkernel * kernel, CUlibrary library, const char *name),
           (kernel, library, name), images_see_kernel(library, name))
