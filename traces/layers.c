#include "traces/layers.h"

#include <stdlib.h>
#include <string.h>

static bool part_ends(char letter)
{
    return !letter || letter == '.';
}

size_t layer_block_length(const char *name)
{
    for (const char *part = name;; part++) {
        size_t digits = strspn(part, "0123456789");
        if (digits && part_ends(part[digits]))
            return (size_t)(part - name) + digits;
        if (!(part = strchr(part, '.')))
            return 0;
    }
}

unsigned long long layer_block_number(const char *name)
{
    return layer_block_length(name) ? strtoull(name + layer_stack_length(name), NULL, 10) : 0;
}

size_t layer_common_length(const char *one, const char *other)
{
    size_t common = 0;
    for (size_t i = 0;; i++) {
        if (part_ends(one[i]) && part_ends(other[i]))
            common = i;
        if (!one[i] || one[i] != other[i])
            return common;
    }
}

const char *layer_leaf(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

size_t layer_stack_length(const char *name)
{
    size_t length = layer_block_length(name);
    while (length && name[length - 1] != '.')
        length--;
    return length;
}

bool layers_share_stack(const char *one, const char *other)
{
    size_t length = layer_stack_length(one);
    return length == layer_stack_length(other) && strncmp(one, other, length) == 0;
}

bool layers_share_block(const char *one, const char *other)
{
    size_t length = layer_block_length(one);
    return length == layer_block_length(other) && strncmp(one, other, length) == 0;
}
