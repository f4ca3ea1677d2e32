/* Launches row_sums in a loop, on about 150 MB, which takes an H100 50 us.
 *
 *     summing BLOCKS...    each step has a launch for each BLOCKS, in percent of the rows */
#include <vector>

#include "tests/programs/ab/row_sums.cu"
#include "tests/programs/require.h"

#define ROWS 4600
#define MOST_PERCENT 130
#define STEPS 400

__global__ void fill(float *x)
{
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    x[at] = (float)(at * 2654435761U >> 8) / (1 << 24) - 0.25F;
}

int main(int argc, char **argv)
{
    size_t elements = (size_t)ROWS * MOST_PERCENT / 100 * ROW_SUMS_COLUMNS;
    std::vector<float> host_sums(ROWS);
    double total = 0;
    require_gpu();
    float *x = (float *)device_zeros(elements * sizeof *x);
    float *sums = (float *)device_zeros(ROWS * sizeof *sums);
    fill<<<elements / ROW_SUMS_THREADS, ROW_SUMS_THREADS>>>(x);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 1; i < argc; i++) {
            if (atoi(argv[i]) < 1 || atoi(argv[i]) > MOST_PERCENT)
                return EXIT_USAGE;
            row_sums<<<ROWS * atoi(argv[i]) / 100, ROW_SUMS_THREADS>>>(sums, x, ROWS);
        }
        REQUIRE(cudaDeviceSynchronize());
    }
    REQUIRE(cudaMemcpy(host_sums.data(), sums, ROWS * sizeof *sums, cudaMemcpyDeviceToHost));
    for (float sum : host_sums)
        total += sum;
    printf("result: %.17g\n", total);
    return EXIT_SUCCESS;
}
