/* Under --audit, turns the program's calls into acts. */
#ifndef KSHIM_SHIM_HOOK_AUDITED_H
#define KSHIM_SHIM_HOOK_AUDITED_H

#include "shim/hook/call.h"

/* After a call that succeeded, with the gate held. */
void audited_call(const struct call *call);

#endif
