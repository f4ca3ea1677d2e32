/* The one lock over kshim's picture of the program, and the means to hold its threads outside the
 * driver. A hook goes enter, forward, (the real call), return, leave. Unless a header says
 * otherwise, everything in program/ and replay/ is called with the gate held. */
#ifndef KSHIM_SHIM_PROGRAM_GATE_H
#define KSHIM_SHIM_PROGRAM_GATE_H

#include "shim/driver/base.h"

/* Waits out any pause. */
void gate_enter(void);
void gate_leave(void);

/* For kshim's own thread, which must not wait out a pause. */
bool gate_enter_within(uint64_t patience_ns);

/* Leaves, counting the thread as inside the driver. */
void gate_forward(void);

/* Enters even while another thread is waiting to pause, so that it learns what the call did. */
void gate_return(void);

/* After gate_return: lets such a thread have its pause first. */
void gate_yield(void);

/* Waits until no other thread is inside the driver, and keeps new ones out for as long as the gate
 * stays held. Other threads' calls may end, and be recorded, meanwhile. */
bool gate_pause(uint64_t deadline_ns);

/* Needs no lock. */
bool gate_held(void);

/* The kernel's id for the calling thread. Needs no lock. */
uint32_t gate_thread(void);
bool gate_thread_lives(uint32_t id);
void gate_forget_thread(void);

#endif
