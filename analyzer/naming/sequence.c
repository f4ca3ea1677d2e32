#include "analyzer/naming/sequence.h"

const char *sequence_intern(const struct sequence *sequence, const char *name, size_t length)
{
    return length ? index_intern_part(&sequence->recording->names, name, length) : NULL;
}

void sequence_fill(struct sequence *sequence, size_t first, size_t end, const char *layer)
{
    for (size_t i = first; i < end; i++)
        if (!sequence->items.items[i].layer)
            sequence->items.items[i].layer = layer;
}
