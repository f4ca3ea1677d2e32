/* kshim's kernels on the CPU, for tests. Addresses in their arguments are the host's own. */
#ifndef KSHIM_KERNELS_ON_HOST_H
#define KSHIM_KERNELS_ON_HOST_H

#include "kernels/alter_group.h"
#include "kernels/changes_scan.h"
#include "kernels/compare_element.h"
#include "kernels/gemm.h"
#include "kernels/marks_unit.h"
#include "kernels/probe_element.h"

static inline void compare_block_on_host(const struct compare_args *args, unsigned block,
                                         unsigned blocks, struct comparison *result)
{
    struct compare_format format = compare_format_of(args->output.type);
    struct compare_tally tally = compare_tally_empty();
    int64_t count = shape_count(args->output.shape);
    memset(result, 0, sizeof *result);
    for (int64_t chunk = block * COMPARE_CHUNK; chunk < count; chunk += blocks * COMPARE_CHUNK) {
        for (int64_t at = chunk; at < chunk + COMPARE_CHUNK && at < count; at++) {
            int bucket = compare_element(&tally, args, format, at);
            if (bucket != COMPARE_LEFT_OUT) {
                result->ulps[bucket]++;
                result->compared++;
            }
        }
    }
    compare_tally_store(&tally, result);
}

static inline void compare_run_on_host(const struct compare_args *args, unsigned blocks)
{
    struct comparison *results = &ELEMENT_AT(struct comparison, args->results);
    for (unsigned block = 0; block < blocks; block++)
        compare_block_on_host(args, block, blocks, &results[block]);
}

static inline void marks_fill_on_host(const struct marks_args *args)
{
    marks_units_fill(args, 0, 1);
}

static inline void marks_count_on_host(const struct marks_args *args)
{
    struct marks_tally found = marks_units_count(args, 0, 1);
    struct marks_tally *out = &ELEMENT_AT(struct marks_tally, args->out);
    out->count += found.count;
    out->first = found.first > out->first ? found.first : out->first;
}

static inline void marks_pack_on_host(const struct marks_args *args)
{
    marks_units_pack(args, 0, 1);
}

static inline void changes_page_on_host(const struct changes_args *args, const struct page *page)
{
    struct changes *out = &ELEMENT_AT(struct changes, args->out);
    struct changes_tally all = changes_scan(page, 0, UINT64_MAX, 0, 1);
    out->digest += changes_page_digest(page);
    out->bytes += all.range.bytes;
    out->wide_nans += all.wide_nans;
    out->wide_infs += all.wide_infs;
    out->narrow_nans += all.narrow_nans;
    out->narrow_infs += all.narrow_infs;
    out->narrow_others += all.narrow_others;
    out->narrow_wild += all.narrow_wild;
    for (uint32_t i = 0; i < args->range_count; i++) {
        struct changed_range found =
            changes_scan(page, args->ranges[i].start, args->ranges[i].end, 0, 1).range;
        struct changed_range *range = &out->ranges[i];
        range->bytes += found.bytes;
        range->first = found.first > range->first ? found.first : range->first;
        range->last = found.last > range->last ? found.last : range->last;
    }
}

static inline void changes_run_on_host(const struct changes_args *args, unsigned pages)
{
    const struct page *all = &ELEMENT_AT(const struct page, args->pages);
    for (unsigned i = 0; i < pages; i++)
        if (changes_page_differs(&all[i]))
            changes_page_on_host(args, &all[i]);
}

static inline void alter_on_host(const struct alter_args *args)
{
    for (int64_t group = 0; group < alter_group_count(args); group++) {
        struct alter_span span = alter_span_of(args, group);
        alter_apply(args, span, alter_measure(args, span, 0, 1), 0, 1);
    }
}

static inline void distance_on_host(const struct distance_args *args)
{
    struct distance found = distance_scan(args, 0, 1),
                    *out = &ELEMENT_AT(struct distance, args->out);
    out->squares += found.squares;
    out->base_squares += found.base_squares;
    out->negatives += found.negatives;
    out->broken += found.broken;
}

static inline void divergence_on_host(const struct divergence_args *args)
{
    struct divergence *out = &ELEMENT_AT(struct divergence, args->out);
    for (int64_t row = 0; row < shape_count(args->view.shape) / args->view.shape[VIEW_LAST];
         row++) {
        struct logit_peaks peaks = logit_peaks_scan(args, row, 0, 1);
        out->kl += logit_kl(logit_sums_scan(args, row, peaks.base, 0, 1));
        out->agreeing += peaks.base_at_moved == peaks.base;
    }
}

#endif
