#include "shim/program/names.h"

#include "shim/program/allocations.h"
#include "shim/program/recorder.h"
#include "traces/layers.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define DOUBTFUL_BYTES 256
#define BARREN_LIMIT 512 /* a kernel that has shown no weight in so many reads is left alone */
#define MAX_JOINED 4
#define MAX_FUSED 64
#define NAME_BYTES 1024

static trace_id prefix_intern(const char *layer, size_t length)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)length, layer);
    return length ? recorder_string(name) : 0;
}

trace_id names_join(struct tensor *const *tensors, size_t count)
{
    const char *first = tensors[0]->layer;
    if (count == 1)
        return tensor_layer(tensors[0]);
    size_t common = strlen(first), parent = (size_t)(layer_leaf(first) - first);
    bool siblings = count <= MAX_JOINED;
    for (size_t i = 1; i < count; i++) {
        const char *layer = tensors[i]->layer;
        common = MIN(common, layer_common_length(first, layer));
        siblings &= layer_leaf(layer) == layer + parent && strncmp(first, layer, parent) == 0;
    }
    if (!siblings || !layers_share_block(first, tensors[count - 1]->layer))
        return prefix_intern(first, common);

    char name[NAME_BYTES];
    size_t length = (size_t)snprintf(name, sizeof name, "%s", first);
    for (size_t i = 1; i < count && length < sizeof name; i++)
        length += (size_t)snprintf(name + length, sizeof name - length, "+%s",
                                   tensors[i]->layer + parent);
    return recorder_string(name);
}

trace_id names_tie(struct tensor *tensor)
{
    if (tensor->tied)
        return tensor_layer(tensor->tied);
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%s (tied)", tensor->layer);
    return recorder_string(name);
}

/* A pointer that is, or that opens, a parameter is surely meant. */
static size_t words_sure(uint64_t *words, const struct launch *launch)
{
    size_t count = 0;
    for (uint32_t i = 0; i < launch->kernel->parameter_count && count < PROBE_POINTERS; i++) {
        struct parameter parameter = launch->kernel->parameters[i];
        if (parameter.bytes >= sizeof *words && parameter.offset % sizeof *words == 0)
            words[count++] = launch->words[parameter.offset / sizeof *words];
    }
    return count;
}

/* A word that has ever held something other than a pointer or null is no pointer field, and what it
 * holds now is left over on the caller's stack. */
static size_t words_possible(uint64_t *words, const struct launch *launch)
{
    size_t count = 0;
    for (size_t i = 0; i < MIN(launch->word_count, KERNEL_TRACKED_WORDS); i++) {
        uint64_t *junk = &launch->kernel->junk_words[i / 64], bit = 1ULL << i % 64;
        if (!launch->words[i] || *junk & bit)
            continue;
        if (!allocations_find(launch->words[i]))
            *junk |= bit;
        else if (count < PROBE_POINTERS)
            words[count++] = launch->words[i];
    }
    return count;
}

struct sighting names_of_launch(struct device *device, const struct launch *launch)
{
    struct sighting sighting = {0};
    struct kernel *kernel = launch->kernel;
    if (!kernel || !weights_checkpoints())
        return sighting;
    if (kernel->barren_probes >= BARREN_LIMIT)
        device = NULL;
    uint64_t words[PROBE_POINTERS];
    bool is_large = kernel->parameter_bytes > DOUBTFUL_BYTES;
    struct finds finds = is_large
                             ? probes_find(device, words, words_sure(words, launch), kernel->key)
                             : probes_find(device, launch->words, launch->word_count, kernel->key);
    if (is_large && !finds.whole[0]) {
        kernel->barren_probes += (uint32_t)finds.reads;
        finds = probes_find(device, words, words_possible(words, launch), kernel->key);
        sighting.is_doubtful = true;
    }
    sighting.kernel = kernel;
    kernel->barren_probes = finds.whole[0] ? 0 : kernel->barren_probes + (uint32_t)finds.reads;
    memcpy(sighting.tensors, finds.whole, sizeof sighting.tensors);
    return sighting;
}

/* The name of an operand that is larger than its first tensor, or 0 if its parts are not known.
 * One that is only a little larger, outside the blocks, is a padded vocabulary. */
static trace_id fusion_name(struct tensor *first, uint64_t elements)
{
    struct tensor *parts[MAX_FUSED];
    size_t count = 0;
    uint64_t covered = 0;
    for (struct tensor *part = first; part && covered < elements && count < MAX_FUSED;
         part = part->follower) {
        parts[count++] = part;
        covered += part->elements;
    }
    if (covered == elements)
        return names_join(parts, count);
    bool padded = !layer_block_length(first->layer) && elements - first->elements < elements / 16;
    return padded ? tensor_layer(first) : 0;
}

/* Whatever else an operand holds, it is of the block that its first bytes are from. */
static bool operand_name(struct sighting *sighting, const struct finds *finds, uint64_t elements)
{
    struct tensor *tensor = finds->whole[0] ? finds->whole[0] : finds->begun;
    if (!tensor)
        return false;
    bool exact = finds->whole[0] && elements <= tensor->elements;
    if (!exact && finds->whole[0])
        sighting->layer = fusion_name(tensor, elements);
    if (!exact && !sighting->layer)
        sighting->layer = prefix_intern(tensor->layer, layer_block_length(tensor->layer));
    sighting->tensors[0] = exact || sighting->layer ? tensor : NULL;
    return sighting->tensors[0];
}

static bool operand_is_batched(const struct gemm *gemm, const struct matrix *operand)
{
    return gemm->batch > 1 && operand->batch_stride;
}

uint64_t names_tokens(const struct gemm *gemm, const struct matrix *weight)
{
    return (uint64_t)(weight == &gemm->a ? gemm->n : gemm->m) *
           (uint64_t)(operand_is_batched(gemm, weight) ? 1 : gemm->batch);
}

struct sighting names_of_product(struct device *device, const struct gemm *gemm)
{
    const struct {
        const struct matrix *matrix;
        uint64_t own_side;
    } sides[] = {{&gemm->a, gemm->m}, {&gemm->b, gemm->n}};

    struct sighting sighting = {.is_product = true};
    for (size_t i = 0; i < COUNT(sides) && weights_checkpoints(); i++) {
        const struct matrix *matrix = sides[i].matrix;
        struct finds finds = probes_find(device, &matrix->address, !matrix->indirect, 0);
        if (operand_name(&sighting, &finds, sides[i].own_side * (uint64_t)gemm->k)) {
            sighting.operand = matrix->address;
            sighting.is_batched = operand_is_batched(gemm, matrix);
            sighting.tokens = names_tokens(gemm, matrix);
            break;
        }
    }
    return sighting;
}
