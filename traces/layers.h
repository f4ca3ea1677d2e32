/* Layer names are paths, such as model.layers.3.mlp.down_proj. The first part that is a number
 * picks a *block*, and what comes before it names the block's *stack*. */
#ifndef KSHIM_TRACES_LAYERS_H
#define KSHIM_TRACES_LAYERS_H

#include <stdbool.h>
#include <stddef.h>

/* The length of "model.layers.3", or 0 for a name outside any block. */
size_t layer_block_length(const char *name);

/* The length of "model.layers.", which is where the block's number begins. */
size_t layer_stack_length(const char *name);

/* 3, of that; 0 for a name outside any block. */
unsigned long long layer_block_number(const char *name);

/* The length of the longest whole path that both names begin with. */
size_t layer_common_length(const char *one, const char *other);

/* Where the last part begins. */
const char *layer_leaf(const char *name);

/* Two names outside any block also count as in the same. */
bool layers_share_stack(const char *one, const char *other);
bool layers_share_block(const char *one, const char *other);

#endif
