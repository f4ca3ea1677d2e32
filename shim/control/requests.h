/* Serves `kshim ctl`, as traces/control.h lays down. Only the writer's thread may call these. */
#ifndef KSHIM_SHIM_CONTROL_REQUESTS_H
#define KSHIM_SHIM_CONTROL_REQUESTS_H

/* Before a flush: carries out a request, if one is waiting. */
void requests_take(void);

/* After it, so that all that the answer tells of is in the trace. */
void requests_answer(void);

#endif
