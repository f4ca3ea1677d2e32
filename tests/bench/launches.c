/* What the shim adds to a launch that is only counted, against the stand-in driver:
 *
 *     LD_PRELOAD=build/libkshim.so build/tests/programs/bench_launches [THREADS]
 *
 * Rounds through the shim alternate with rounds that call the driver's own function. Times are of
 * each thread's processor clock, so they hold with more threads than cores. */
#include "tests/standin/standin.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MAX_THREADS 32
#define KERNELS 3
#define STEP_LAUNCHES 700
#define ROUND_STEPS 1000
#define WARM_UP_ROUNDS 2
#define ROUNDS 21
#define STUDENT_95 2.09 /* for ROUNDS */

typedef __typeof__(cuLaunchKernel) launcher;

static CUcontext context;
static CUfunction functions[KERNELS];
static CUdeviceptr buffer;
static launcher *direct;
static pthread_barrier_t start;

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "bench_launches: %s failed\n", what);
        exit(EXIT_FAILURE);
    }
}

static bool idle(const struct standin_launch *launch)
{
    return launch;
}

static double thread_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double round_ns(launcher *launch, CUstream stream)
{
    void *params[] = {&buffer};
    double begun = thread_ns();
    for (int step = 0; step < ROUND_STEPS; step++) {
        for (int i = 0; i < STEP_LAUNCHES; i++)
            launch(functions[i ? 1 + i % 2 : 0], 1 + i, 1, 1, 32, 1, 1, 0, stream, params, NULL);
        if (launch != direct)
            cuStreamSynchronize(stream);
    }
    return (thread_ns() - begun) / (ROUND_STEPS * STEP_LAUNCHES);
}

static void *thread_main(void *unused)
{
    CUstream stream = NULL;
    require(!cuCtxSetCurrent(context) && !cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING),
            "set-up");
    double sum = 0, squares = 0;
    for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
        pthread_barrier_wait(&start);
        double added = round_ns(cuLaunchKernel, stream) - round_ns(direct, stream);
        sum += round < 0 ? 0 : added;
        squares += round < 0 ? 0 : added * added;
    }
    double mean = sum / ROUNDS, variance = (squares - sum * mean) / (ROUNDS - 1);
    printf("%.1f ± %.1f ns a launch\n", mean, STUDENT_95 * sqrt(variance / ROUNDS));
    return unused;
}

static void driver_start(void)
{
    static const struct standin_kernel kernels[KERNELS + 1] = {
        {"opening", idle, {8}}, {"odd", idle, {8}}, {"even", idle, {8}}};
    static const struct standin_code code = {.kernels = kernels};
    CUmodule module = NULL;
    standin_define(&code);
    require(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context) &&
                !cuModuleLoadData(&module, "code") && !cuMemAlloc(&buffer, sizeof buffer),
            "starting the stand-in");
    for (int i = 0; i < KERNELS; i++)
        require(!cuModuleGetFunction(&functions[i], module, kernels[i].name), kernels[i].name);
    standin_behave((struct standin_behaviour){.discards_kernels = true});
    direct = standin_launch_function();
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    pthread_t threads[MAX_THREADS];
    require(count > 0 && count <= MAX_THREADS, "reading the number of threads");
    driver_start();
    pthread_barrier_init(&start, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        require(!pthread_create(&threads[i], NULL, thread_main, NULL), "pthread_create");
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return EXIT_SUCCESS;
}
