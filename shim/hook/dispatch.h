/* What the shim does around each wrapped driver call. The call itself, its result and errno are
 * left as they would be without the shim. */
#ifndef KSHIM_SHIM_HOOK_DISPATCH_H
#define KSHIM_SHIM_HOOK_DISPATCH_H

#include "shim/hook/call.h"

/* False if the call should simply be forwarded. Otherwise it is too, unless `is_substituted`. */
bool dispatch_begin(struct call *call);

/* True if the call ran out of memory that kshim has now given back, and should be made again. */
bool dispatch_end(struct call *call, CUresult result);

#endif
