/* The YAML file and the built-in rules, as this process uses them. */
#ifndef KSHIM_SHIM_EXAMINE_SETUP_H
#define KSHIM_SHIM_EXAMINE_SETUP_H

#include "config/file.h"

/* Empty unless config_has_rules, or until setup_need_rules; and then it never changes. */
extern struct config_file setup;

/* A mistake in the file is reported, and leaves the built-in rules. */
void setup_read(void);

/* Reads the built-in rules, if none have been read. */
void setup_need_rules(void);

#endif
