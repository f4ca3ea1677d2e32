#include "analyzer/memory.h"

#include "analyzer/command.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void *memory_require(void *pointer)
{
    if (pointer)
        return pointer;
    fputs("kshim: out of memory\n", stderr);
    exit(EXIT_BAD_INPUT);
}

void *memory_zeroed(size_t count, size_t size)
{
    return memory_require(calloc(count ? count : 1, size));
}

void *memory_grow(void *items, size_t *capacity, size_t size)
{
    *capacity += *capacity / 2 + 4;
    return memory_require(reallocarray(items, *capacity, size));
}

char *string_vformat(const char *format, va_list arguments)
{
    char *text;
    return memory_require(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *string_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = string_vformat(format, arguments);
    va_end(arguments);
    return text;
}

char *string_append(char *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *more = string_vformat(format, arguments), *longer = string_format("%s%s", text, more);
    va_end(arguments);
    free(more);
    free(text);
    return longer;
}

void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    const char *bytes = items;
    for (size_t i = 1; i < count; i++) {
        if (compare(bytes + (i - 1) * size, bytes + i * size) > 0) {
            qsort(items, count, size, compare);
            return;
        }
    }
}

static int number_compare(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void numbers_sort(const number_list *numbers)
{
    VECTOR_SORT(*numbers, number_compare);
}

uint64_t numbers_median(const number_list *numbers)
{
    numbers_sort(numbers);
    uint64_t low = numbers->items[(numbers->count - 1) / 2];
    return low + (numbers->items[numbers->count / 2] - low) / 2;
}
