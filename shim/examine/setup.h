/* The YAML file and the built-in rules, as this process uses them. */
#ifndef KSHIM_SHIM_EXAMINE_SETUP_H
#define KSHIM_SHIM_EXAMINE_SETUP_H

#include "config/file.h"

/* Never changes once the trace is open. It is empty unless config_has_rules. */
extern struct config_file setup;

/* A mistake in the file is reported, and leaves the built-in rules. */
void setup_read(void);

#endif
