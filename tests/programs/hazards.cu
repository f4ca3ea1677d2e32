/* Kernels that a careless replay would break. Each adds 1 to some counters in every round, so the
 * least and the greatest counter must both end at the number of rounds.
 *
 *     hazards CASE ROUNDS */
#include <algorithm>
#include <string.h>

#include "tests/programs/require.h"

#define THREADS 256
#define PATIENCE_CYCLES 30000000000LL /* some 15 s: a missed flag must not hang the GPU */

struct hazard {
    const char *name;
    void (*run)(int rounds);
};

static void round_end(void)
{
    REQUIRE(cudaGetLastError());
    REQUIRE(cudaDeviceSynchronize());
}

static int *counters_allocate(size_t count)
{
    return (int *)device_zeros(count * sizeof(int));
}

static void counters_print(const int *counters, size_t count)
{
    int *copy = new int[count];
    REQUIRE(cudaMemcpy(copy, counters, count * sizeof *copy, cudaMemcpyDefault));
    printf("least: %d\n", *std::min_element(copy, copy + count));
    printf("greatest: %d\n", *std::max_element(copy, copy + count));
    delete[] copy;
}

__global__ void increment(int *counters)
{
    counters[blockIdx.x * THREADS + threadIdx.x] += 1;
}

static void increment_loop(int *counters, size_t count, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        increment<<<count / THREADS, THREADS>>>(counters);
        round_end();
    }
    counters_print(counters, count);
}

static void in_place_run(int rounds)
{
    size_t count = 1 << 20;
    increment_loop(counters_allocate(count), count, rounds);
}

static void managed_run(int rounds)
{
    int *counters;
    REQUIRE(cudaMallocManaged(&counters, THREADS * sizeof *counters));
    memset(counters, 0, THREADS * sizeof *counters);
    increment_loop(counters, THREADS, rounds);
}

static void mapped_run(int rounds)
{
    int *host, *counters;
    REQUIRE(cudaHostAlloc(&host, THREADS * sizeof *host, cudaHostAllocMapped));
    memset(host, 0, THREADS * sizeof *host);
    REQUIRE(cudaHostGetDevicePointer(&counters, host, 0));
    increment_loop(counters, THREADS, rounds);
}

__device__ int global_counter;

/* No parameter and no allocation of the program's leads to the counter. */
__global__ void increment_global(void)
{
    global_counter += 1;
}

static void global_run(int rounds)
{
    int counter;
    for (int round = 0; round < rounds; round++) {
        increment_global<<<1, 1>>>();
        round_end();
    }
    REQUIRE(cudaMemcpyFromSymbol(&counter, global_counter, sizeof counter));
    printf("least: %d\ngreatest: %d\n", counter, counter);
}

/* No parameter points into the allocation that is written. */
__global__ void increment_through(int *const *table)
{
    table[blockIdx.x][threadIdx.x] += 1;
}

static void pointer_table_run(int rounds)
{
    enum {
        ROWS = 4096,
    };
    static int *rows[ROWS];
    int *counters = counters_allocate(ROWS * THREADS);
    int **table = (int **)device_zeros(sizeof rows);
    for (int i = 0; i < ROWS; i++)
        rows[i] = counters + i * THREADS;
    REQUIRE(cudaMemcpy(table, rows, sizeof rows, cudaMemcpyHostToDevice));
    for (int round = 0; round < rounds; round++) {
        increment_through<<<ROWS, THREADS>>>(table);
        round_end();
    }
    counters_print(counters, ROWS * THREADS);
}

__global__ void flag_wait(const volatile int *flag, int value, int *counter)
{
    long long start = clock64();
    while (*flag != value)
        if (clock64() - start > PATIENCE_CYCLES)
            return;
    *counter += 1;
}

__global__ void flag_set(volatile int *flag, int value)
{
    *flag = value;
}

static void spin_run(int rounds)
{
    cudaStream_t waiter, setter;
    cudaFuncAttributes attributes;
    int *flag = counters_allocate(1), *counter = counters_allocate(1);
    REQUIRE(cudaStreamCreateWithFlags(&waiter, cudaStreamNonBlocking));
    REQUIRE(cudaStreamCreateWithFlags(&setter, cudaStreamNonBlocking));
    /* Loading a kernel lazily waits for running ones, which here would be a deadlock. */
    REQUIRE(cudaFuncGetAttributes(&attributes, flag_wait));
    REQUIRE(cudaFuncGetAttributes(&attributes, flag_set));
    for (int round = 1; round <= rounds; round++) {
        flag_wait<<<1, 1, 0, waiter>>>(flag, round, counter);
        flag_set<<<1, 1, 0, setter>>>(flag, round);
        round_end();
    }
    counters_print(counter, 1);
}

int main(int argc, char **argv)
{
    static const struct hazard hazards[] = {
        {"in-place", in_place_run}, {"global", global_run},   {"pointer-table", pointer_table_run},
        {"spin", spin_run},         {"managed", managed_run}, {"mapped", mapped_run},
    };
    for (const struct hazard &hazard : hazards) {
        if (argc == 3 && strcmp(argv[1], hazard.name) == 0) {
            require_gpu();
            hazard.run(atoi(argv[2]));
            return EXIT_SUCCESS;
        }
    }
    fputs("usage: hazards in-place|global|pointer-table|spin|managed|mapped ROUNDS\n", stderr);
    return EXIT_USAGE;
}
