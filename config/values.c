/* Switches, numbers and paths, as people write them. */
#include "config/document.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool node_switch(struct document *document, const yaml_node_t *node, bool fallback)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    const char *text = node_text(document, node);
    if (!text)
        return fallback;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strcasecmp(text, words[i]) == 0)
            return i % 2;
    return document_fail(document, node, "expected true or false, but found \"%.60s\"", text);
}

const char *number_scan(const char *text, double *value)
{
    char plain[64], *end;
    const char *from[sizeof plain];
    size_t length = 0;
    for (; *text && length + 1 < sizeof plain && strchr("0123456789+-.eE_", *text); text++) {
        if (*text == '_' && !(length && text[1] >= '0' && text[1] <= '9'))
            break;
        from[length] = text;
        plain[length] = *text;
        length += *text != '_';
    }
    from[length] = text;
    plain[length] = '\0';
    locale_t locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!locale)
        return NULL;
    *value = strtod_l(plain, &end, locale);
    freelocale(locale);
    return end > plain && *value - *value == 0 ? from[end - plain] : NULL;
}

double node_number(struct document *document, const yaml_node_t *node, double fallback)
{
    const char *text = node_text(document, node);
    double value = fallback;
    const char *end = text ? number_scan(text, &value) : "";
    if (!end || *end)
        document_fail(document, node, "expected a number such as 2 or 1e-4, but found \"%.60s\"",
                      text);
    return value;
}

uint32_t node_whole(struct document *document, const yaml_node_t *node, uint32_t fallback,
                    uint32_t least, uint32_t most)
{
    double value = node_number(document, node, fallback);
    if (value >= least && value <= most && value == (uint32_t)value)
        return (uint32_t)value;
    if (node)
        document_fail(document, node, "expected a whole number from %u to %u", least, most);
    return fallback;
}

double node_share(struct document *document, const yaml_node_t *node, double fallback)
{
    const char *text = node_text(document, node);
    double value = fallback;
    const char *end = text ? number_scan(text, &value) : "";
    if (end && strcmp(end + strspn(end, " "), "%") == 0)
        value /= 100;
    else if (!end || *end)
        value = -1;
    if (text && (value < 0 || value > 1))
        document_fail(document, node, "expected a share such as 99%% or 0.99, but found \"%.60s\"",
                      text);
    return value;
}

const char *path_join(struct document *document, const char *folder, size_t length,
                      const char *rest)
{
    size_t size = length + strlen(rest) + 2;
    char *path = document_alloc(document, size, 1);
    if (path)
        snprintf(path, size, "%.*s/%s", (int)length, folder, rest);
    return path;
}

const char *node_path(struct document *document, const yaml_node_t *node)
{
    const char *text = node_text(document, node), *slash = strrchr(document->path, '/');
    const char *home = getenv("HOME");
    if (text && home && strncmp(text, "~/", 2) == 0)
        return path_join(document, home, strlen(home), text + 2);
    if (!text || *text == '/' || !slash)
        return text;
    return path_join(document, document->path, (size_t)(slash - document->path), text);
}
