#include "analyzer/command.h"

static void ab_print_help(void)
{
    command_say("`kshim ab` is not written yet");
}

static int ab_run(int argc, char **argv)
{
    (void)argc, (void)argv;
    ab_print_help();
    return EXIT_BAD_INPUT;
}

const struct command ab_command = {"ab", "judge candidate kernels against the program's own",
                                   ab_run, ab_print_help};
