#include "analyzer/command.h"

#include "analyzer/memory.h"
#include "analyzer/text.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void command_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = string_vformat(format, arguments);
    va_end(arguments);
    char *escaped = text_escape(text);
    fflush(stdout);
    fprintf(stderr, "kshim: %s\n", escaped);
    free(escaped);
    free(text);
}

void command_explain_option(int result, char **argv)
{
    const char *word = argv[optind - 1];
    const char letter[] = {'-', (char)optopt, 0};
    if (result == ':')
        command_say("%s needs a value", word);
    else if (optopt && strncmp(word, "--", 2) == 0 && strchr(word, '='))
        command_say("%.*s takes no value", (int)strcspn(word, "="), word);
    else
        command_say("unknown option %s; see `kshim %s --help`", optopt ? letter : word, argv[0]);
}
