/* Takes turns as turns.py does. A token is a thousand kernels that count themselves on the GPU, and
 * a synchronize. They are one graph, unless there is an argument. */
#include "tests/programs/require.h"

#include <chrono>

#define KERNELS 1000

__global__ void count_first(unsigned long long *count)
{
    ++*count;
}

__global__ void count_next(unsigned long long *count)
{
    ++*count;
}

static void token_launch(unsigned long long *count, cudaStream_t stream)
{
    count_first<<<1, 1, 0, stream>>>(count);
    for (int i = 1; i < KERNELS; i++)
        count_next<<<1, 1, 0, stream>>>(count);
}

int main(int argc, char **)
{
    unsigned long long *count, counted;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    require_gpu();
    REQUIRE(cudaMalloc(&count, sizeof *count));
    REQUIRE(cudaStreamCreate(&stream));
    REQUIRE(cudaMemsetAsync(count, 0, sizeof *count, stream));
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    token_launch(count, stream);
    REQUIRE(cudaStreamEndCapture(stream, &graph));
    REQUIRE(cudaGraphInstantiate(&exec, graph, 0));
    for (char line[32]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        auto start = std::chrono::steady_clock::now();
        for (long tokens = strtol(line, NULL, 10); tokens > 0; tokens--) {
            if (argc > 1)
                token_launch(count, stream);
            else
                REQUIRE(cudaGraphLaunch(exec, stream));
            REQUIRE(cudaStreamSynchronize(stream));
        }
        std::chrono::nanoseconds spent = std::chrono::steady_clock::now() - start;
        printf("ns: %lld\n", (long long)spent.count());
    }
    REQUIRE(cudaMemcpy(&counted, count, sizeof counted, cudaMemcpyDeviceToHost));
    printf("kernels: %llu\n", counted);
    return 0;
}
