/* Work that overlaps: kernels that wait for one another, and threads. */
#include "tests/host/scenarios/gpu.h"

#include <pthread.h>
#include <unistd.h>

#define THREADS 4
#define LAUNCHES 25

/* The first kernel ends only once the second has been launched. */
SCENARIO(peers)
{
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES);
    CUstream waiting = stream_new(), raising = stream_new();
    launch("await_flag", x, WORDS, waiting);
    if (variant_is("destroyed"))
        CHECK(cuStreamDestroy(waiting));
    if (variant_is("allocates"))
        CHECK(cuMemAlloc(&(CUdeviceptr){0}, BYTES));
    launch("raise_flag", x, WORDS, raising);
    show("x", x, WORDS);
}

static pthread_barrier_t barrier;

static void *raiser_main(void *x)
{
    CHECK(cuCtxSetCurrent(context));
    CUstream stream = stream_new();
    pthread_barrier_wait(&barrier);
    launch("raise_flag", *(CUdeviceptr *)x, WORDS, stream);
    return NULL;
}

/* One thread is inside a synchronize that only another thread's launch can end. */
SCENARIO(peer_thread)
{
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES);
    CUstream stream = stream_new();
    pthread_t raiser;
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&raiser, NULL, raiser_main, &x));
    launch("await_flag", x, WORDS, stream);
    pthread_barrier_wait(&barrier);
    CHECK(cuStreamSynchronize(stream));
    CHECK(pthread_join(raiser, NULL));
    show("x", x, WORDS);
}

SCENARIO(collective)
{
    simple_job("ncclDevKernel_AllReduce", 1);
}

/* Nothing has waited for the first stream when the second one's kernel is launched. */
SCENARIO(two_streams)
{
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES), y = buffer_new(BYTES);
    CUstream first = stream_new(), second = stream_new();
    launch("chatty", x, WORDS, first);
    if (variant_is("destroyed"))
        CHECK(cuStreamDestroy(first));
    launch("increment", y, WORDS, second);
    show("x", x, WORDS);
    show("y", y, WORDS);
}

static void slow_launch_delay(void)
{
    uint64_t before = standin_counters().device_bytes;
    pthread_barrier_wait(&barrier);
    usleep(200000);
    result("allocated_meanwhile", (int64_t)(standin_counters().device_bytes - before));
}

static void *slow_main(void *y)
{
    CHECK(cuCtxSetCurrent(context));
    standin_delay_next_launch(slow_launch_delay);
    launch("chatty", *(CUdeviceptr *)y, WORDS, stream_new());
    return NULL;
}

/* A launch is made while another thread's is in the driver, and in no stream yet. */
SCENARIO(slow_launch)
{
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES), y = buffer_new(BYTES);
    pthread_t slow;
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&slow, NULL, slow_main, &y));
    pthread_barrier_wait(&barrier);
    launch("increment", x, WORDS, NULL);
    CHECK(pthread_join(slow, NULL));
    show("x", x, WORDS);
    show("y", y, WORDS);
}

static void *worker_main(void *x)
{
    CHECK(cuCtxSetCurrent(context));
    CUstream stream = variant_is("per_thread") ? CU_STREAM_PER_THREAD : stream_new();
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < LAUNCHES; i++) {
        launch("increment", *(CUdeviceptr *)x, WORDS, stream);
        if (i % 5 == 0)
            CHECK(cuStreamSynchronize(stream));
    }
    return NULL;
}

SCENARIO(threads)
{
    gpu_start();
    CUdeviceptr buffers[THREADS];
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        buffers[i] = buffer_new(BYTES);
        CHECK(pthread_create(&threads[i], NULL, worker_main, &buffers[i]));
    }
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL));
    for (int i = 0; i < THREADS; i++)
        show("x", buffers[i], WORDS);
}
