/* A loop of steps, and a tiny model that is loaded from a safetensors file. */
#include "tests/host/scenarios/gpu.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define STEPS (variant_is("long") ? 500 : 5)
#define REQUEST_STEPS 50
#define LAYERS 3
#define ELEMENTS 2048
#define CHECKPOINT "model.safetensors"

SCENARIO(loop)
{
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES);
    for (int step = 0; step < STEPS; step++) {
        launch("increment", x, WORDS, NULL);
        launch("triple", x, WORDS, NULL);
        if (!variant_is("unsynchronized"))
            CHECK(cuCtxSynchronize());
    }
    show("x", x, WORDS);
}

/* Exact in bf16, so that a cast is a shift. The last two layers may start alike, or be twins. */
static void weights_fill(float weights[LAYERS][ELEMENTS])
{
    for (int layer = 0; layer < LAYERS; layer++)
        for (int i = 0; i < ELEMENTS; i++)
            weights[layer][i] = (float)((layer * 37 + i) % 128) / 64;
    if (variant_is("alike") || variant_is("twins"))
        memcpy(weights[2], weights[1], sizeof weights[1] / (variant_is("alike") ? 2 : 1));
}

static size_t header_write(char *header, size_t size)
{
    size_t bytes = ELEMENTS * sizeof(float), beyond = variant_is("outside") ? 1 << 30 : 0;
    size_t length = snprintf(header, size, "{\"__metadata__\":{\"format\":\"pt\"}");
    for (size_t layer = 0; layer < LAYERS; layer++)
        length += snprintf(header + length, size - length,
                           ",\"layers.%zu.proj.weight\":{\"dtype\":\"F32\",\"shape\":[32,64],"
                           "\"data_offsets\":[%zu,%zu]}",
                           layer, beyond + layer * bytes, beyond + (layer + 1) * bytes);
    length += snprintf(header + length, size - length, "}");
    if (variant_is("garbled"))
        memset(header + 1, ']', 20);
    return length;
}

static void checkpoint_write(float weights[LAYERS][ELEMENTS])
{
    char header[1024];
    uint64_t length = header_write(header, sizeof header);
    uint64_t claimed = variant_is("overlong") ? UINT64_MAX - 3 : length;
    FILE *file = fopen(CHECKPOINT, "we");
    REQUIRE(file);
    fwrite(&claimed, sizeof claimed, 1, file);
    fwrite(header, 1, length, file);
    fwrite(weights, sizeof *weights, LAYERS, file);
    CHECK(fclose(file));
}

/* Loaders leave the file mapped, which is how a profiler can find it. */
static void checkpoint_map(void)
{
    int file = open(CHECKPOINT, O_RDONLY | O_CLOEXEC);
    REQUIRE(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0) != MAP_FAILED);
    CHECK(close(file));
}

static CUdeviceptr weight_upload(const float values[ELEMENTS])
{
    uint16_t halves[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++)
        memcpy(&halves[i], (const char *)&values[i] + sizeof *halves, sizeof *halves);
    size_t bytes = variant_is("bf16") ? sizeof halves : ELEMENTS * sizeof *values;
    CUdeviceptr weight;
    CHECK(cuMemAlloc(&weight, bytes));
    CHECK(cuMemcpyHtoD(weight, variant_is("bf16") ? (const void *)halves : values, bytes));
    return weight;
}

/* With "straying", some passes differ from the one before. */
static void forward(const CUdeviceptr weights[LAYERS], CUdeviceptr x, CUstream stream)
{
    static int passes;
    standin_behave(
        (struct standin_behaviour){.is_contended = variant_is("contended") && passes == 3});
    for (int layer = 0; layer < LAYERS; layer++) {
        bool strays = variant_is("straying") && (passes + layer) % 7 == 0;
        launch("reader", weights[layer], 1, stream);
        if (strays && passes % 2)
            launch("reader", x, 1, stream);
        launch(strays ? "triple" : "increment", x, WORDS, stream);
    }
    passes++;
}

static void forward_as_graph(const CUdeviceptr weights[LAYERS], CUdeviceptr x, CUstream stream)
{
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    forward(weights, x, stream);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    for (int step = 0; step < STEPS; step++) {
        standin_behave(
            (struct standin_behaviour){.is_contended = variant_is("contended") && step == 0});
        CHECK(cuGraphLaunch(exec, stream));
    }
    CHECK(cuGraphExecDestroy(exec));
    CHECK(cuGraphDestroy(graph));
}

static void model_load(CUdeviceptr weights[LAYERS])
{
    static float values[LAYERS][ELEMENTS];
    weights_fill(values);
    checkpoint_write(values);
    if (!variant_is("unmapped"))
        checkpoint_map();
    gpu_start();
    for (int layer = 0; layer < LAYERS; layer++)
        weights[layer] = weight_upload(values[layer]);
}

SCENARIO(model)
{
    CUdeviceptr weights[LAYERS];
    model_load(weights);
    CUdeviceptr x = buffer_new(BYTES);
    if (variant_is("graph"))
        forward_as_graph(weights, x, stream_new());
    else
        for (int step = 0; step < STEPS; step++)
            forward(weights, x, NULL);
    show("x", x, WORDS);
}

/* A prompt of 8 tokens, and then one token a step until the next request. */
SCENARIO(generate)
{
    CUdeviceptr weights[LAYERS];
    model_load(weights);
    CUdeviceptr in = buffer_new(BYTES), out = buffer_new(BYTES);
    multiply_function *multiply = multiplier_open("libmultiplier.so");
    for (int step = 0; step < STEPS; step++)
        for (int layer = 0; layer < LAYERS; layer++)
            CHECK(multiply(32, step % REQUEST_STEPS ? 1 : 8, 64, weights[layer], in, out, NULL));
    show("out", out, WORDS);
}

/* The code that takes a weight also runs with none, and not as often in each step. */
SCENARIO(uneven)
{
    CUdeviceptr weights[LAYERS];
    model_load(weights);
    CUdeviceptr in = buffer_new(BYTES), out = buffer_new(BYTES);
    multiply_function *multiply = multiplier_open("libmultiplier.so");
    for (int step = 0; step < STEPS; step++) {
        launch("increment", weights[0], 0, NULL);
        for (int i = -(step % 3); i < LAYERS - 1; i++) {
            CUdeviceptr operand = i < 0 ? in : weights[i + 1];
            if (variant_is("products"))
                CHECK(multiply(i < 0 ? 8 : 32, 1, 64, operand, in, out, NULL));
            else
                launch("reader", operand, 1, NULL);
        }
    }
    show("out", out, WORDS);
}

/* Each step changes the last word of a weight. With "puts_back", it then undoes that itself, as
 * merging and unmerging an adapter does. */
SCENARIO(train)
{
    CUdeviceptr weights[LAYERS];
    model_load(weights);
    CUdeviceptr last = weights[0] + (ELEMENTS - 1) * sizeof(float);
    CHECK(cuMemsetD32Async(last, 3, 1, NULL));
    for (int step = 0; step < STEPS; step++) {
        for (int layer = 0; layer < LAYERS; layer++)
            launch("reader", weights[layer], 1, NULL);
        launch("twice", last, 1, NULL);
        if (variant_is("puts_back"))
            launch("halve", last, 1, NULL);
        CHECK(cuCtxSynchronize());
    }
    show("weight", last, 1);
}
