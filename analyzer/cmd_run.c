#include "analyzer/child.h"
#include "analyzer/cmd_report.h"
#include "analyzer/command.h"
#include "analyzer/output.h"

#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* getopt_long gives this plus the setting's position in the table. */
#define FIRST_SETTING 256

enum parse_result {
    PARSE_DONE,
    PARSE_HELP,
    PARSE_FAILED,
};

typedef VECTOR(struct option) option_list;

static void run_print_help(void)
{
    puts("Usage: kshim run [options] -- CMD...\n\n"
         "Runs CMD with libkshim.so preloaded, then prints the report of its traces.\n\n"
         "Options:");
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        if (!setting->option)
            continue;
        char *usage = string_format("%s--%s %s", strcmp(setting->option, "output") ? "" : "-o, ",
                                    setting->option, setting->argument ? setting->argument : "");
        printf("  %-19s %s\n", usage, setting->help);
        free(usage);
    }
    puts("\nEach option is also a variable for a bare LD_PRELOAD: --max-pause is "
         "KSHIM_MAX_PAUSE.\n\n"
         "Examples:\n"
         "  kshim run -- ./server\n"
         "  kshim run --shadow --cache cold,hot -o run.kst -- python3 generate.py\n"
         "  kshim run --shadow --at decode:100 --weights models/llama -- python3 generate.py\n\n"
         "Signals are passed on to CMD, and kshim exits as CMD did.");
}

static void variable_set(const char *name, const char *value)
{
    if (setenv(name, value, 1) != 0)
        memory_require(NULL);
}

static option_list options_make(void)
{
    option_list options = {0};
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        if (setting->option)
            *VECTOR_PUSH(options) = (struct option){
                setting->option, setting->argument ? required_argument : no_argument, NULL,
                FIRST_SETTING + (int)(setting - setting_table)};
    *VECTOR_PUSH(options) = (struct option){"help", no_argument, NULL, 'h'};
    *VECTOR_PUSH(options) = (struct option){0};
    return options;
}

static const struct setting *setting_for_option(int option)
{
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        bool is_output = setting->option && strcmp(setting->option, "output") == 0;
        if (option == FIRST_SETTING + (setting - setting_table) || (option == 'o' && is_output))
            return setting;
    }
    return NULL;
}

static bool setting_apply(const struct setting *setting, struct settings *settings,
                          const char *value)
{
    if (!setting->parse(settings, value)) {
        command_say("--%s '%s': expected %s", setting->option, value, setting->expected);
        return false;
    }
    bool is_path = setting->argument && strcmp(setting->argument, "PATH") == 0;
    char *absolute = is_path ? path_make_absolute(value) : NULL;
    variable_set(setting->variable, absolute ? absolute : value);
    free(absolute);
    return true;
}

/* Options end at the first word that is not one, so the command's own are left alone. */
static enum parse_result settings_parse(struct settings *settings, int argc, char **argv)
{
    option_list known = options_make();
    enum parse_result result = PARSE_DONE;
    for (int option; result == PARSE_DONE &&
                     (option = getopt_long(argc, argv, "+:ho:", known.items, NULL)) != -1;) {
        const struct setting *setting = setting_for_option(option);
        if (option == 'h') {
            result = PARSE_HELP;
        } else if (!setting) {
            command_explain_option(option, argv);
            result = PARSE_FAILED;
        } else if (!setting_apply(setting, settings, setting->argument ? optarg : "1")) {
            result = PARSE_FAILED;
        }
    }
    free(known.items);
    return result;
}

/* Returns a new string, or null after saying where it looked. */
static char *library_find(void)
{
    static const char *const places[] = {"libkshim.so", "../lib/libkshim.so"};
    char *self = realpath("/proc/self/exe", NULL), *found = NULL;
    if (!self) {
        command_say("cannot find libkshim.so without /proc/self/exe: %s", strerror(errno));
        return NULL;
    }
    const char *folder = dirname(self);
    for (size_t i = 0; i < COUNT(places) && !found; i++) {
        char *path = string_format("%s/%s", folder, places[i]);
        found = realpath(path, NULL);
        free(path);
    }
    if (!found)
        command_say("cannot find libkshim.so in %s or its ../lib; building it needs the CUDA "
                    "toolkit",
                    folder);
    free(self);
    return found;
}

static bool library_preload(void)
{
    char *library = library_find();
    bool usable = library && !strpbrk(library, " :");
    if (usable) {
        const char *others = getenv("LD_PRELOAD");
        char *all = others && *others ? string_format("%s:%s", library, others) : NULL;
        variable_set("LD_PRELOAD", all ? all : library);
        free(all);
    } else if (library) {
        command_say("LD_PRELOAD cannot take a path with a space or a colon; move %s", library);
    }
    free(library);
    return usable;
}

static void traces_report(const string_list *traces, const char *program)
{
    if (!traces->count) {
        command_say("no trace was written: %s never used CUDA, or ran without the preload",
                    program);
        return;
    }
    /* A reader that has gone must not change the exit status. */
    signal(SIGPIPE, SIG_IGN);
    VECTOR_EACH (trace, *traces)
        command_say("wrote %s", *trace);
    report_print(traces, &(struct report_options){0});
}

static int command_trace(char **command, const char *output_path)
{
    struct child child = {.exit_status = EXIT_BAD_INPUT};
    struct output output = {0};
    child_hold_signals(&child);
    if (output_prepare(&output, output_path)) {
        variable_set("KSHIM_MANIFEST", output.manifest);
        child_run(&child, command);
    }
    output_finish(&output);
    child_release_signals(&child);
    if (child.started)
        traces_report(&output.traces, command[0]);
    output_free(&output);
    return child_imitate(&child);
}

static int run_run(int argc, char **argv)
{
    struct settings settings;
    settings_init(&settings);
    enum parse_result result = settings_parse(&settings, argc, argv);
    if (result == PARSE_HELP)
        run_print_help();
    if (result != PARSE_DONE)
        return result == PARSE_HELP ? 0 : EXIT_BAD_INPUT;
    if (optind == argc) {
        command_say("no command given; see `kshim run --help`");
        return EXIT_BAD_INPUT;
    }
    if (settings.weights[0] && access(settings.weights, R_OK) != 0) {
        command_say("--weights %s: %s", settings.weights, strerror(errno));
        return EXIT_BAD_INPUT;
    }
    if (!library_preload())
        return EXIT_BAD_INPUT;
    return command_trace(argv + optind, settings.output[0] ? settings.output : NULL);
}

const struct command run_command = {"run", "run a program under the shim, then report on it",
                                    run_run, run_print_help};
