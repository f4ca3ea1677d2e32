/* Only whole numbers go through printf, as its decimal point is that of the program's locale. */
#include "shim/control/exposition.h"

#include "traces/characters.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define NS_PER_SECOND 1000000000
#define LONGEST_CHARACTER sizeof "\\\\xNN"

struct label label_make(const char *text, size_t length)
{
    struct label label;
    char *out = label.text;
    const char *end = text + length;
    while (text < end && out + LONGEST_CHARACTER <= label.text + sizeof label.text) {
        struct character character = character_read(text);
        if (*text == '\n' || *text == '"' || *text == '\\') {
            *out++ = '\\';
            *out++ = (char)(*text == '\n' ? 'n' : *text);
        } else if (!character.valid || character.code < ' ' || character.code == 0x7f) {
            out += snprintf(out, LONGEST_CHARACTER, "\\\\x%02x", (uint8_t)*text);
        } else {
            out = mempcpy(out, text, character.size);
        }
        text += character.size;
    }
    *out = '\0';
    return label;
}

/* The list ends with a null. */
static void page_put(struct page *page, const char *const *texts)
{
    for (; *texts; texts++)
        bytes_put(&page->bytes, *texts, strlen(*texts));
}

#define PUT(page, ...) page_put(page, (const char *const[]){__VA_ARGS__, NULL})

void page_begin(struct page *page, const char *name, const char *type, const char *help)
{
    page->name = name;
    page->type = type;
    page->help = help;
    page->is_announced = false;
}

void page_sample(struct page *page, const char *suffix)
{
    if (!page->is_announced)
        PUT(page, EXPOSITION_OPENING, page->name, " ", page->help, "\n# TYPE kshim_", page->name,
            " ", page->type, "\n");
    page->is_announced = true;
    PUT(page, "kshim_", page->name, suffix, "{worker=\"", page->worker.text, "\"");
}

void page_label(struct page *page, const char *name, const char *escaped)
{
    PUT(page, ",", name, "=\"", escaped, "\"");
}

void page_count(struct page *page, uint64_t count)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, count);
    PUT(page, "} ", text, "\n");
}

struct seconds seconds_of(uint64_t ns)
{
    struct seconds seconds;
    int length = snprintf(seconds.text, sizeof seconds.text, "%" PRIu64 ".%09" PRIu64,
                          ns / NS_PER_SECOND, ns % NS_PER_SECOND);
    while (seconds.text[length - 1] == '0')
        length--;
    seconds.text[length - (seconds.text[length - 1] == '.')] = '\0';
    return seconds;
}

void page_seconds(struct page *page, uint64_t ns)
{
    PUT(page, "} ", seconds_of(ns).text, "\n");
}

/* With one digit before the point, all between that and the nine after it is the point. */
void page_ratio(struct page *page, double ratio)
{
    char text[48] = "+Inf";
    if (isfinite(ratio)) {
        snprintf(text, sizeof text, "%.9e", fabs(ratio));
        const char *fraction = strrchr(text, 'e') - 9;
        text[1] = '.';
        memmove(text + 2, fraction, strlen(fraction) + 1);
    }
    PUT(page, "} ", text, "\n");
}
