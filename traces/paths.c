#include "traces/paths.h"

#include <stdio.h>
#include <string.h>

bool path_expand(char path[PATH_MAX], const char *pattern, const struct path_values *values)
{
    static const char letters[] = "hrp%";
    char pid[16];
    snprintf(pid, sizeof pid, "%d", values->pid);
    const char *texts[] = {values->host, values->rank ? values->rank : "0", pid, "%"};
    size_t length = 0;
    for (*path = '\0'; *pattern && length < PATH_MAX; pattern++) {
        const char *letter = *pattern == '%' && pattern[1] ? strchr(letters, pattern[1]) : NULL;
        const char *text = letter ? texts[letter - letters] : (char[]){*pattern, '\0'};
        length += (size_t)snprintf(path + length, PATH_MAX - length, "%s", text);
        pattern += letter != NULL;
    }
    return length < PATH_MAX;
}
