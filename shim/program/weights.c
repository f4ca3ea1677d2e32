#include "shim/program/weights.h"

#include "shim/program/checkpoint.h"
#include "shim/program/floats.h"
#include "shim/program/recorder.h"
#include "shim/program/table.h"
#include "traces/layers.h"

#include <stdlib.h>
#include <string.h>

struct head {
    uint64_t key;
    struct form *forms;
};

static PROCESS_STATE struct {
    struct table heads;
    struct tensor *tensors;
    unsigned checkpoints;
} weights;

static uint64_t sample_key(const uint8_t sample[WEIGHT_SAMPLE_BYTES])
{
    return XXH3_64bits(sample, WEIGHT_SAMPLE_BYTES);
}

bool tensor_is_embedding(const struct tensor *tensor)
{
    const char *leaf = layer_leaf(tensor->layer);
    return !layer_block_length(tensor->layer) &&
           (strstr(leaf, "emb") || strcmp(leaf, "wte") == 0 || strcmp(leaf, "shared") == 0);
}

/* Whether `known` can stand for a form with the same samples. Two of other layers stay apart, so
 * that neither is ever chosen, unless they are an embedding and its output layer. */
static bool form_absorb(struct form *known, const struct form *form)
{
    struct tensor *one = known->tensor, *other = form->tensor;
    if (known->bytes != form->bytes || known->tail_key != form->tail_key)
        return false;
    if (strcmp(one->layer, other->layer) == 0)
        return true;
    if (layer_block_length(one->layer) || layer_block_length(other->layer) ||
        tensor_is_embedding(one) == tensor_is_embedding(other))
        return false;
    known->tensor = tensor_is_embedding(one) ? one : other;
    known->tensor->tied = tensor_is_embedding(one) ? other : one;
    return true;
}

/* A head of one repeated value would also match any buffer of zeros or ones. */
static void form_add(struct form form, const uint8_t *bytes)
{
    if (form.bytes < WEIGHT_SAMPLE_BYTES || memcmp(bytes, bytes + 4, WEIGHT_SAMPLE_BYTES - 4) == 0)
        return;
    struct head *head = table_get(&weights.heads, sample_key(bytes), sizeof *head);
    for (struct form *known = head ? head->forms : NULL; known; known = known->next)
        if (form_absorb(known, &form))
            return;
    struct form *copy = head ? malloc(sizeof *copy) : NULL;
    if (!copy)
        return;
    *copy = form;
    copy->next = head->forms;
    head->forms = copy;
}

static void sample_cast(uint8_t *out, enum element_type to, const uint8_t *in,
                        enum element_type from)
{
    for (size_t i = 0; i < WEIGHT_SAMPLE_BYTES / element_bytes(to); i++)
        element_store(to, out + i * element_bytes(to),
                      element_load(from, in + i * element_bytes(from)));
}

static void cast_add(struct tensor *tensor, const struct checkpoint_tensor *stored,
                     enum element_type from, enum element_type to)
{
    uint8_t head[WEIGHT_SAMPLE_BYTES], tail[WEIGHT_SAMPLE_BYTES];
    sample_cast(head, to, stored->head, from);
    sample_cast(tail, to, stored->tail, from);
    form_add((struct form){NULL, tensor, stored->bytes / element_bytes(from) * element_bytes(to),
                           stored->tail_offset / element_bytes(from) * element_bytes(to),
                           sample_key(tail)},
             head);
}

/* Programs cast on load, so a float tensor is indexed in every float type. */
static void forms_add(struct tensor *tensor, const struct checkpoint_tensor *stored)
{
    static const char *const types[] = {
        [ELEMENT_F32] = "F32", [ELEMENT_F16] = "F16", [ELEMENT_BF16] = "BF16"};
    form_add(
        (struct form){NULL, tensor, stored->bytes, stored->tail_offset, sample_key(stored->tail)},
        stored->head);
    for (enum element_type from = 0; from < COUNT(types); from++)
        for (enum element_type to = 0; to < COUNT(types); to++)
            if (to != from && strcmp(stored->type, types[from]) == 0)
                cast_add(tensor, stored, from, to);
}

static void tensor_add(const struct checkpoint_tensor *stored)
{
    const char *leaf = layer_leaf(stored->name);
    size_t length = strlen(stored->name);
    if (leaf != stored->name && (strcmp(leaf, "weight") == 0 || strcmp(leaf, "bias") == 0))
        length = (size_t)(leaf - 1 - stored->name);
    struct tensor *tensor = calloc(1, sizeof *tensor + length + 1);
    if (!tensor)
        return;
    memcpy(tensor->layer, stored->name, length);
    tensor->elements = stored->elements;
    tensor->is_matrix = stored->is_matrix;
    tensor->next = weights.tensors;
    weights.tensors = tensor;
    forms_add(tensor, stored);
}

const char *weights_load(const char *path)
{
    const struct tensor *before = weights.tensors;
    const char *fault = checkpoint_read(path, tensor_add);
    weights.checkpoints += weights.tensors != before;
    return fault;
}

unsigned weights_checkpoints(void)
{
    return weights.checkpoints;
}

const struct form *weights_match(const uint8_t bytes[WEIGHT_SAMPLE_BYTES])
{
    const struct head *head = table_find(&weights.heads, sample_key(bytes));
    return head ? head->forms : NULL;
}

bool form_has_tail(const struct form *form, const uint8_t tail[WEIGHT_SAMPLE_BYTES])
{
    return form->tail_key == sample_key(tail);
}

const struct tensor *weights_list(void)
{
    return weights.tensors;
}

trace_id tensor_layer(struct tensor *tensor)
{
    if (!tensor->layer_id)
        tensor->layer_id = recorder_string(tensor->layer);
    return tensor->layer_id;
}
