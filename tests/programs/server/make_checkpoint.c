/* Writes the same 34 MB of random bf16 weights for the server every time. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    LAYERS = 4,
    VOCABULARY = 4096,
    HIDDEN = 512,
    INTERMEDIATE = 1536,
    HEAD_SIZE = 64,
    QUERIES = 8 * HEAD_SIZE,
    KEYS = 4 * HEAD_SIZE,
};

enum role {
    EMBEDDING,
    PROJECTION,
    NORM,
};

struct tensor {
    char name[64];
    enum role role;
    size_t rows, columns;
};

static const struct tensor outer_tensors[] = {
    {"model.embed_tokens", EMBEDDING, VOCABULARY, HIDDEN},
    {"model.norm", NORM, 1, HIDDEN},
    {"lm_head", PROJECTION, VOCABULARY, HIDDEN},
};

static const struct tensor layer_tensors[] = {
    {"input_layernorm", NORM, 1, HIDDEN},
    {"self_attn.q_proj", PROJECTION, QUERIES, HIDDEN},
    {"self_attn.k_proj", PROJECTION, KEYS, HIDDEN},
    {"self_attn.v_proj", PROJECTION, KEYS, HIDDEN},
    {"self_attn.q_norm", NORM, 1, HEAD_SIZE},
    {"self_attn.k_norm", NORM, 1, HEAD_SIZE},
    {"self_attn.o_proj", PROJECTION, HIDDEN, QUERIES},
    {"post_attention_layernorm", NORM, 1, HIDDEN},
    {"mlp.gate_proj", PROJECTION, INTERMEDIATE, HIDDEN},
    {"mlp.up_proj", PROJECTION, INTERMEDIATE, HIDDEN},
    {"mlp.down_proj", PROJECTION, HIDDEN, INTERMEDIATE},
};

#define OUTER_COUNT (sizeof outer_tensors / sizeof *outer_tensors)
#define LAYER_COUNT (sizeof layer_tensors / sizeof *layer_tensors)
#define TENSOR_COUNT (OUTER_COUNT + LAYERS * LAYER_COUNT)

static struct tensor tensor_at(size_t index)
{
    if (index < OUTER_COUNT)
        return outer_tensors[index];
    index -= OUTER_COUNT;
    const struct tensor *part = &layer_tensors[index % LAYER_COUNT];
    struct tensor tensor = *part;
    snprintf(tensor.name, sizeof tensor.name, "model.layers.%u.%.32s",
             (unsigned)(index / LAYER_COUNT), part->name);
    return tensor;
}

static void entry_write(FILE *file, const struct tensor *tensor, size_t *offset)
{
    size_t begin = *offset;
    *offset += tensor->rows * tensor->columns * sizeof(uint16_t);
    fprintf(file, ",\"%s.weight\":{\"dtype\":\"BF16\",\"shape\":[", tensor->name);
    if (tensor->role != NORM)
        fprintf(file, "%zu,", tensor->rows);
    fprintf(file, "%zu],\"data_offsets\":[%zu,%zu]}", tensor->columns, begin, *offset);
}

/* The header follows its own length, which is filled in last. Spaces align the data. */
static void header_write(FILE *file)
{
    uint64_t size = 0;
    size_t offset = 0;
    fwrite(&size, sizeof size, 1, file);
    fputs("{\"__metadata__\":{\"format\":\"pt\"}", file);
    for (size_t i = 0; i < TENSOR_COUNT; i++) {
        struct tensor tensor = tensor_at(i);
        entry_write(file, &tensor, &offset);
    }
    fputc('}', file);
    fprintf(file, "%*s", (int)(-ftell(file) & 7), "");
    size = (uint64_t)ftell(file) - sizeof size;
    fseek(file, 0, SEEK_SET);
    fwrite(&size, sizeof size, 1, file);
    fseek(file, 0, SEEK_END);
}

/* Uniform, with mean 0 and variance 1, from the high bits of Knuth's MMIX generator. */
static float random_next(uint64_t *state)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return ((float)(*state >> 40) * 0x1p-23F - 1) * sqrtf(3);
}

/* Scaled so that activations and logits stay near 1. */
static float element_draw(const struct tensor *tensor, uint64_t *state)
{
    float value = random_next(state);
    if (tensor->role == NORM)
        return 1 + value / 8;
    return tensor->role == PROJECTION ? value / sqrtf((float)tensor->columns) : value / 2;
}

static void tensor_write(FILE *file, const struct tensor *tensor, uint64_t *state)
{
    for (size_t i = 0; i < tensor->rows * tensor->columns; i++) {
        uint32_t bits;
        float value = element_draw(tensor, state);
        memcpy(&bits, &value, sizeof bits);
        uint16_t high = (uint16_t)(bits >> 16);
        fwrite_unlocked(&high, sizeof high, 1, file);
    }
}

int main(int argc, char **argv)
{
    uint64_t state = 1;
    if (argc != 2 || argv[1][0] == '-') {
        fputs("usage: make_checkpoint MODEL.safetensors\n", stderr);
        return 2;
    }
    FILE *file = fopen(argv[1], "wb");
    if (!file) {
        perror(argv[1]);
        return 2;
    }
    header_write(file);
    for (size_t i = 0; i < TENSOR_COUNT; i++) {
        struct tensor tensor = tensor_at(i);
        tensor_write(file, &tensor, &state);
    }
    if (ferror(file) | fclose(file)) {
        perror(argv[1]);
        return 1;
    }
    return 0;
}
