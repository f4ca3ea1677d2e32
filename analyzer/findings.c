/* What follows the tables: what is wrong, what was not measured, and what to try next. */
#include "analyzer/render.h"

#include "analyzer/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FINDINGS 20
#define MAX_REASONS 12

/* The skips of one feature for one reason. */
struct reason {
    const struct skipped *first;
    uint64_t count, entries;
    const char *layer;
};

static const char *or_unknown(const char *text)
{
    return text ? text : "?";
}

static bool check_is_wrong(const struct trace_check *check)
{
    return check->beyond_bound || !isfinite(check_error(check));
}

static bool check_is_notable(const struct trace_check *check)
{
    return check_is_wrong(check) || check->nans || check->infs;
}

static void check_print(const struct check *check)
{
    const struct trace_check *record = &check->record;
    text_print_line(2, "%s%s%s, %s, m=%" PRIu64 " n=%" PRIu64 " k=%" PRIu64 ", step %" PRIu64,
                    check->layer ? check->layer : "", check->layer ? ": " : "",
                    or_unknown(check->function), or_unknown(check->input_type), record->m,
                    record->n, record->k, record->step);
    if (record->nans || record->infs || record->nonfinite_wrong)
        text_print_line(4,
                        "%" PRIu64 " NaN and %" PRIu64 " Inf in the output; %" PRIu64
                        " differing from the reference",
                        record->nans, record->infs, record->nonfinite_wrong);
    if (record->beyond_bound)
        text_print_line(4,
                        "%" PRIu64 " element%s further off than rounding explains, by up to %.3g "
                        "(%.3g ulp)",
                        record->beyond_bound, plural(record->beyond_bound), record->max_abs,
                        record->max_ulp);
    text_print_line(4, "error %s; worst at batch %" PRIu64 ", row %" PRIu64 ", column %" PRIu64,
                    figure_error(check_error(record)).text, record->worst_batch, record->worst_row,
                    record->worst_column);
}

/* Wrong results come first, so that NaNs passed on from earlier layers cannot crowd them out. */
static void checks_print(const struct summary *summary)
{
    VECTOR(const struct check *) found = {0};
    VECTOR_EACH (check, summary->checks)
        if (check_is_wrong(&check->record))
            *VECTOR_PUSH(found) = check;
    VECTOR_EACH (check, summary->checks)
        if (check_is_notable(&check->record) && !check_is_wrong(&check->record))
            *VECTOR_PUSH(found) = check;
    size_t checks = summary->checks.count;
    if (found.count)
        printf("Findings in %zu of %zu checked call%s:\n", found.count, checks, plural(checks));
    else if (checks)
        printf("Checked %zu call%s: no NaN or Inf, and no error beyond rounding.\n", checks,
               plural(checks));
    for (size_t i = 0; i < found.count && i < MAX_FINDINGS; i++)
        check_print(found.items[i]);
    if (found.count > MAX_FINDINGS)
        printf("  and %zu more, which --json lists\n", found.count - MAX_FINDINGS);
    free(found.items);
}

static void reason_print(const struct reason *reason)
{
    static const char *const outcomes[] = {"Unchecked", "Not timed cold or hot"};
    static const char *const units[][2] = {{"call", "calls"}, {"launch", "launches"}};
    uint32_t feature = reason->first->feature;
    const char *others = reason->entries > 1 ? " and others" : "";
    char *where = reason->layer ? string_format(" (%s%s)", reason->layer, others) : NULL;
    text_print_line(0, "%s: %s %s%s: %s", outcomes[feature], figure_count(reason->count).text,
                    units[feature][reason->count != 1], where ? where : "",
                    or_unknown(reason->first->reason));
    free(where);
}

static void skips_print(const struct summary *summary)
{
    struct reason *reasons = memory_zeroed(summary->skipped.count, sizeof *reasons);
    struct index index = {0};
    VECTOR_EACH (skipped, summary->skipped) {
        const uintptr_t key[] = {skipped->feature, (uintptr_t)skipped->reason};
        struct reason *reason = &reasons[index_add(&index, key, sizeof key)];
        reason->first = reason->first ? reason->first : skipped;
        reason->layer = reason->layer ? reason->layer : skipped->layer;
        reason->entries++;
        reason->count += skipped->count;
    }
    for (size_t i = 0; i < MAX_REASONS && i < summary->skipped.count && reasons[i].first; i++)
        reason_print(&reasons[i]);
    if (index.keys.count > MAX_REASONS)
        puts("--json lists more reasons for what was not measured.");
    index_free(&index);
    free(reasons);
}

static void gaps_print(const struct summary *summary)
{
    if (!summary->kernels)
        puts("No kernel launch was recorded.");
    else if (!summary->timed_steps)
        puts("There are no GPU times here, so launches are only counted.");
    if (summary->untimed_kernels)
        printf("Kernels in the timed steps that have no GPU time: %s.\n",
               figure_count(summary->untimed_kernels).text);
    if (summary->unhooked_kernels)
        printf("Kernels that ran without passing a hook: %s.\n",
               figure_count(summary->unhooked_kernels).text);
    if (summary->dropped)
        printf("Records dropped: %s. Counts and times may be too low.\n",
               figure_count(summary->dropped).text);
    if (!summary->complete)
        puts(summary->problems.count
                 ? "The report is incomplete: it covers only what could be read."
                 : "The trace is incomplete: its process was killed or is still running, or the "
                   "file was cut.");
}

static void hints_print(const struct summary *summary)
{
    bool no_checks = summary->asked_shadow && !summary->has_checks;
    bool no_samples = summary->asked_cache && !summary->has_samples;
    if (no_checks)
        printf("Shadow checks were asked for, but nothing was checked%s.\n",
               summary->has_calls ? "" : ": the program called no cuBLAS product");
    if (no_samples)
        puts("Cold or hot times were asked for, but nothing was timed.");
    if ((no_checks && summary->has_calls) || no_samples)
        puts("Try `kshim run --at N` to examine step N, or `--at all`; `--by step` lists the "
             "steps.");
}

static bool path_is_plain(const char *path)
{
    for (const char *at = path; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("/._-+,:@%=", *at))
            return false;
    return *path != '-';
}

/* Paths that the shell would change, or that do not fit, are left for the user to fill in. */
static void next_print(const struct summary *summary, const string_list *paths)
{
    static const char *const options[] = {[BY_LAYER] = "--by kernel",
                                          [BY_KERNEL] = "--by stack",
                                          [BY_STACK] = "--by step",
                                          [BY_STEP] = "--at STEP",
                                          [BY_LAUNCH] = "--by stack"};
    size_t width = strlen("Next: kshim report --by kernel");
    bool plain = true;
    VECTOR_EACH (path, *paths) {
        width += strlen(*path) + 1;
        plain &= path_is_plain(*path);
    }
    fputs("Next: kshim report", stdout);
    if (plain && width <= TEXT_COLUMNS)
        VECTOR_EACH (path, *paths)
            printf(" %s", *path);
    else
        fputs(" TRACE...", stdout);
    printf(" %s\n", options[summary->chosen.kind]);
    if (!summary->asked_shadow && !summary->asked_cache && summary->kernels)
        puts("  or, for errors and cold and hot times: kshim run --shadow --cache cold,hot -- CMD");
}

void findings_print(const struct summary *summary, const string_list *paths)
{
    putchar('\n');
    checks_print(summary);
    skips_print(summary);
    VECTOR_EACH (note, summary->notes)
        text_print_line(0, "Note: %s", *note);
    gaps_print(summary);
    hints_print(summary);
    next_print(summary, paths);
}
