#include "shim/program/gate.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static PROCESS_STATE struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    unsigned in_driver;
    bool pausing;
} gate;

static THREAD_STATE bool held;
static THREAD_STATE int cancel_state;
static THREAD_STATE uint32_t thread;

/* A thread cancelled in here would take the lock with it. */
static void gate_lock(void)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&gate.mutex);
    held = true;
}

void gate_yield(void)
{
    while (gate.pausing)
        pthread_cond_wait(&gate.changed, &gate.mutex);
}

void gate_enter(void)
{
    gate_lock();
    gate_yield();
}

static struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
}

bool gate_enter_within(uint64_t patience_ns)
{
    struct timespec deadline = timespec_of(clock_ns() + patience_ns);
    if (pthread_mutex_clocklock(&gate.mutex, CLOCK_MONOTONIC, &deadline))
        return false;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    held = true;
    if (gate.pausing)
        gate_leave();
    return held;
}

void gate_leave(void)
{
    held = false;
    pthread_mutex_unlock(&gate.mutex);
    pthread_setcancelstate(cancel_state, NULL);
}

void gate_forward(void)
{
    gate.in_driver++;
    gate_leave();
}

void gate_return(void)
{
    gate_lock();
    if (--gate.in_driver == 0 && gate.pausing)
        pthread_cond_broadcast(&gate.changed);
}

bool gate_pause(uint64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);
    int error = 0;
    gate.pausing = true;
    while (gate.in_driver && !error)
        error = pthread_cond_clockwait(&gate.changed, &gate.mutex, CLOCK_MONOTONIC, &deadline);
    gate.pausing = false;
    pthread_cond_broadcast(&gate.changed);
    return !gate.in_driver;
}

bool gate_held(void)
{
    return held;
}

uint32_t gate_thread(void)
{
    if (!thread)
        thread = (uint32_t)gettid();
    return thread;
}

bool gate_thread_lives(uint32_t id)
{
    return tgkill(getpid(), (pid_t)id, 0) == 0;
}

void gate_forget_thread(void)
{
    thread = 0;
}
