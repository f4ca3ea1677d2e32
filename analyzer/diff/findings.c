/* The sentences that lead the text. */
#include "analyzer/diff/render.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_FINDINGS 6

bool finding_has_room(size_t *lines)
{
    return ++*lines <= MOST_FINDINGS;
}

void findings_print_rest(size_t lines)
{
    if (lines > MOST_FINDINGS)
        text_print_line(2, "and %zu more; --json lists all", lines - MOST_FINDINGS);
}

static void finding_print(const char *subject, const struct contrast *contrast,
                          enum quantity quantity, const struct match *match, const char *remark)
{
    static const char *const verbs[QUANTITIES][2] = {{"is slower", "is faster"},
                                                     {"has more error", "has less error"}};
    char *change = isnan(contrast->shift)
                       ? string_format("%s", "")
                       : string_format(", %s", figure_change(contrast->shift).text);
    text_print_line(2, "%s %s: %s to %s%s (%s).%s", subject,
                    *remark && !(contrast->shift > 0) ? "is worse"
                                                      : verbs[quantity][contrast->outcome],
                    figure_side(contrast, SIDE_A, quantity).text,
                    figure_side(contrast, SIDE_B, quantity).text, change, match->title, remark);
    free(change);
}

static void match_print_findings(const struct match *match, enum quantity quantity,
                                 enum outcome_kind outcome, size_t *lines)
{
    if (quantity == OF_TIME && match_is_timed(match)) {
        if (match->busy.outcome == outcome && finding_has_room(lines))
            finding_print("A step's GPU time", &match->busy, quantity, match, "");
        if (match->length.outcome == outcome && finding_has_room(lines))
            finding_print("The whole step", &match->length, quantity, match, "");
    }
    bundle_list bundles = bundles_make(&match->entries[quantity], quantity);
    VECTOR_EACH (bundle, bundles)

        if (bundle->contrast.outcome == outcome && finding_has_room(lines))
            finding_print(bundle->label, &bundle->contrast, quantity, match,
                          entry_newly_fails(bundle->first) ? " It now fails its check." : "");
    bundles_free(&bundles);
}

static void findings_print(const struct diff *diff, enum outcome_kind outcome, const char *noun)
{
    size_t count = diff_count(diff, outcome);
    if (count)
        text_print_line(0, "B has %s %s%s:", figure_count(count).text, noun, plural(count));
    for (enum quantity quantity = 0; quantity < QUANTITIES; quantity++) {
        size_t lines = 0;
        VECTOR_EACH (match, diff->matches)
            match_print_findings(match, quantity, outcome, &lines);
        findings_print_rest(lines);
    }
}

static char *doubt_append(char *text, size_t count, const char *words)
{
    return count
               ? string_append(text, "%s%s %s", *text ? ", " : "", figure_count(count).text, words)
               : text;
}

/* Counts the contrasts that are open, by why, and returns how many there are. */
static size_t match_count_open(const struct match *match, size_t counts[OUTCOMES])
{
    size_t total = match->busy.open;
    counts[match->busy.outcome] += match->busy.open;
    for (size_t quantity = 0; quantity < QUANTITIES; quantity++) {
        VECTOR_EACH (entry, match->entries[quantity]) {
            counts[entry->contrast.outcome] += entry->contrast.open;
            total += entry->contrast.open;
        }
    }
    return total;
}

static void match_print_doubts(const struct match *match, size_t *lines)
{
    size_t counts[OUTCOMES] = {0};
    if (!match_count_open(match, counts) || !finding_has_room(lines))
        return;
    char *text = doubt_append(string_format("%s", ""), counts[OUTCOME_NOISY], "too noisy");
    text = doubt_append(text, counts[OUTCOME_FEW_STEPS], "with too few steps");
    text = doubt_append(text, counts[OUTCOME_ONE_SIDED], "on one side only");
    text_print_line(2, "Figures of \"%s\": %s.", match->title, text);
    free(text);
}

static void doubts_print(const struct diff *diff, bool strict)
{
    size_t lines = 0;
    if (!diff->open)
        return;
    text_print_line(
        0, "%s regression is not ruled out%s:", diff_count(diff, OUTCOME_WORSE) ? "A further" : "A",
        strict ? ", which fails under --fail-on inconclusive" : "");
    VECTOR_EACH (note, diff->notes)
        if (note->open && finding_has_room(&lines))
            text_print_line(2, "%s", note->text);
    VECTOR_EACH (match, diff->matches)
        match_print_doubts(match, &lines);
    findings_print_rest(lines);
}

static void differences_print(const struct diff *diff)
{
    if (diff->differences.count)
        puts("The runs differ in more than the build:");
    VECTOR_EACH (difference, diff->differences)
        text_print_line(2, "%s: A has %s; B has %s.", difference->words, difference->values[SIDE_A],
                        difference->values[SIDE_B]);
}

static void side_print(const struct side *side, char letter)
{
    char *clocks = clocks_text(&side->clocks);
    const char *driver = side->clocks.driver;
    text_print_line(0, "%c: %s%s%s%s%s", letter, side->path, side->cards ? ", " : "",
                    side->cards ? side->cards : "", driver ? ", driver " : "",
                    driver ? driver : "");
    text_print_line(3, "%s", clocks ? clocks : "its clocks were not recorded");
    free(clocks);
    what_ifs_print(&side->what_ifs);
}

static void nothing_found_print(const struct diff *diff)
{
    bool timed = false;
    VECTOR_EACH (match, diff->matches)
        timed |= match_is_timed(match);
    const char *lead = diff_count(diff, OUTCOME_BETTER) ? "No regression" : "No difference";
    if (diff->open || !timed)
        text_print_line(0, "%s was found.", lead);
    else
        text_print_line(
            0, "%s was found, and a slowdown of %.3g%% is ruled out in every layer that both have.",
            lead, 100 * diff->least_effect);
}

void diff_print(const struct diff *diff, bool strict)
{
    size_t lines = 0;
    if (!diff_count(diff, OUTCOME_WORSE))
        nothing_found_print(diff);
    findings_print(diff, OUTCOME_WORSE, "regression");
    findings_print(diff, OUTCOME_BETTER, "improvement");
    differences_print(diff);
    diff_print_changes(diff);
    doubts_print(diff, strict);
    putchar('\n');
    for (size_t side = 0; side < SIDES; side++)
        side_print(&diff->sides->of[side], "AB"[side]);
    VECTOR_EACH (note, diff->notes)
        if (!note->open && finding_has_room(&lines))
            text_print_line(0, "%s", note->text);
    findings_print_rest(lines);
    diff_print_tables(diff);
}
