/* What an operator sees of a running process, and asks of it: the metrics file and `kshim ctl`.
 * The writer's thread does all the work. */
#ifndef KSHIM_SHIM_CONTROL_CONTROL_H
#define KSHIM_SHIM_CONTROL_CONTROL_H

/* Before recorder_open. */
void control_start(void);

/* First in each of the writer's ticks. */
void control_tick(void);

/* After recorder_close. */
void control_finish(void);

#endif
