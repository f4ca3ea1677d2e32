#include "traces/control.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORD sizeof(uint64_t)

struct link_path {
    char text[64];
};

static struct link_path link_path(const struct control_folder *folder, enum control_link link)
{
    static const char *const names[CONTROL_LINKS] = {"request", "taken",   "trace",
                                                     "metrics", "refusal", "answer"};
    struct link_path path;
    snprintf(path.text, sizeof path.text, "%s%s", folder->path, names[link]);
    return path;
}

bool control_name_is_valid(const char *name)
{
    size_t prefix = strlen(CONTROL_PREFIX);
    return strlen(name) == prefix + CONTROL_TOKEN_DIGITS &&
           strncmp(name, CONTROL_PREFIX, prefix) == 0 &&
           strspn(name + prefix, "0123456789abcdef") == CONTROL_TOKEN_DIGITS;
}

bool control_folder_is_private(const struct stat *status)
{
    return S_ISDIR(status->st_mode) && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IRWXG | S_IRWXO));
}

bool control_remove(const struct control_folder *folder, enum control_link link)
{
    return unlinkat(folder->at, link_path(folder, link).text, 0) == 0;
}

bool control_put_text(const struct control_folder *folder, enum control_link link, const char *text)
{
    control_remove(folder, link);
    return !text || !*text || symlinkat(text, folder->at, link_path(folder, link).text) == 0;
}

bool control_get_text(const struct control_folder *folder, enum control_link link,
                      char text[PATH_MAX])
{
    ssize_t length = readlinkat(folder->at, link_path(folder, link).text, text, PATH_MAX - 1);
    text[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

bool control_put(const struct control_folder *folder, enum control_link link, const void *message,
                 size_t size)
{
    char text[PATH_MAX] = "";
    size_t length = 0;
    for (size_t at = 0; at < size && length < sizeof text; at += WORD) {
        uint64_t word;
        memcpy(&word, (const char *)message + at, WORD);
        length += (size_t)snprintf(text + length, sizeof text - length, "%" PRIu64 ",", word);
    }
    return control_put_text(folder, link, text);
}

bool control_get(const struct control_folder *folder, enum control_link link, void *message,
                 size_t size)
{
    char text[PATH_MAX], *end = text;
    memset(message, 0, size);
    if (!control_get_text(folder, link, text))
        return false;
    for (size_t at = 0; at < size && *end; at += WORD, end++) {
        bool is_number = isdigit((unsigned char)*end);
        uint64_t word = strtoull(end, &end, 10);
        if (!is_number || *end != ',') {
            errno = EBADMSG;
            return false;
        }
        memcpy((char *)message + at, &word, WORD);
    }
    return true;
}

bool control_take(const struct control_folder *folder)
{
    return renameat(folder->at, link_path(folder, CONTROL_REQUEST).text, folder->at,
                    link_path(folder, CONTROL_TAKEN).text) == 0;
}

void control_clear(const struct control_folder *folder)
{
    for (enum control_link link = 0; link < CONTROL_LINKS; link++)
        control_remove(folder, link);
}
