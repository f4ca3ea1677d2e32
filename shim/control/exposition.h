/* Prometheus's text format. */
#ifndef KSHIM_SHIM_CONTROL_EXPOSITION_H
#define KSHIM_SHIM_CONTROL_EXPOSITION_H

#include "traces/bytes.h"

#define EXPOSITION_OPENING "# HELP kshim_"

/* A value as it stands between its quotes. */
struct label {
    char text[512];
};

/* Control characters, and bytes that are not UTF-8, become \xNN. What does not fit is left out. */
struct label label_make(const char *text, size_t length);

/* Starts out zeroed, but for the worker. */
struct page {
    struct label worker; /* every sample has it */
    struct bytes bytes;
    const char *name, *type, *help;
    bool is_announced;
};

/* Begins a metric, whose name gains "kshim_". One with no samples leaves nothing on the page. */
void page_begin(struct page *page, const char *name, const char *type, const char *help);

/* A sample is this, any labels, and one of the three values. */
void page_sample(struct page *page, const char *suffix);
void page_label(struct page *page, const char *name, const char *escaped);
void page_count(struct page *page, uint64_t count);
void page_seconds(struct page *page, uint64_t ns);
void page_ratio(struct page *page, double ratio); /* NaN becomes +Inf, which no threshold passes */

struct seconds {
    char text[32];
};

struct seconds seconds_of(uint64_t ns);

#endif
