/* A model with an embedding, two blocks of q, k and v, and an output layer. Its variants store and
 * load the weights in the ways that servers do. The checkpoint is named in the arguments. */
#include "tests/host/checkpoint_writer.h"
#include "tests/host/scenarios/gpu.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SIDE 16UL
#define MATRIX_BYTES (SIDE * SIDE * sizeof(float))
#define BLOCKS 2
#define PARTS 3
#define HEAD (1 + BLOCKS * PARTS)
#define MOST_TOKENS 128
#define PASSES 3

static float values[HEAD + 1][SIDE * SIDE];
static CUdeviceptr weights[HEAD + 1], norm, in, out;
static multiply_function *multiply;
static pthread_barrier_t lockstep;

static void matrix_fill(float matrix[SIDE * SIDE], int seed)
{
    for (size_t k = 0; k < SIDE * SIDE; k++)
        matrix[k] = (float)seed + (float)k / 256;
}

static void checkpoint_store(void)
{
    struct stored stored[HEAD + 1] = {{.name = "embed.weight"}, [HEAD] = {.name = "head.weight"}};
    for (int i = 0; i <= HEAD; i++) {
        int seed = i == HEAD && (variant_is("tied") || variant_is("copied")) ? 0 : i;
        matrix_fill(values[i], seed);
        if (i && i < HEAD)
            snprintf(stored[i].name, sizeof stored[i].name, "layers.%d.attn.%c.weight",
                     (i - 1) / PARTS, "qkv"[(i - 1) % PARTS]);
        stored[i].rows = stored[i].columns = SIDE;
        stored[i].values = values[i];
    }
    size_t count = variant_is("tied") ? HEAD : HEAD + 1;
    REQUIRE(checkpoint_write("m.safetensors", stored, count) &&
            checkpoint_write("m.gguf", stored, count) &&
            checkpoint_write("m-00001-of-00002.gguf", stored, 2) &&
            checkpoint_write("m-00002-of-00002.gguf", stored + 2, count - 2));
    REQUIRE(checkpoint_write("norm.gguf", &(struct stored){"norm", 1, SIDE, values[0] + 1}, 1));
    if (variant_is("cut"))
        CHECK(truncate("m.gguf", 200));
}

/* All in one buffer, with gaps unless they are fused. Shuffled, each block has q's start only. */
static void model_load(void)
{
    checkpoint_store();
    gpu_start();
    multiply = multiplier_open("libmultiplier.so");
    size_t pitch = variant_is("fused") || variant_is("shuffled") ? MATRIX_BYTES : 2 * MATRIX_BYTES;
    CUdeviceptr buffer = buffer_new(COUNT(weights) * pitch);
    for (int i = 0; i <= HEAD; i++) {
        if (variant_is("shuffled") && i % PARTS == 1 && i < HEAD)
            memset(values[i] + SIDE, 0, MATRIX_BYTES - SIDE * sizeof(float));
        CHECK(cuMemcpyHtoD(weights[i] = buffer + i * pitch, values[i], MATRIX_BYTES));
    }
    if (variant_is("tied"))
        weights[HEAD] = weights[0];
    CHECK(cuMemcpyHtoD(norm = buffer_new(BYTES), values[0] + 1, SIDE * sizeof(float)));
    in = buffer_new(sizeof(float) * MOST_TOKENS * SIDE);
    out = buffer_new(sizeof(float) * MOST_TOKENS * SIDE * PARTS);
}

static void closure_launch(const char *kernel, CUdeviceptr pointer)
{
    CUdeviceptr closure[CLOSURE_WORDS] = {[CLOSURE_WORDS / 2] = pointer};
    CHECK(cuLaunchKernel(function_named(kernel), 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){closure},
                         NULL));
}

static void forward(int tokens, int sequences)
{
    int step = variant_is("fused") || variant_is("shuffled") ? PARTS : 1;
    launch("reader", weights[0], 1, NULL);
    for (int i = 1; i < HEAD; i += step) {
        if (variant_is("junk"))
            closure_launch("closure", weights[HEAD - 1]);
        if (variant_is("own_kernels"))
            launch("reader", weights[i], 1, NULL);
        else
            CHECK(multiply((int)SIDE * step, tokens, SIDE, weights[i], in, out, NULL));
    }
    if (!variant_is("own_head")) {
        CHECK(multiply(SIDE, sequences, SIDE, weights[HEAD], in, out, NULL));
        return;
    }
    launch("reader", norm, 1, NULL);
    launch("increment", weights[HEAD], 0, NULL);
}

SCENARIO(transformer)
{
    model_load();
    if (variant_is("tuned"))
        CHECK(multiply(SIDE, 1, SIDE, weights[1 + PARTS], in, out, NULL));
    for (int pass = 0; pass < PASSES; pass++)
        forward(1, 1);
    for (int turn = 0; variant_is("then_a_loop") && turn < 5000; turn++) {
        launch("increment", in, 1, NULL);
        CHECK(cuCtxSynchronize());
    }
    show("in", in, 1);
}

/* Tokens and sequences. Without "selects", the output layer gets every token. */
SCENARIO(batches)
{
    static const int selecting[][2] = {{37, 3}, {3, 3}, {3, 3}, {9, 9}, {128, 1}, {64, 1}, {50, 1}};
    static const int plain[] = {12, 3, 3, 4, 4, 128, 64, 50};
    model_load();
    for (size_t i = 0; variant_is("selects") && i < COUNT(selecting); i++)
        forward(selecting[i][0], selecting[i][1]);
    for (size_t i = 0; !variant_is("selects") && i < COUNT(plain); i++)
        forward(plain[i], plain[i]);
    show("in", in, 1);
}

/* As ggml has it: no library, and a first kernel with a block for each token. */
SCENARIO(rows_in_grid)
{
    static const unsigned rows[] = {7, 1, 1, 9, 1};
    model_load();
    for (size_t pass = 0; pass < COUNT(rows); pass++)
        for (int i = 1; i <= HEAD; i++)
            CHECK(cuLaunchKernel(function_named("reader"), rows[pass], 1, 1, 1, 1, 1, 0, NULL,
                                 (void *[]){&weights[i], &(unsigned){1}}, NULL));
    show("in", in, 1);
}

static void *worker_main(void *stream)
{
    CHECK(cuCtxSetCurrent(context));
    for (int i = 0; i < PASSES * (HEAD + 1); i++) {
        launch("reader", weights[i % (HEAD + 1)], 1, stream);
        if (!variant_is("short_lived"))
            pthread_barrier_wait(&lockstep);
    }
    return NULL;
}

/* Two threads run the same weights in step with each other, or many come and go. */
SCENARIO(shared_model)
{
    pthread_t workers[2];
    model_load();
    CHECK(pthread_barrier_init(&lockstep, NULL, COUNT(workers)));
    for (int round = 0; round < (variant_is("short_lived") ? 20 : 1); round++) {
        for (size_t i = 0; i < COUNT(workers); i++)
            CHECK(pthread_create(&workers[i], NULL, worker_main, NULL));
        for (size_t i = 0; i < COUNT(workers); i++)
            CHECK(pthread_join(workers[i], NULL));
    }
    show("in", in, 1);
}

/* Blocks of nine matrices, and one vector that each of them reads. */
SCENARIO(shared_table)
{
    enum {
        MATRICES = 27,
        EACH = 9
    };
    static float numbers[MATRICES + 1][SIDE * SIDE];
    struct stored stored[MATRICES + 1] = {[MATRICES] = {"factors", 1, SIDE, numbers[MATRICES]}};
    CUdeviceptr places[MATRICES + 1];
    gpu_start();
    for (int i = 0; i <= MATRICES; i++) {
        matrix_fill(numbers[i], i);
        if (i == MATRICES)
            break;
        stored[i] = (struct stored){"", SIDE, SIDE, numbers[i]};
        snprintf(stored[i].name, sizeof stored[i].name, "blk.%d.%c", i / EACH, 'a' + i % EACH);
    }
    REQUIRE(checkpoint_write("m.gguf", stored, COUNT(stored)));
    for (int i = 0; i <= MATRICES; i++)
        CHECK(cuMemcpyHtoD(places[i] = buffer_new(2 * MATRIX_BYTES), numbers[i], MATRIX_BYTES));
    for (int i = 0; i < PASSES * MATRICES; i++) {
        launch("reader", places[i % MATRICES], 1, NULL);
        if (i % EACH == 3)
            launch("increment", places[MATRICES], 0, NULL);
    }
    show("first", places[0], 1);
}

/* An embedding, and blocks of a norm and a matrix, all passed inside large structs. After each
 * matrix comes a kernel whose struct still holds the first norm, or the embedding. */
SCENARIO(leftovers)
{
    enum {
        TENSORS = 13
    };
    static float numbers[TENSORS][SIDE * SIDE];
    struct stored stored[TENSORS];
    CUdeviceptr places[TENSORS];
    gpu_start();
    for (int i = 0; i < TENSORS; i++) {
        matrix_fill(numbers[i], i);
        stored[i] = (struct stored){"embed", i % 2 ? 1 : SIDE, SIDE, numbers[i]};
        if (i)
            snprintf(stored[i].name, sizeof stored[i].name, "blk.%d.%s", (i - 1) / 2,
                     i % 2 ? "norm" : "proj");
    }
    REQUIRE(checkpoint_write("m.gguf", stored, COUNT(stored)));
    for (int i = 0; i < TENSORS; i++)
        CHECK(cuMemcpyHtoD(places[i] = buffer_new(2 * MATRIX_BYTES), numbers[i], MATRIX_BYTES));
    for (int i = 0; i < PASSES * TENSORS; i++) {
        closure_launch("closure", places[i % TENSORS]);
        if (i % TENSORS && i % TENSORS % 2 == 0)
            closure_launch("other_closure", places[variant_is("embedding") ? 0 : 1]);
    }
    show("first", places[0], 1);
}

/* Blocks of a norm in a large struct and a product. After the first, a kernel's struct holds junk
 * that equals the last norm's address. With "early", that comes straight after an embedding. */
SCENARIO(junk_ahead)
{
    enum {
        TENSORS = 8
    };
    static float numbers[TENSORS + 1][SIDE * SIDE];
    struct stored stored[TENSORS + 1];
    CUdeviceptr places[TENSORS + 1];
    matrix_fill(numbers[TENSORS], TENSORS);
    stored[TENSORS] = (struct stored){"token_embd", SIDE, SIDE, numbers[TENSORS]};
    for (int i = 0; i < TENSORS; i++) {
        matrix_fill(numbers[i], i);
        stored[i] = (struct stored){"", i % 2 ? SIDE : 1, SIDE, numbers[i]};
        snprintf(stored[i].name, sizeof stored[i].name, "blk.%d.%s", i / 2,
                 i % 2 ? "proj" : "norm");
    }
    REQUIRE(checkpoint_write("m.gguf", stored, COUNT(stored)));
    gpu_start();
    multiply = multiplier_open("libmultiplier.so");
    in = buffer_new(MATRIX_BYTES);
    out = buffer_new(MATRIX_BYTES);
    for (int i = 0; i <= TENSORS; i++)
        CHECK(cuMemcpyHtoD(places[i] = buffer_new(2 * MATRIX_BYTES), numbers[i], MATRIX_BYTES));
    for (int i = 0; i < PASSES * TENSORS; i += 2) {
        if (i % TENSORS == 0 && variant_is("early")) {
            launch("reader", places[TENSORS], 1, NULL);
            closure_launch("other_closure", places[TENSORS - 2]);
        }
        closure_launch("closure", places[i % TENSORS]);
        CHECK(multiply(SIDE, 1, SIDE, places[i % TENSORS + 1], in, out, NULL));
        if (i % TENSORS == 0)
            closure_launch("other_closure", places[TENSORS - 2]);
    }
    show("in", in, 1);
}

/* A large weight is used once. Its place then lies inside a buffer that each pass fills with the
 * same numbers and changes in place. */
SCENARIO(former_weight)
{
    static float large[MIB / sizeof(float)];
    for (size_t i = 0; i < COUNT(large); i++)
        large[i] = -(float)i;
    REQUIRE(checkpoint_write("old.gguf", &(struct stored){"old", 512, 512, large}, 1));
    model_load();
    CUdeviceptr pool = buffer_new(3 * MIB);
    CHECK(cuMemcpyHtoD(pool + MIB, large, MIB));
    forward(1, 1);
    launch("reader", pool + MIB, 1, NULL);
    for (int pass = 0; pass < 6; pass++) {
        forward(1, 1);
        CHECK(cuMemsetD32Async(pool, 7, 3 * MIB / sizeof(unsigned), NULL));
        launch("increment", pool, 3 * MIB / sizeof(unsigned), NULL);
        show("pool", pool, 3 * MIB / sizeof(unsigned));
    }
}
