/* Finds the checkpoints that the program has named, mapped or opened. */
#ifndef KSHIM_SHIM_PROGRAM_DISCOVERY_H
#define KSHIM_SHIM_PROGRAM_DISCOVERY_H

/* Gives each new one to weights_load. It is cheap to call often: it looks less as time goes on. */
void checkpoints_discover(void);

#endif
