/* The server's own kernels. Activations are row-major, one row for each token of the pass. */
#ifndef SERVER_OPS_H
#define SERVER_OPS_H

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MAX_PROMPT 32
#define MAX_CONTEXT 256
#define MAX_HEAD_SIZE 256

typedef uint16_t bf16;

enum bug {
    BUG_NONE,
    BUG_ROPE_SCALE,
    BUG_SCORE_OFFSET,
    BUG_WRONG_ACTIVATION,
};

/* Kernels read this from device memory, so that one captured graph serves every position. */
struct input {
    int position; /* of the first token */
    int tokens[MAX_PROMPT];
};

struct heads {
    int queries, keys, size;
};

/* What the kernels of one forward pass have in common. */
struct pass {
    cudaStream_t stream;
    const struct input *input;
    int rows;
    enum bug bug;
};

void op_embed(const struct pass *pass, bf16 *out, const bf16 *table, int width);
/* Normalizes each of a row's `groups` runs of `width` elements. `out` may be `in`. */
void op_rms_norm(const struct pass *pass, bf16 *out, const bf16 *in, const bf16 *weight, int groups,
                 int width);
void op_rope(const struct pass *pass, bf16 *x, int heads, int head_size);
void op_swiglu(const struct pass *pass, bf16 *out, const bf16 *gate, const bf16 *up, int width);
void op_residual_add(const struct pass *pass, bf16 *residual, const bf16 *branch, int width);

/* Scores are float[rows][heads.queries][MAX_CONTEXT]; caches are bf16[MAX_CONTEXT][width]. */
void op_cache_store(const struct pass *pass, bf16 *cache, const bf16 *in, int width);
void op_attention_scores(const struct pass *pass, float *scores, const bf16 *queries,
                         const bf16 *keys, struct heads heads);
void op_softmax(const struct pass *pass, float *scores, struct heads heads);
void op_attention_mix(const struct pass *pass, bf16 *out, const float *weights, const bf16 *values,
                      struct heads heads);

#ifdef __cplusplus
}
#endif

#endif
