#include "traces/paths.h"

#include <stdio.h>
#include <string.h>

#define PART_MARK ".part"

static const char letters[] = "hrp%";

/* The letter of the pattern that the text starts with, or null. */
static const char *pattern_letter(const char *text)
{
    return *text == '%' && text[1] ? strchr(letters, text[1]) : NULL;
}

bool path_expand(char path[PATH_MAX], const char *pattern, const struct path_values *values)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", values->pid);
    const char *texts[] = {values->host, values->rank ? values->rank : "0", pid, "%"};
    size_t length = 0;
    for (*path = '\0'; *pattern && length < PATH_MAX; pattern++) {
        const char *letter = pattern_letter(pattern);
        const char *text = letter ? texts[letter - letters] : (char[]){*pattern, '\0'};
        length += (size_t)snprintf(path + length, PATH_MAX - length, "%s", text);
        pattern += letter != NULL;
    }
    return length < PATH_MAX;
}

bool path_has_pattern(const char *path, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (pattern_letter(path + i))
            return true;
    return false;
}

bool path_makes_folders(const char *pattern)
{
    const char *slash = strrchr(pattern, '/');
    return slash && (!slash[1] || path_has_pattern(pattern, (size_t)(slash - pattern)));
}

static size_t stem_length(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && strcmp(extension, TRACE_EXTENSION) == 0 ? (size_t)(extension - path)
                                                                : strlen(path);
}

/* Puts `mark` and any counter before the extension. With neither, the name stays as it is. */
static bool path_mark(char path[PATH_MAX], const char *name, const char *mark, unsigned counter)
{
    char digits[16] = "";
    if (counter)
        snprintf(digits, sizeof digits, ".%u", counter);
    if (!*mark && !counter)
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX;
    return snprintf(path, PATH_MAX, "%.*s%s%s" TRACE_EXTENSION, (int)stem_length(name), name, mark,
                    digits) < PATH_MAX;
}

bool path_of_attempt(char path[PATH_MAX], const char *wanted, pid_t pid, unsigned attempt)
{
    char mark[16] = "";
    if (pid && attempt)
        snprintf(mark, sizeof mark, ".%d", pid);
    return path_mark(path, wanted, mark, *mark ? attempt - 1 : attempt);
}

bool path_of_part(char path[PATH_MAX], const char *first, unsigned part, unsigned attempt)
{
    char mark[32] = "";
    if (part)
        snprintf(mark, sizeof mark, PART_MARK "%u", part);
    return path_mark(path, first, mark, attempt);
}

/* The length of the name before its mark and counter; 0 if it is not that of a later part. */
static size_t part_stem_length(const char *path)
{
    size_t length = stem_length(path), mark = strlen(PART_MARK);
    while (length && strchr("0123456789.", path[length - 1]))
        length--;
    return length > mark && strncmp(path + length - mark, PART_MARK, mark) == 0 ? length - mark : 0;
}

bool paths_are_parts(const char *earlier, const char *later)
{
    size_t length = part_stem_length(later);
    return length && strncmp(earlier, later, length) == 0 &&
           (stem_length(earlier) == length || part_stem_length(earlier) == length);
}
