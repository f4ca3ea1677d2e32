/* The wrappers of the driver's functions, made from table.h. */
#include "shim/hook/counting.h"
#include "shim/hook/dispatch.h"
#include "shim/hook/lookup.h"

// NOLINTBEGIN(bugprone-macro-parentheses): parameter and argument lists bring their own
#define DRIVER_HOOK(id, symbol, own_stream, params, args, ...)                                     \
    HOOK_WRAPPERS(                                                                                 \
        CUresult, id, symbol, DRIVER_LIBRARY, params, ({                                           \
            CUresult(*forward) params = real;                                                      \
            CUresult result;                                                                       \
            struct addend addend = {0};                                                            \
            if (counting_begin(&addend, &(struct call){.per_thread = own_stream, __VA_ARGS__})) {  \
                result = forward args;                                                             \
                counting_end(&addend, result);                                                     \
            } else {                                                                               \
                struct call call = {.per_thread = own_stream, __VA_ARGS__};                        \
                bool dispatched = dispatch_begin(&call);                                           \
                do                                                                                 \
                    result = call.is_substituted ? call.substitute_result : forward args;          \
                while (dispatched && dispatch_end(&call, result));                                 \
            }                                                                                      \
            result;                                                                                \
        }),                                                                                        \
        CUDA_ERROR_NOT_INITIALIZED)
// NOLINTEND(bugprone-macro-parentheses)

/* cuda.h turns many of these names into macros, so they are only ever pasted or quoted. */
#define HOOK(name, ...) DRIVER_HOOK(hook_##name, #name, false, __VA_ARGS__)
#define HOOK2(name, suffix, ...)                                                                   \
    DRIVER_HOOK(hook_##name, #name, false, __VA_ARGS__)                                            \
    DRIVER_HOOK(hook_##name##suffix, #name #suffix, true, __VA_ARGS__)

#include "shim/hook/table.h"
