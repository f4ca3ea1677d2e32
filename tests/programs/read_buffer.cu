/* Kernels that read 4 to 128 MB and write almost nothing, so that their times show the cache's
 * state.
 *
 *     read_buffer loop     each on its own buffer, with a synchronize after the four
 *     read_buffer pinned   the same, with the 16 MB made to persist in L2
 *     read_buffer repeat   each on one buffer, back to back: truly hot
 *     read_buffer rotate   each through 2 GB, back to back: truly cold */
#include <string.h>

#include "tests/programs/read_kernels.cu"
#include "tests/programs/require.h"

#define MEGABYTE ((size_t)1 << 20)
#define ALL_MEGABYTES 2048
#define WARPS (128 * READ_BLOCKS_A_MEGABYTE * READ_THREADS / 32)

struct size {
    void (*kernel)(const uint4 *, unsigned *);
    size_t megabytes;
};

static const struct size sizes[] = {{read_4, 4}, {read_16, 16}, {read_32, 32}, {read_128, 128}};
static char *memory;
static unsigned *sums;
static cudaStream_t stream;

static void size_launch(const struct size &size, size_t buffer)
{
    char *start = memory + buffer * size.megabytes % ALL_MEGABYTES * MEGABYTE;
    size.kernel<<<size.megabytes * READ_BLOCKS_A_MEGABYTE, READ_THREADS, 0, stream>>>(
        (uint4 *)start, sums);
}

static void buffer_pin(const struct size &size)
{
    cudaStreamAttrValue policy = {};
    int most;
    size_t bytes = size.megabytes * MEGABYTE;
    policy.accessPolicyWindow = {memory + bytes, bytes, 1, cudaAccessPropertyPersisting,
                                 cudaAccessPropertyStreaming};
    REQUIRE(cudaDeviceGetAttribute(&most, cudaDevAttrMaxPersistingL2CacheSize, 0));
    REQUIRE(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, most));
    REQUIRE(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &policy));
}

static void steps_run(void)
{
    for (int step = 0; step < 24; step++) {
        for (const struct size &size : sizes)
            size_launch(size, 1);
        REQUIRE(cudaStreamSynchronize(stream));
    }
}

static void runs_give(bool rotates)
{
    for (const struct size &size : sizes)
        for (size_t i = 0; i < 1024; i++)
            size_launch(size, rotates ? i : 1);
}

static void result_print(void)
{
    static unsigned host_sums[WARPS];
    unsigned long long total = 0;
    size_t set_aside;
    REQUIRE(cudaStreamSynchronize(stream));
    REQUIRE(cudaMemcpy(host_sums, sums, sizeof host_sums, cudaMemcpyDeviceToHost));
    REQUIRE(cudaDeviceGetLimit(&set_aside, cudaLimitPersistingL2CacheSize));
    for (unsigned sum : host_sums)
        total += sum;
    printf("result: %llu\nset aside: %zu\n", total, set_aside);
}

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";
    bool pins = strcmp(mode, "pinned") == 0, rotates = strcmp(mode, "rotate") == 0;
    bool loops = pins || strcmp(mode, "loop") == 0;
    if (!loops && !rotates && strcmp(mode, "repeat") != 0) {
        fputs("usage: read_buffer loop|pinned|repeat|rotate\n", stderr);
        return EXIT_USAGE;
    }
    require_gpu();
    size_t bytes = (rotates ? ALL_MEGABYTES : 256) * MEGABYTE;
    memory = (char *)device_zeros(bytes);
    sums = (unsigned *)device_zeros(WARPS * sizeof *sums);
    REQUIRE(cudaStreamCreate(&stream));
    REQUIRE(cudaMemset(memory, 1, bytes));
    if (pins)
        buffer_pin(sizes[1]);
    if (loops)
        steps_run();
    else
        runs_give(rotates);
    result_print();
    return EXIT_SUCCESS;
}
