/* Ways for a process to multiply, and to end. */
#include "tests/host/scenarios/gpu.h"

#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define SELF "/proc/self/exe"

static char *const simple_arguments[] = {"linked", "simple", NULL};
static CUdeviceptr late_buffer;
static CUfunction late_function;

static void child_await(pid_t child)
{
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    result("child_status", status);
}

SCENARIO(fork_then_init)
{
    pid_t child = fork();
    if (child)
        child_await(child);
    simple_job(child ? "triple" : "increment", 1);
}

/* The parent forks with a launch in flight. CUDA is of no use to the child. */
SCENARIO(init_then_fork)
{
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES);
    launch("increment", x, WORDS, NULL);
    pid_t child = fork();
    if (!child) {
        result("child_init", cuInit(0));
        result("child_wait", cuCtxSynchronize());
        exit(0);
    }
    child_await(child);
    launch("triple", x, WORDS, NULL);
    show("x", x, WORDS);
}

static pthread_barrier_t barrier;

static void fork_await(void)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
}

static void *launcher_main(void *unused)
{
    standin_delay_next_launch(fork_await);
    simple_job("increment", 1);
    return unused;
}

/* Whatever locks the other thread holds in the middle of its launch stay held in the child. */
SCENARIO(fork_during_launch)
{
    pthread_t launcher;
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&launcher, NULL, launcher_main, NULL));
    pthread_barrier_wait(&barrier);
    pid_t child = fork();
    if (!child)
        exit(cuCtxSynchronize() != CUDA_ERROR_NOT_INITIALIZED);
    child_await(child);
    pthread_barrier_wait(&barrier);
    CHECK(pthread_join(launcher, NULL));
}

SCENARIO(spawn)
{
    simple_job("triple", 1);
    pid_t child;
    CHECK(posix_spawn(&child, SELF, NULL, NULL, simple_arguments, environ));
    child_await(child);
}

SCENARIO(exec)
{
    simple_job("triple", 1);
    CHECK(execv(SELF, simple_arguments));
}

SCENARIO(quick_exit)
{
    simple_job("increment", 3);
    _exit(7);
}

SCENARIO(lingers)
{
    simple_job("increment", 3);
    await_signal();
}

SCENARIO(exit_in_flight)
{
    gpu_start();
    launch(variant_is("stuck") ? "await_flag" : "increment", buffer_new(BYTES), WORDS, NULL);
    exit(7);
}

static void late_calls(void)
{
    void *params[] = {&late_buffer, &(unsigned){WORDS}};
    result("late_launch", cuLaunchKernel(late_function, 1, 1, 1, 1, 1, 1, 0, NULL, params, NULL));
    result("late_wait", cuCtxSynchronize());
    result("late_free", cuMemFree(late_buffer));
}

__attribute__((destructor)) static void late_destructor(void)
{
    if (late_buffer && variant_is("destructor"))
        late_calls();
}

/* A handler that is registered before cuInit runs after the driver's own. */
SCENARIO(late_calls)
{
    if (variant_is("before_init"))
        atexit(late_calls);
    simple_job("increment", 1);
    late_buffer = buffer_new(BYTES);
    late_function = function_named("triple");
    if (variant_is("after_init"))
        atexit(late_calls);
}

/* After the reset, the same handles and addresses stand for other things. */
SCENARIO(context_reset)
{
    gpu_start();
    buffer_new(MIB);
    launch("increment", buffer_new(BYTES), WORDS, stream_new());
    CHECK(cuDevicePrimaryCtxReset(0));
    gpu_start();
    simple_job("count_up", 1);
}

/* As a daemon does. The descriptors that it opens next must receive nothing of the trace. */
SCENARIO(closes_descriptors)
{
    simple_job("increment", 1);
    closefrom(STDERR_FILENO + 1);
    int ends[2];
    char byte;
    CHECK(pipe(ends));
    simple_job("triple", 1);
    CHECK(close(ends[1]));
    result("stray_bytes", read(ends[0], &byte, 1));
}
