/* Where this process's trace goes: its path, its rotation, and the list that `kshim run` reads. */
#ifndef KSHIM_SHIM_PROGRAM_DESTINATION_H
#define KSHIM_SHIM_PROGRAM_DESTINATION_H

#include "traces/paths.h"
#include "traces/writer.h"

/* Creates the trace, or says in one line why not. `callbacks` gives tick, see and flushed. */
struct trace_writer *destination_open(struct trace_writer_options callbacks);

/* As recorder_path and recorder_expand. */
void destination_path(char path[PATH_MAX]);
bool destination_expand(char path[PATH_MAX], const char *pattern);

/* In digits, as the program's launcher gave it; or null. */
const char *destination_rank(void);

#endif
