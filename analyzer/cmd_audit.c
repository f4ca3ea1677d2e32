#include "analyzer/command.h"

static void audit_print_help(void)
{
    command_say("`kshim audit` is not written yet");
}

static int audit_run(int argc, char **argv)
{
    (void)argc, (void)argv;
    audit_print_help();
    return EXIT_BAD_INPUT;
}

const struct command audit_command = {"audit", "find what makes a benchmark's times untrue",
                                      audit_run, audit_print_help};
