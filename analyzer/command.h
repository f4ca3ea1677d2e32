/* What the subcommands share. */
#ifndef KSHIM_ANALYZER_COMMAND_H
#define KSHIM_ANALYZER_COMMAND_H

#define EXIT_GATE_FAILED 1
#define EXIT_BAD_INPUT 2

struct command {
    const char *name;
    const char *purpose;
    /* argv[0] is the command's name. Returns the exit status. */
    int (*run)(int argc, char **argv);
    void (*print_help)(void);
};

extern const struct command run_command, report_command, check_command, blame_command, eval_command,
    ab_command, diff_command, audit_command;

/* Prints one escaped line on standard error, after whatever is waiting on standard output. */
__attribute__((format(printf, 1, 2))) void command_say(const char *format, ...);

/* Says why getopt_long, whose short options start with ':', returned `result`. */
void command_explain_option(int result, char **argv);

#endif
