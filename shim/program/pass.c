#include "shim/program/pass.h"

#include "traces/layers.h"

#define FAR_APART 8    /* layers */
#define CLOSE_BEHIND 3 /* launches */

struct use {
    uint64_t key;
    uint64_t serial;
    uint64_t position; /* among the pass's layers, from 1 */
};

static uint64_t use_key(const struct tensor *tensor, bool as_operand)
{
    return (uintptr_t)tensor + as_operand;
}

/* 0 if this pass has not used it so. */
static uint64_t position_of(const struct pass *pass, const struct tensor *tensor, bool as_operand)
{
    const struct use *use = table_find(&pass->uses, use_key(tensor, as_operand));
    return use && use->serial == pass->serial ? use->position : 0;
}

static void use_note(struct pass *pass, struct tensor *tensor, bool as_operand)
{
    struct use *use = table_get(&pass->uses, use_key(tensor, as_operand), sizeof *use);
    if (use)
        *use = (struct use){use->key, pass->serial, pass->layers_used};
    tensor->is_operand |= as_operand;
}

void pass_restart(struct pass *pass)
{
    *pass = (struct pass){.uses = pass->uses, .serial = pass->serial + 1};
}

static void opener_note(struct pass *pass, struct tensor *tensor, const struct sighting *sighting)
{
    pass->opener = tensor;
    pass->opening_kernel = sighting->kernel;
    pass->opener_is_operand = sighting->is_product;
}

void pass_rejoin(struct pass *pass, const struct sighting *opening)
{
    pass_restart(pass);
    if (!opening->tensors[0])
        return;
    pass->layers_used = 1;
    use_note(pass, opening->tensors[0], opening->is_product);
    opener_note(pass, opening->tensors[0], opening);
    pass->layers_used += FAR_APART;
    pass->drought = CLOSE_BEHIND + 1;
}

/* Half of an old pointer and a field of zeros can add up to the address of any matrix. Unless a
 * model takes all its weights in large structs, a step has to show that this one is no operand. */
static bool matrix_is_unproven(const struct pass *pass, const struct tensor *tensor)
{
    bool is_new = !tensor->first_step || tensor->first_step == pass->step + 1;
    return is_new && tensor->is_matrix && tensor != pass->opener && !tensor_is_embedding(tensor) &&
           (pass->tokens || (pass->opener && tensor_is_embedding(pass->opener)));
}

/* Or to that of a norm, far ahead of the block that the pass's products have reached, or of its
 * embedding. */
static bool vector_is_ahead(const struct pass *pass, const struct tensor *tensor)
{
    const struct tensor *last = pass->last_tensor;
    bool has_bearings = pass->tokens
                            ? pass->in_block && layers_share_stack(last->layer, tensor->layer)
                            : last && tensor_is_embedding(last);
    return has_bearings && !tensor->is_matrix &&
           layer_block_number(tensor->layer) > layer_block_number(last->layer) + 1;
}

/* A library's operand that shows up in another kernel's large struct is junk. */
static bool tensor_is_plausible(const struct pass *pass, const struct tensor *tensor,
                                const struct sighting *sighting)
{
    return !tensor->is_shared &&
           !(sighting->is_doubtful && (tensor->is_operand || matrix_is_unproven(pass, tensor) ||
                                       vector_is_ahead(pass, tensor)));
}

/* Another kernel reads the embedding hard on the heels of other weights: it is the output layer, or
 * a compiler's second look. The next pass's look-up comes after sampling, or in the same kernel. */
static bool embedding_comes_back(const struct pass *pass, const struct sighting *sighting)
{
    const struct tensor *tensor = sighting->tensors[0];
    return tensor && tensor == pass->opener && !sighting->tensors[1] && !sighting->is_product &&
           !sighting->is_doubtful && sighting->kernel != pass->opening_kernel &&
           pass->layers_used > 2 && pass->drought <= CLOSE_BEHIND && !pass->head &&
           !position_of(pass, tensor, true) && tensor_is_embedding(tensor);
}

/* A vector from outside the blocks that is read again within them, as rope's factors are. */
static bool table_comes_back(const struct pass *pass, const struct tensor *tensor)
{
    return pass->in_block && !tensor->is_matrix && position_of(pass, tensor, false) > 1 &&
           !layer_block_length(tensor->layer);
}

/* Cutting at an embedding after an output layer puts right a pass that warm-up began in the middle.
 */
static bool fresh_weight_opens(const struct pass *pass, const struct tensor *tensor,
                               bool as_operand)
{
    return !pass->layers_used || (tensor->opens_a_pass[as_operand] && pass->tokens) ||
           (pass->head && !as_operand && tensor_is_embedding(tensor));
}

/* Of a weight that the pass has used. A norm's or the embedding's address may stay in the padding
 * of a large struct for many blocks. */
static bool weight_is_left_over(const struct pass *pass, const struct tensor *tensor,
                                const struct sighting *sighting)
{
    if (!sighting->is_doubtful)
        return false;
    if (tensor_is_embedding(tensor))
        return pass->in_block && sighting->kernel != pass->opening_kernel;
    return !tensor->is_matrix && tensor != pass->opener;
}

/* A weight may come back soon within a pass, as when rows are taken in chunks. */
bool pass_is_over(const struct pass *pass, const struct sighting *sighting)
{
    bool over = false, as_operand = sighting->is_product;
    if (embedding_comes_back(pass, sighting))
        return false;
    for (int i = 0; i < PROBE_FINDS && sighting->tensors[i]; i++) {
        const struct tensor *tensor = sighting->tensors[i];
        if (!tensor_is_plausible(pass, tensor, sighting) || table_comes_back(pass, tensor))
            continue;
        uint64_t position = position_of(pass, tensor, as_operand);
        if (!position)
            return fresh_weight_opens(pass, tensor, as_operand);
        if (weight_is_left_over(pass, tensor, sighting))
            continue;
        uint64_t since = pass->layers_used - position;
        over |= since && (position == 1 || position == pass->first_product || since >= FAR_APART);
    }
    return over;
}

static bool layer_is_among(struct tensor *tensor, struct tensor *const *tensors, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (tensor_layer(tensors[i]) == tensor_layer(tensor))
            return true;
    return false;
}

/* One tensor for each layer that the launch is there for: those that the pass has yet to use. A
 * doubtful sighting of a used one is stale. A kernel that also reads from outside the blocks, such
 * as an embedding fused with the first norm, counts as the block's. */
static size_t tensors_choose(struct tensor **chosen, const struct pass *pass,
                             const struct sighting *sighting)
{
    size_t count = 0;
    for (int i = 0; i < PROBE_FINDS && sighting->tensors[i]; i++) {
        struct tensor *tensor = sighting->tensors[i];
        if (!tensor_is_plausible(pass, tensor, sighting) ||
            position_of(pass, tensor, sighting->is_product) ||
            layer_is_among(tensor, chosen, count) || (count && sighting->is_doubtful))
            continue;
        if (count && !layer_block_length(chosen[0]->layer) && layer_block_length(tensor->layer))
            count = 0;
        if (!count || layer_block_length(tensor->layer) || !layer_block_length(chosen[0]->layer))
            chosen[count++] = tensor;
    }
    if (!count && !sighting->is_doubtful && sighting->tensors[0] &&
        !sighting->tensors[0]->is_shared)
        chosen[count++] = sighting->tensors[0];
    return count;
}

static void product_note(struct pass *pass, const struct sighting *sighting)
{
    struct tensor *tensor = sighting->tensors[0];
    if (!pass->tokens) {
        pass->tokens = sighting->tokens;
        pass->first_product = pass->layers_used;
        pass->first_operand = sighting->operand;
        pass->opener->opens_a_pass[pass->opener_is_operand] |=
            !layer_block_length(pass->opener->layer);
    }
    bool in_block = layer_block_length(tensor->layer);
    if (!pass->stack_opener ||
        (in_block && !layers_share_stack(pass->stack_opener->layer, tensor->layer))) {
        pass->stack_opener = tensor;
        pass->stack_tokens = sighting->tokens;
    }
    pass->head = in_block ? NULL : tensor;
    pass->head_tokens = sighting->tokens;
}

static trace_id layer_choose(const struct pass *pass, const struct sighting *sighting,
                             struct tensor *const *chosen, size_t count)
{
    if (sighting->is_product && tensor_is_embedding(chosen[0]) &&
        (chosen[0]->tied || position_of(pass, chosen[0], false)))
        return names_tie(chosen[0]);
    trace_id layer = sighting->layer ? sighting->layer : names_join(chosen, count);
    return layer ? layer : tensor_layer(chosen[0]);
}

/* With no library's product to show for it, an output layer that is tied to the embedding. */
static struct naming embedding_see_again(struct pass *pass, struct tensor *tensor)
{
    if (pass->in_block)
        return (struct naming){0};
    use_note(pass, tensor, true);
    return (struct naming){.layer = names_tie(tensor)};
}

static void tensors_note(const struct pass *pass, const struct sighting *sighting)
{
    for (int i = 0; i < PROBE_FINDS && sighting->tensors[i]; i++) {
        struct tensor *tensor = sighting->tensors[i];
        tensor->used_in_step = pass->step + 1;
        tensor->first_step = tensor->first_step ? tensor->first_step : tensor->used_in_step;
        tensor->is_shared |= table_comes_back(pass, tensor);
    }
}

struct naming pass_see(struct pass *pass, const struct sighting *sighting, uint64_t step)
{
    pass->step = step;
    tensors_note(pass, sighting);
    if (embedding_comes_back(pass, sighting))
        return embedding_see_again(pass, pass->opener);
    struct tensor *chosen[PROBE_FINDS];
    size_t count = tensors_choose(chosen, pass, sighting);
    if (!count)
        return (struct naming){0};
    trace_id layer = layer_choose(pass, sighting, chosen, count);
    pass->layers_used += layer != pass->last_layer || !pass->layers_used;
    pass->last_layer = layer;
    pass->last_tensor = chosen[0];
    pass->drought = 0;
    pass->in_block = layer_block_length(chosen[0]->layer);
    for (int i = 0; i < PROBE_FINDS && sighting->tensors[i]; i++) {
        struct tensor *tensor = sighting->tensors[i];
        if (layer_is_among(tensor, chosen, count) ||
            (!sighting->is_doubtful && !position_of(pass, tensor, sighting->is_product)))
            use_note(pass, tensor, sighting->is_product);
    }
    if (!pass->opener)
        opener_note(pass, chosen[0], sighting);
    if (sighting->is_product && sighting->tokens)
        product_note(pass, sighting);
    bool size_unknown = !sighting->is_product || sighting->is_batched;
    return (struct naming){layer, size_unknown && count == 1 && chosen[0]->follower};
}

bool pass_just_used(const struct pass *pass, const struct tensor *tensor)
{
    uint64_t position = position_of(pass, tensor, false);
    return position && pass->layers_used - position < 2;
}
