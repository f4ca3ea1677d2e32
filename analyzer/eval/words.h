/* How far a transcript is from its reference. */
#ifndef KSHIM_ANALYZER_EVAL_WORDS_H
#define KSHIM_ANALYZER_EVAL_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* A set of them has a bit for each. */
enum normalization {
    NORMALIZE_UNICODE,
    NORMALIZE_CASE,
    NORMALIZE_ACCENTS,
    NORMALIZE_DASHES,
    NORMALIZE_PUNCTUATION,
    NORMALIZATIONS,
};

const char *normalization_name(enum normalization normalization);

/* A new string, with one space between its words and none around them. Takes valid UTF-8. */
char *words_normalize(const char *text, unsigned normalizations);

struct edits {
    size_t errors; /* the fewest substitutions, deletions and insertions */
    size_t length; /* of the reference */
};

/* Takes normalized texts. Spaces count as characters. */
struct edits edits_count(const char *reference, const char *transcript, bool by_character);

#endif
