/* Launches row_sums in a loop, on as many rows as take this GPU about 50 us.
 *
 *     summing BLOCKS...    each step has a launch for each BLOCKS, in percent of the rows */
#include <vector>

#include "tests/programs/ab/row_sums.cu"
#include "tests/programs/require.h"

#define TARGET_US 50
#define USUAL_SHARE 0.9 /* of the memory's rated speed */
#define MOST_PERCENT 130
#define STEPS 400

__global__ void fill(float *x)
{
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    x[at] = (float)(at * 2654435761U >> 8) / (1 << 24) - 0.25F;
}

static int rows_choose(void)
{
    int khz, bits;
    REQUIRE(cudaDeviceGetAttribute(&khz, cudaDevAttrMemoryClockRate, 0));
    REQUIRE(cudaDeviceGetAttribute(&bits, cudaDevAttrGlobalMemoryBusWidth, 0));
    double bytes = TARGET_US * USUAL_SHARE * 2 * khz / 1e3 * bits / 8;
    return (int)(bytes / (ROW_SUMS_COLUMNS * sizeof(float)) / 50 + 0.5) * 50;
}

int main(int argc, char **argv)
{
    require_gpu();
    int rows = rows_choose();
    size_t elements = (size_t)rows * MOST_PERCENT / 100 * ROW_SUMS_COLUMNS;
    std::vector<float> host_sums(rows);
    double total = 0;
    float *x = (float *)device_zeros(elements * sizeof *x);
    float *sums = (float *)device_zeros(rows * sizeof *sums);
    fill<<<elements / ROW_SUMS_THREADS, ROW_SUMS_THREADS>>>(x);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 1; i < argc; i++) {
            if (atoi(argv[i]) < 1 || atoi(argv[i]) > MOST_PERCENT)
                return EXIT_USAGE;
            row_sums<<<rows * atoi(argv[i]) / 100, ROW_SUMS_THREADS>>>(sums, x, rows);
        }
        REQUIRE(cudaDeviceSynchronize());
    }
    REQUIRE(cudaMemcpy(host_sums.data(), sums, rows * sizeof *sums, cudaMemcpyDeviceToHost));
    for (float sum : host_sums)
        total += sum;
    printf("result: %.17g\n", total);
    return EXIT_SUCCESS;
}
