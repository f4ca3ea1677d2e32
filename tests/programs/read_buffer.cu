/* A kernel that reads 16 MB and writes almost nothing, so that its time shows the cache's state.
 *
 *     read_buffer loop     the same buffer, with a synchronize after each launch
 *     read_buffer repeat   the same buffer, back to back: truly hot
 *     read_buffer rotate   through 2 GB, back to back: truly cold */
#include <string.h>

#include "tests/programs/require.h"

#define BUFFER_BYTES ((size_t)16 << 20)
#define THREADS 256
#define LOADS 4
#define VECTORS (BUFFER_BYTES / sizeof(uint4))
#define BLOCKS (VECTORS / LOADS / THREADS)
#define WARPS (BLOCKS * THREADS / 32)

struct mode {
    const char *name;
    size_t buffers, launches;
    bool synchronize;
};

__global__ void read_buffer(const uint4 *buffer, unsigned *sums)
{
    unsigned thread = blockIdx.x * THREADS + threadIdx.x, sum = 0;
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        uint4 vector = buffer[i * (VECTORS / LOADS) + thread];
        sum += vector.x + vector.y + vector.z + vector.w;
    }
    sum = __reduce_add_sync(~0U, sum);
    if (thread % 32 == 0)
        sums[thread / 32] = sum;
}

static void mode_run(const struct mode *mode)
{
    static unsigned host_sums[WARPS];
    unsigned long long total = 0;
    require_gpu();
    uint4 *buffers = (uint4 *)device_zeros(mode->buffers * BUFFER_BYTES);
    unsigned *sums = (unsigned *)device_zeros(sizeof host_sums);
    REQUIRE(cudaMemset(buffers, 1, mode->buffers * BUFFER_BYTES));
    for (size_t i = 0; i < mode->launches; i++) {
        read_buffer<<<BLOCKS, THREADS>>>(buffers + i % mode->buffers * VECTORS, sums);
        REQUIRE(mode->synchronize ? cudaDeviceSynchronize() : cudaGetLastError());
    }
    REQUIRE(cudaMemcpy(host_sums, sums, sizeof host_sums, cudaMemcpyDeviceToHost));
    for (unsigned sum : host_sums)
        total += sum;
    printf("result: %llu\n", total);
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"loop", 1, 12, true},
        {"repeat", 1, 1024, false},
        {"rotate", 128, 1024, false},
    };
    for (const struct mode &mode : modes) {
        if (argc == 2 && strcmp(argv[1], mode.name) == 0) {
            mode_run(&mode);
            return EXIT_SUCCESS;
        }
    }
    fputs("usage: read_buffer loop|repeat|rotate\n", stderr);
    return EXIT_USAGE;
}
