#include "analyzer/command.h"

static void diff_print_help(void)
{
    command_say("`kshim diff` is not written yet");
}

static int diff_run(int argc, char **argv)
{
    (void)argc, (void)argv;
    diff_print_help();
    return EXIT_BAD_INPUT;
}

const struct command diff_command = {"diff", "compare two runs, layer by layer", diff_run,
                                     diff_print_help};
