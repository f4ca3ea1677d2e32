/* A kernel in the first stream waits for one that is launched after it, in each other stream in
 * turn. Prints the streams for which it gave up. The argument is the number of streams. */
#include "tests/programs/require.h"

#include <vector>

#define PATIENCE_CYCLES 500000000

__global__ void flag_await(volatile int *flag, int *gave_up)
{
    for (long long start = clock64(); !*flag && clock64() - start < PATIENCE_CYCLES;) {
    }
    *gave_up = !*flag;
}

__global__ void flag_raise(volatile int *flag)
{
    *flag = 1;
}

int main(int argc, char **argv)
{
    std::vector<cudaStream_t> streams(argc > 1 ? strtoul(argv[1], NULL, 10) : 2);
    int *flags, gave_up;
    require_gpu();
    REQUIRE(cudaMalloc(&flags, 2 * sizeof *flags));
    for (cudaStream_t &stream : streams)
        REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    /* Loading a kernel may wait for the GPU. */
    flag_raise<<<1, 1>>>(flags);
    flag_await<<<1, 1>>>(flags, flags + 1);
    printf("gave up: [");
    for (size_t other = 1; other < streams.size(); other++) {
        REQUIRE(cudaMemset(flags, 0, sizeof *flags));
        REQUIRE(cudaDeviceSynchronize());
        flag_await<<<1, 1, 0, streams[0]>>>(flags, flags + 1);
        flag_raise<<<1, 1, 0, streams[other]>>>(flags);
        REQUIRE(cudaDeviceSynchronize());
        REQUIRE(cudaMemcpy(&gave_up, flags + 1, sizeof gave_up, cudaMemcpyDeviceToHost));
        if (gave_up)
            printf(" %zu", other);
    }
    printf(" ]\n");
    return 0;
}
