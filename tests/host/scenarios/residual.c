/* A network of two residual blocks, in fp32, loaded from a checkpoint. It prints the bits of the
 * last step's output. The layers are in residual.h.
 *
 * With "graph" every step is a graph. With "copied_bias", `up` is cuBLAS's too, and adds to a copy
 * of its bias. With "split", the activation takes two launches. With "failing", the graph is
 * launched once more, and the driver rejects the fourth kernel that it is given then. */
#include "tests/host/scenarios/residual.h"

#include "tests/host/checkpoint_writer.h"
#include "tests/host/scenarios/gpu.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

struct arguments {
    float *y;
    const float *x, *weight, *bias;
};

static const struct arguments *arguments_of(const struct standin_launch *launch)
{
    return (const void *)launch->params;
}

static bool weigh(const struct standin_launch *launch)
{
    const struct arguments *given = arguments_of(launch);
    for (int i = 0; i < VALUES; i++)
        given->y[i] = given->x[i] * given->weight[i % WIDTH];
    return true;
}

static bool linear(const struct standin_launch *launch)
{
    const struct arguments *given = arguments_of(launch);
    for (int i = 0; i < VALUES; i++) {
        given->y[i] = given->bias[i % WIDTH];
        for (int k = 0; k < WIDTH; k++)
            given->y[i] += given->x[i / WIDTH * WIDTH + k] * given->weight[k * WIDTH + i % WIDTH];
    }
    return true;
}

static bool spread(const struct standin_launch *launch)
{
    const struct arguments *given = arguments_of(launch);
    for (int i = 0; i < VALUES; i++)
        given->y[i] = given->x[i % WIDTH];
    return true;
}

static bool leak(const struct standin_launch *launch, float slope)
{
    const struct arguments *given = arguments_of(launch);
    for (int i = 0; i < VALUES; i++)
        given->y[i] = given->x[i] > 0 ? given->x[i] : slope * given->x[i];
    return true;
}

static bool rectify(const struct standin_launch *launch)
{
    return leak(launch, KERNEL_SLOPE);
}

static bool rectify_gently(const struct standin_launch *launch)
{
    return leak(launch, TWIN_SLOPE);
}

static bool pass_on(const struct standin_launch *launch)
{
    return leak(launch, 1);
}

static bool idle(const struct standin_launch *launch)
{
    (void)launch;
    return true;
}

// clang-format off
#define ENTRY(name, run) {name, run, {8, 8, 8, 8}}
// clang-format on

static const struct standin_kernel kernels[] = {ENTRY("weigh", weigh),
                                                ENTRY("linear", linear),
                                                ENTRY("spread", spread),
                                                ENTRY("rectify", rectify),
                                                ENTRY("rectify_start", pass_on),
                                                ENTRY("rectify_finish", rectify),
                                                ENTRY("unruled", idle),
                                                ENTRY("rectify_gently", rectify_gently),
                                                {NULL}};

static struct {
    CUdeviceptr weights[BLOCKS][TENSORS], h, normed, hidden, between;
    float *input, *output;
    multiply_function *multiply;
    CUstream stream;
} net;

static void kernel_launch(const char *kernel, CUdeviceptr y, CUdeviceptr x, CUdeviceptr weight,
                          CUdeviceptr bias)
{
    CHECK(cuLaunchKernel(function_named(kernel), 1, 1, 1, VALUES, 1, 1, 0, net.stream,
                         (void *[]){&y, &x, &weight, &bias}, NULL));
}

static void block_give(const CUdeviceptr weights[TENSORS])
{
    kernel_launch("weigh", net.normed, net.h, weights[NORM], 0);
    if (variant_is("copied_bias")) {
        kernel_launch("spread", net.hidden, weights[UP_BIAS], 0, 0);
        CHECK(net.multiply(WIDTH, TOKENS, WIDTH, weights[UP], net.normed, net.hidden, net.stream));
    } else {
        kernel_launch("linear", net.hidden, net.normed, weights[UP], weights[UP_BIAS]);
    }
    if (variant_is("split")) {
        kernel_launch("rectify_start", net.between, net.hidden, 0, 0);
        kernel_launch("rectify_finish", net.normed, net.between, 0, 0);
    } else {
        kernel_launch("rectify", net.hidden, net.hidden, 0, 0);
    }
    CHECK(net.multiply(WIDTH, TOKENS, WIDTH, weights[DOWN],
                       variant_is("split") ? net.normed : net.hidden, net.h, net.stream));
}

static void step_give(void)
{
    CHECK(cuMemcpyAsync(net.h, (uintptr_t)net.input, VALUES * sizeof(float), net.stream));
    for (int block = 0; block < BLOCKS; block++)
        block_give(net.weights[block]);
    kernel_launch("unruled", net.h, 0, 0, 0);
    CHECK(cuMemcpyAsync((uintptr_t)net.output, net.h, VALUES * sizeof(float), net.stream));
}

static void weights_load(void)
{
    static const char *const names[TENSORS] = {"norm.weight", "mlp.up.weight", "mlp.up.bias",
                                               "mlp.down.weight"};
    static float values[BLOCKS * TENSORS][WIDTH * WIDTH];
    struct stored stored[BLOCKS * TENSORS];
    for (int i = 0; i < BLOCKS * TENSORS; i++) {
        int block = i / TENSORS, tensor = i % TENSORS;
        stored[i] =
            (struct stored){"", tensor == UP || tensor == DOWN ? WIDTH : 1, WIDTH, values[i]};
        snprintf(stored[i].name, sizeof stored[i].name, "net.%d.%s", block, names[tensor]);
        for (int at = 0; at < WIDTH * WIDTH; at++)
            values[i][at] = network_weight(block, tensor, at);
    }
    REQUIRE(checkpoint_write("net.safetensors", stored, COUNT(stored)));
    int file = open("net.safetensors", O_RDONLY | O_CLOEXEC);
    REQUIRE(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0) != MAP_FAILED);
    for (int i = 0; i < BLOCKS * TENSORS; i++) {
        CUdeviceptr *weight = &net.weights[i / TENSORS][i % TENSORS];
        CHECK(cuMemAlloc(weight, stored_bytes(&stored[i])));
        CHECK(cuMemcpyHtoD(*weight, values[i], stored_bytes(&stored[i])));
    }
}

static void network_start(void)
{
    static const struct standin_code code = {kernels, "counter", sizeof(unsigned)};
    gpu_start();
    net.multiply = multiplier_open("libmultiplier.so");
    standin_define(&code);
    CHECK(cuModuleLoadData(&module, scenario_cubin));
    weights_load();
    net.stream = stream_new();
    CUdeviceptr *buffers[] = {&net.h, &net.normed, &net.hidden, &net.between};
    for (size_t i = 0; i < COUNT(buffers); i++)
        *buffers[i] = buffer_new(VALUES * sizeof(float));
    CHECK(cuMemHostAlloc((void **)&net.input, 2UL * VALUES * sizeof(float), 0));
    net.output = net.input + VALUES;
    for (int i = 0; i < VALUES; i++)
        net.input[i] = network_input(i);
}

static void edges_remove(CUgraph graph)
{
    CUgraphNode nodes[32];
    size_t count = COUNT(nodes);
    CHECK(cuGraphGetNodes(graph, nodes, &count));
    CHECK(cuGraphRemoveDependencies_v2(graph, nodes, nodes + 1, NULL, count - 1));
}

static CUgraphExec step_capture(void)
{
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(net.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    step_give();
    CHECK(cuStreamEndCapture(net.stream, &graph));
    if (variant_is("unordered"))
        edges_remove(graph);
    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    return exec;
}

SCENARIO(residual)
{
    network_start();
    if (variant_is("cast"))
        kernel_launch("spread", net.between, net.weights[0][DOWN], 0, 0);
    CUgraphExec exec = variant_is("graph") ? step_capture() : NULL;
    if (exec && variant_is("failing")) {
        standin_fail_launch(3);
        result("failure", cuGraphLaunch(exec, net.stream));
    }
    for (int step = 0; step < NETWORK_STEPS; step++) {
        memset(net.output, 0, VALUES * sizeof(float));
        if (exec)
            CHECK(cuGraphLaunch(exec, net.stream));
        else
            step_give();
        CHECK(cuStreamSynchronize(net.stream));
    }
    for (int i = 0; i < VALUES; i++) {
        char label[16];
        uint32_t bits;
        snprintf(label, sizeof label, "h%d", i);
        memcpy(&bits, &net.output[i], sizeof bits);
        result(label, bits);
    }
    if (variant_is("killed"))
        await_signal();
}
