/* One graph with all that a replay of its nodes has to get right: nodes that are added in another
 * order than they run in, a child graph that was captured from cuBLAS, copies to and from the host,
 * and updates between launches. With "branched", two of its kernels run side by side.
 *
 * Each launch does x = 2 (x + upload + fill), by way of a product with twice the identity. */
#include <cublas_v2.h>
#include <initializer_list>
#include <string.h>

#include "tests/programs/require.h"

#define SIDE 64
#define ELEMENTS (SIDE * SIDE)
#define BYTES (ELEMENTS * sizeof(float))
#define ROUNDS 6

static float *x, *sum, *staged, *filled, *doubler, *host_in, *host_out;

__global__ void add_staged(float *out, const float *a, const float *b)
{
    int i = blockIdx.x * SIDE + threadIdx.x;
    out[i] = a[i] + b[i];
}

__global__ void add_filled(float *out, const float *a, const float *b)
{
    int i = blockIdx.x * SIDE + threadIdx.x;
    out[i] = a[i] + b[i];
}

static void buffers_make(void)
{
    for (float **buffer : {&x, &sum, &staged, &filled, &doubler})
        *buffer = (float *)device_zeros(BYTES);
    REQUIRE(cudaMallocHost(&host_in, BYTES));
    REQUIRE(cudaMallocHost(&host_out, BYTES));
    for (int i = 0; i < ELEMENTS; i++)
        host_in[i] = i % (SIDE + 1) ? 0 : 2;
    REQUIRE(cudaMemcpy(doubler, host_in, BYTES, cudaMemcpyHostToDevice));
}

static cudaGraph_t product_capture(cudaStream_t stream)
{
    const float one = 1, zero = 0;
    const size_t workspace = 32 << 20;
    cublasHandle_t cublas;
    cudaGraph_t graph;
    if (cublasCreate(&cublas) || cublasSetStream(cublas, stream) ||
        cublasSetWorkspace(cublas, device_zeros(workspace), workspace))
        exit(EXIT_FAILURE);
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    if (cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, doubler, SIDE, sum,
                    SIDE, &zero, x, SIDE))
        exit(EXIT_FAILURE);
    REQUIRE(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static cudaGraphNode_t kernel_add(cudaGraph_t graph, void *kernel, float *out, float *a, float *b)
{
    void *arguments[] = {&out, &a, &b};
    cudaKernelNodeParams params = {kernel, SIDE, SIDE, 0, arguments, NULL};
    cudaGraphNode_t node;
    REQUIRE(cudaGraphAddKernelNode(&node, graph, NULL, 0, &params));
    return node;
}

static void edge_add(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to)
{
#if CUDART_VERSION >= 13000
    REQUIRE(cudaGraphAddDependencies(graph, &from, &to, NULL, 1));
#else
    REQUIRE(cudaGraphAddDependencies(graph, &from, &to, 1));
#endif
}

static cudaMemsetParams fill_with(float value)
{
    cudaMemsetParams params = {filled, 0, 0, sizeof value, ELEMENTS, 1};
    memcpy(&params.value, &value, sizeof value);
    return params;
}

/* Last to first. Returns the memset's node. */
static cudaGraphNode_t graph_build(cudaGraph_t graph, cudaGraph_t child, bool branched)
{
    cudaGraphNode_t download, product, fill, upload;
    cudaMemsetParams zeros = fill_with(0);
    REQUIRE(cudaGraphAddMemcpyNode1D(&download, graph, NULL, 0, host_out, x, BYTES,
                                     cudaMemcpyDeviceToHost));
    REQUIRE(cudaGraphAddChildGraphNode(&product, graph, NULL, 0, child));
    cudaGraphNode_t second = kernel_add(graph, (void *)add_filled, sum, sum, filled);
    cudaGraphNode_t first = kernel_add(graph, (void *)add_staged, sum, x, staged);
    REQUIRE(cudaGraphAddMemsetNode(&fill, graph, NULL, 0, &zeros));
    REQUIRE(cudaGraphAddMemcpyNode1D(&upload, graph, NULL, 0, staged, host_in, BYTES,
                                     cudaMemcpyHostToDevice));
    edge_add(graph, upload, first);
    edge_add(graph, fill, second);
    edge_add(graph, first, second);
    edge_add(graph, second, product);
    edge_add(graph, product, download);
    if (branched)
        kernel_add(graph, (void *)add_staged, (float *)device_zeros(BYTES), doubler, doubler);
    return fill;
}

int main(int argc, char **argv)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    require_gpu();
    buffers_make();
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    REQUIRE(cudaGraphCreate(&graph, 0));
    bool branched = argc > 1 && strcmp(argv[1], "branched") == 0;
    cudaGraphNode_t fill = graph_build(graph, product_capture(stream), branched);
    REQUIRE(cudaGraphInstantiate(&exec, graph, 0));
    REQUIRE(cudaDeviceSynchronize());

    float expected = 0;
    int wrong = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        cudaMemsetParams update = fill_with((float)round);
        REQUIRE(cudaGraphExecMemsetNodeSetParams(exec, fill, &update));
        for (int i = 0; i < ELEMENTS; i++)
            host_in[i] = 10.0F * (float)round;
        REQUIRE(cudaGraphLaunch(exec, stream));
        REQUIRE(cudaStreamSynchronize(stream));
        expected = 2 * (expected + 11.0F * (float)round);
        for (int i = 0; i < ELEMENTS; i++)
            wrong += host_out[i] != expected;
    }
    printf("rounds: %d\nwrong: %d\n", ROUNDS, wrong);
    return EXIT_SUCCESS;
}
