#include "traces/columns.h"

#include <endian.h>
#include <sys/param.h>

#define WORD sizeof(uint64_t)
#define CONTINUATION_BITS 0x8080808080808080U /* of the varints in a word */

/* A base that has no column stays 0. */
void columns_link(struct coded_column *columns, size_t count)
{
    static const struct coded_column zero;
    for (struct coded_column *column = columns; column < columns + count; column++) {
        column->base = &zero;
        column->woven |= column->field->base != column->field->offset;
        for (struct coded_column *other = columns; other < columns + count; other++) {
            if (other->field->offset != column->field->base)
                continue;
            column->base = other;
            other->woven |= other != column;
        }
    }
}

/* Most codes take one byte or two. */
static inline uint64_t code_take(struct cursor *codes)
{
    const uint8_t *at = codes->at;
    size_t left = cursor_left(codes);
    if (left && at[0] < 0x80)
        return *codes->at++;
    if (left < 2 || at[1] >= 0x80)
        return cursor_take_varint(codes);
    codes->at += 2;
    return (at[0] & 0x7fU) | (uint64_t)at[1] << 7;
}

/* The next eight bytes, or a word with every bit set. */
static inline uint64_t codes_peek(const struct cursor *codes)
{
    uint64_t word = UINT64_MAX;
    if (cursor_left(codes) >= WORD)
        memcpy(&word, codes->at, WORD);
    return le64toh(word);
}

/* Eight codes of one byte each. False if a value is over the limit. */
static inline bool word_decode(uint64_t word, uint64_t latest, uint64_t limit, uint64_t *values)
{
    uint64_t most = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < WORD; i++) {
        values[i] = latest = delta_decode((uint8_t)(word >> 8 * i), latest);
        most = MAX(most, latest);
    }
    return most <= limit;
}

/* Many columns hardly change, so eight rows are tried at once. Returns how many rows are good. */
__attribute__((always_inline)) static inline size_t column_decode_alone(struct coded_column *column,
                                                                        size_t rows, bool sparse)
{
    struct cursor codes = column->codes;
    uint64_t latest = column->latest, limit = column->limit, *values = column->values;
    size_t row = 0;
    while (row < rows) {
        uint64_t word = rows - row >= WORD ? codes_peek(&codes) : UINT64_MAX;
        if (!word) {
#pragma GCC unroll 8
            for (size_t i = 0; i < WORD; i++)
                values[row + i] = sparse ? 0 : latest;
        }
        if (!word || (!sparse && !(word & CONTINUATION_BITS) &&
                      word_decode(word, latest, limit, &values[row]))) {
            row += WORD;
            codes.at += WORD;
            latest = sparse ? latest : values[row - 1];
            continue;
        }
        for (size_t end = MIN(row + WORD, rows); row < end; row++) {
            uint64_t code = code_take(&codes);
            uint64_t value = sparse ? sparse_decode(code, latest) : delta_decode(code, latest);
            if (codes.failed || value > limit) {
                rows = row;
                break;
            }
            values[row] = value;
            latest = sparse && !value ? latest : value;
        }
    }
    column->codes = codes;
    column->latest = latest;
    return row;
}

/* Two columns of 64 bits, each the other's base, as the start and end of a time are. */
static size_t pair_decode(struct coded_column *first, struct coded_column *second, size_t rows)
{
    struct cursor a = first->codes, b = second->codes;
    uint64_t latest = second->latest, *of_a = first->values, *of_b = second->values;
    size_t row = 0;
    for (; row < rows; row++) {
        of_a[row] = latest = delta_decode(code_take(&a), latest);
        of_b[row] = latest = delta_decode(code_take(&b), latest);
        if (a.failed || b.failed)
            break;
    }
    first->codes = a;
    second->codes = b;
    second->latest = latest;
    return row;
}

static size_t columns_weave(struct coded_column **woven, size_t count, size_t rows)
{
    if (count == 2 && woven[0]->base == woven[1] && woven[1]->base == woven[0])
        return pair_decode(woven[0], woven[1], rows);
    for (size_t row = 0; count && row < rows; row++) {
        for (size_t i = 0; i < count; i++) {
            struct coded_column *column = woven[i];
            column->latest = delta_decode(code_take(&column->codes), column->base->latest);
            column->values[row] = column->latest;
            if (column->codes.failed)
                return row;
        }
    }
    return rows;
}

/* Woven columns have 64 bits, so they can only run out. */
size_t columns_decode(struct coded_column *columns, size_t count, size_t rows,
                      struct column_fault *fault)
{
    struct coded_column *woven[TRACE_MAX_COLUMNS];
    size_t woven_count = 0;
    for (struct coded_column *column = columns; column < columns + count; column++) {
        if (column->woven) {
            woven[woven_count++] = column;
            continue;
        }
        size_t good = column->field->sparse ? column_decode_alone(column, rows, true)
                                            : column_decode_alone(column, rows, false);
        if (good < rows)
            *fault = (struct column_fault){column->field, column->codes.failed};
        rows = good;
    }
    rows = columns_weave(woven, woven_count, rows);
    for (size_t i = woven_count; i--;)
        if (woven[i]->codes.failed)
            *fault = (struct column_fault){woven[i]->field, true};
    return rows;
}
