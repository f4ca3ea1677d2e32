#include "tests/programs/server/ops.h"

#include <cuda_bf16.h>
#include <math.h>

#define THREADS 256
#define NORM_EPSILON 1e-6f
#define ROPE_BASE 10000.0f

static __device__ float widen(bf16 value)
{
    return __bfloat162float(__ushort_as_bfloat16(value));
}

static __device__ bf16 narrow(float value)
{
    return __bfloat16_as_ushort(__float2bfloat16(value));
}

enum reduction {
    SUM,
    MAXIMUM,
};

/* A fixed tree with no atomics, so that every run gives the same bits. */
static __device__ float block_reduce(float value, enum reduction reduction)
{
    __shared__ float partial[THREADS];
    partial[threadIdx.x] = value;
    for (unsigned half = THREADS / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) {
            float a = partial[threadIdx.x], b = partial[threadIdx.x + half];
            partial[threadIdx.x] = reduction == SUM ? a + b : fmaxf(a, b);
        }
    }
    __syncthreads();
    value = partial[0];
    __syncthreads();
    return value;
}

__global__ void embed(bf16 *out, const bf16 *table, const struct input *input, int width)
{
    const bf16 *row = table + (size_t)input->tokens[blockIdx.x] * width;
    for (int i = threadIdx.x; i < width; i += THREADS)
        out[blockIdx.x * width + i] = row[i];
}

void op_embed(const struct pass *pass, bf16 *out, const bf16 *table, int width)
{
    embed<<<pass->rows, THREADS, 0, pass->stream>>>(out, table, pass->input, width);
}

__global__ void rms_norm(bf16 *out, const bf16 *in, const bf16 *weight, int width)
{
    float squares = 0;
    in += blockIdx.x * width;
    out += blockIdx.x * width;
    for (int i = threadIdx.x; i < width; i += THREADS)
        squares += widen(in[i]) * widen(in[i]);
    float scale = rsqrtf(block_reduce(squares, SUM) / width + NORM_EPSILON);
    for (int i = threadIdx.x; i < width; i += THREADS)
        out[i] = narrow(widen(in[i]) * scale * widen(weight[i]));
}

void op_rms_norm(const struct pass *pass, bf16 *out, const bf16 *in, const bf16 *weight, int groups,
                 int width)
{
    rms_norm<<<pass->rows * groups, THREADS, 0, pass->stream>>>(out, in, weight, width);
}

/* The bug applies YaRN's gain for a 16 times longer context, which this model does not have. */
__global__ void rope(bf16 *x, const struct input *input, bool bug)
{
    unsigned half = blockDim.x, i = threadIdx.x;
    bf16 *head = x + (blockIdx.y * gridDim.x + blockIdx.x) * 2 * half;
    float angle = (input->position + blockIdx.y) * powf(ROPE_BASE, -(float)i / half);
    float gain = bug ? 1 + 0.1f * logf(16) : 1;
    float cosine = gain * cosf(angle), sine = gain * sinf(angle);
    float a = widen(head[i]), b = widen(head[i + half]);
    head[i] = narrow(a * cosine - b * sine);
    head[i + half] = narrow(b * cosine + a * sine);
}

void op_rope(const struct pass *pass, bf16 *x, int heads, int head_size)
{
    rope<<<dim3(heads, pass->rows), head_size / 2, 0, pass->stream>>>(x, pass->input,
                                                                      pass->bug == BUG_ROPE_SCALE);
}

/* The bug computes "quick GELU", which differs from SiLU by one constant. */
__global__ void swiglu(bf16 *out, const bf16 *gate, const bf16 *up, int count, bool bug)
{
    int i = blockIdx.x * THREADS + threadIdx.x;
    if (i >= count)
        return;
    float x = widen(gate[i]), slope = bug ? 1.702f : 1;
    out[i] = narrow(x / (1 + expf(-slope * x)) * widen(up[i]));
}

void op_swiglu(const struct pass *pass, bf16 *out, const bf16 *gate, const bf16 *up, int width)
{
    int count = pass->rows * width;
    swiglu<<<(count + THREADS - 1) / THREADS, THREADS, 0, pass->stream>>>(
        out, gate, up, count, pass->bug == BUG_WRONG_ACTIVATION);
}

__global__ void residual_add(bf16 *residual, const bf16 *branch, int count)
{
    int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < count)
        residual[i] = narrow(widen(residual[i]) + widen(branch[i]));
}

void op_residual_add(const struct pass *pass, bf16 *residual, const bf16 *branch, int width)
{
    int count = pass->rows * width;
    residual_add<<<(count + THREADS - 1) / THREADS, THREADS, 0, pass->stream>>>(residual, branch,
                                                                                count);
}

__global__ void cache_store(bf16 *cache, const bf16 *in, const struct input *input, int width)
{
    for (int i = threadIdx.x; i < width; i += THREADS)
        cache[(input->position + blockIdx.x) * width + i] = in[blockIdx.x * width + i];
}

void op_cache_store(const struct pass *pass, bf16 *cache, const bf16 *in, int width)
{
    cache_store<<<pass->rows, THREADS, 0, pass->stream>>>(cache, in, pass->input, width);
}

/* The attention kernels have a block for each query head (x) of each row (y). */
static_assert(MAX_CONTEXT == THREADS, "scores and softmax have a thread for each position");

static __device__ unsigned query_index(void)
{
    return blockIdx.y * gridDim.x + blockIdx.x;
}

static __device__ const bf16 *cached_head(const bf16 *cache, int position, struct heads heads)
{
    int head = blockIdx.x / (heads.queries / heads.keys);
    return cache + (position * heads.keys + head) * heads.size;
}

/* The bug starts the sum from the head size instead of zero. */
__global__ void attention_scores(float *scores, const bf16 *queries, const bf16 *keys,
                                 const struct input *input, struct heads heads, bool bug)
{
    float score = -INFINITY;
    if (threadIdx.x <= input->position + blockIdx.y) {
        const bf16 *query = queries + query_index() * heads.size;
        const bf16 *key = cached_head(keys, threadIdx.x, heads);
        score = bug ? heads.size : 0;
        for (int i = 0; i < heads.size; i++)
            score += widen(query[i]) * widen(key[i]);
        score *= rsqrtf(heads.size);
    }
    scores[query_index() * MAX_CONTEXT + threadIdx.x] = score;
}

void op_attention_scores(const struct pass *pass, float *scores, const bf16 *queries,
                         const bf16 *keys, struct heads heads)
{
    attention_scores<<<dim3(heads.queries, pass->rows), THREADS, 0, pass->stream>>>(
        scores, queries, keys, pass->input, heads, pass->bug == BUG_SCORE_OFFSET);
}

__global__ void softmax(float *scores)
{
    float *score = scores + query_index() * MAX_CONTEXT + threadIdx.x;
    float power = expf(*score - block_reduce(*score, MAXIMUM));
    *score = power / block_reduce(power, SUM);
}

void op_softmax(const struct pass *pass, float *scores, struct heads heads)
{
    softmax<<<dim3(heads.queries, pass->rows), THREADS, 0, pass->stream>>>(scores);
}

__global__ void attention_mix(bf16 *out, const float *weights, const bf16 *values,
                              const struct input *input, struct heads heads)
{
    float sum = 0;
    int last = input->position + blockIdx.y;
    weights += query_index() * MAX_CONTEXT;
    for (int position = 0; position <= last; position++)
        sum += weights[position] * widen(cached_head(values, position, heads)[threadIdx.x]);
    out[query_index() * heads.size + threadIdx.x] = narrow(sum);
}

void op_attention_mix(const struct pass *pass, bf16 *out, const float *weights, const bf16 *values,
                      struct heads heads)
{
    attention_mix<<<dim3(heads.queries, pass->rows), heads.size, 0, pass->stream>>>(
        out, weights, values, pass->input, heads);
}
