/* The wrappers of the CUPTI functions with which another profiler starts and stops. kshim's own
 * calls do not come here. */
#include "shim/hook/lookup.h"
#include "shim/hook/session.h"
#include "shim/timing/activity.h"
#include "shim/timing/rivals.h"

#include <cupti.h>
#include <errno.h>

/* Inside a hook, it is CUPTI that calls itself, or a tool that the driver has injected. */
static void cupti_give_way(void)
{
    if (session_inside)
        return;
    int host_errno = errno;
    session_inside = true;
    rivals_see_claim();
    activity_give_way();
    session_inside = false;
    errno = host_errno;
}

// NOLINTBEGIN(bugprone-macro-parentheses): parameter and argument lists bring their own
#define CUPTI_HOOK(name, params, args, before, accepted)                                           \
    HOOK_WRAPPERS(CUptiResult, hook_##name, #name, "libcupti.so", params, ({                       \
                      before;                                                                      \
                      CUptiResult result = ((CUptiResult(*) params)real)args;                      \
                      if (result == CUPTI_SUCCESS && !session_inside) {                            \
                          accepted;                                                                \
                      }                                                                            \
                      result;                                                                      \
                  }),                                                                              \
                  CUPTI_ERROR_NOT_INITIALIZED)
// NOLINTEND(bugprone-macro-parentheses)

#define CLAIM(name, params, args) CUPTI_HOOK(name, params, args, cupti_give_way(), (void)0)
#define ENABLE(name, params, args)                                                                 \
    CUPTI_HOOK(name, params, args, cupti_give_way(), rivals_see_kind(kind, true))
#define DISABLE(name, params, args)                                                                \
    CUPTI_HOOK(name, params, args, (void)0, rivals_see_kind(kind, false))

CLAIM(cuptiSubscribe, (void *subscriber, void *callback, void *data), (subscriber, callback, data))
CLAIM(cuptiSubscribe_v2, (void *subscriber, void *callback, void *data, void *params),
      (subscriber, callback, data, params))
CLAIM(cuptiActivityRegisterCallbacks, (void *request, void *complete), (request, complete))
ENABLE(cuptiActivityEnable, (CUpti_ActivityKind kind), (kind))
ENABLE(cuptiActivityEnableAndDump, (CUpti_ActivityKind kind), (kind))
ENABLE(cuptiActivityEnableContext, (CUcontext context, CUpti_ActivityKind kind), (context, kind))
DISABLE(cuptiActivityDisable, (CUpti_ActivityKind kind), (kind))
DISABLE(cuptiActivityDisableContext, (CUcontext context, CUpti_ActivityKind kind), (context, kind))
CUPTI_HOOK(cuptiFinalize, (void), (), cupti_give_way(), rivals_see_end())
