#include "tests/programs/server/model.h"

#include "tests/programs/require.h"

#define NAME_SIZE 96

static const char *layer_tensor_name(char name[NAME_SIZE], int layer, const char *part)
{
    snprintf(name, NAME_SIZE, "model.layers.%d.%s.weight", layer, part);
    return name;
}

static struct tensor first_layer_tensor(const struct checkpoint *checkpoint, const char *part)
{
    char name[NAME_SIZE];
    return checkpoint_tensor(checkpoint, layer_tensor_name(name, 0, part));
}

static int layers_count(const struct checkpoint *checkpoint)
{
    char name[NAME_SIZE];
    int count = 0;
    while (checkpoint_has(checkpoint, layer_tensor_name(name, count, "input_layernorm")))
        count++;
    if (count > MAX_LAYERS)
        checkpoint_reject(checkpoint, "unsupported model", "too many layers");
    return count;
}

static struct heads heads_measure(const struct checkpoint *checkpoint)
{
    struct heads heads = {.size = first_layer_tensor(checkpoint, "self_attn.q_norm").columns};
    heads.queries = first_layer_tensor(checkpoint, "self_attn.q_proj").rows / heads.size;
    heads.keys = first_layer_tensor(checkpoint, "self_attn.k_proj").rows / heads.size;
    if (heads.size % 2 || heads.size > MAX_HEAD_SIZE || !heads.keys || heads.queries % heads.keys)
        checkpoint_reject(checkpoint, "unsupported model", "its heads do not fit the kernels");
    return heads;
}

static struct weight weight_load(const struct checkpoint *checkpoint, const char *name, int rows,
                                 int columns)
{
    void *data;
    struct tensor tensor = checkpoint_tensor(checkpoint, name);
    if (tensor.rows != rows || tensor.columns != columns)
        checkpoint_reject(checkpoint, name, "its shape does not fit the other tensors");
    REQUIRE(cudaMalloc(&data, tensor.bytes));
    REQUIRE(cudaMemcpy(data, tensor.data, tensor.bytes, cudaMemcpyHostToDevice));
    return (struct weight){data, rows, columns};
}

static void layer_load(struct model *model, const struct checkpoint *checkpoint, int index)
{
    char name[NAME_SIZE];
    struct layer *layer = &model->layers[index];
    int hidden = model->hidden, head = model->heads.size;
    int queries = model->heads.queries * head, keys = model->heads.keys * head;
    const struct {
        struct weight *weight;
        const char *name;
        int rows, columns;
    } parts[] = {
        {&layer->input_norm, "input_layernorm", 1, hidden},
        {&layer->q_proj, "self_attn.q_proj", queries, hidden},
        {&layer->k_proj, "self_attn.k_proj", keys, hidden},
        {&layer->v_proj, "self_attn.v_proj", keys, hidden},
        {&layer->q_norm, "self_attn.q_norm", 1, head},
        {&layer->k_norm, "self_attn.k_norm", 1, head},
        {&layer->o_proj, "self_attn.o_proj", hidden, queries},
        {&layer->mlp_norm, "post_attention_layernorm", 1, hidden},
        {&layer->gate_proj, "mlp.gate_proj", model->intermediate, hidden},
        {&layer->up_proj, "mlp.up_proj", model->intermediate, hidden},
        {&layer->down_proj, "mlp.down_proj", hidden, model->intermediate},
    };
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        *parts[i].weight = weight_load(checkpoint, layer_tensor_name(name, index, parts[i].name),
                                       parts[i].rows, parts[i].columns);
}

void model_load(struct model *model, const struct checkpoint *checkpoint)
{
    const char *embedding = "model.embed_tokens.weight";
    struct tensor table = checkpoint_tensor(checkpoint, embedding);
    model->vocabulary = table.rows;
    model->hidden = table.columns;
    model->intermediate = first_layer_tensor(checkpoint, "mlp.gate_proj").rows;
    model->heads = heads_measure(checkpoint);
    model->layer_count = layers_count(checkpoint);

    model->embedding = weight_load(checkpoint, embedding, model->vocabulary, model->hidden);
    for (int i = 0; i < model->layer_count; i++)
        layer_load(model, checkpoint, i);
    model->norm = weight_load(checkpoint, "model.norm.weight", 1, model->hidden);
    model->lm_head = weight_load(checkpoint, "lm_head.weight", model->vocabulary, model->hidden);
}
