/* One way of gathering launches into rows. Rows from several traces merge by name. */
#ifndef KSHIM_ANALYZER_VIEW_H
#define KSHIM_ANALYZER_VIEW_H

#include "analyzer/rows.h"

enum view_kind {
    BY_LAYER,
    BY_KERNEL,
    BY_STEP, /* has no rows: the summary lists the steps */
    BY_STACK,
    BY_LAUNCH, /* has the rows of BY_KERNEL, for the summary's list of launches */
};

typedef VECTOR(const struct row *) row_list;

/* Starts out zeroed but for its kind. */
struct view {
    enum view_kind kind;
    VECTOR(struct row) rows;
    struct index row_index, strings;
    uint64_t latest_order;
    uint32_t *site_rows; /* of the latest recording */
};

/* As --by spells it. */
const char *view_kind_name(enum view_kind kind);

/* The recording's steps must have been chosen and accounted for. */
void view_add(struct view *view, struct recording *recording);
void view_free(struct view *view);

/* The rows to show, in order of first launch; those outside the counted steps come last. */
row_list view_list(const struct view *view);

#endif
