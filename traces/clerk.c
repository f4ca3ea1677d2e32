#include "traces/clerk.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Older headers lack these. The number is the same on x86-64 and AArch64. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef CLOSE_RANGE_UNSHARE
#define CLOSE_RANGE_UNSHARE (1U << 1)
#endif

int quiet_thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error;
}

static void semaphore_await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *clerk_serve(void *argument)
{
    struct clerk *clerk = argument;
    pthread_setname_np(pthread_self(), "kshim-files");
    /* This closes nothing of the program's: the thread leaves its table for an empty one. */
    (void)syscall(SYS_close_range, 0U, ~0U, CLOSE_RANGE_UNSHARE);
    for (semaphore_await(&clerk->asked); clerk->job; semaphore_await(&clerk->asked)) {
        clerk->result = clerk->job(clerk->argument);
        sem_post(&clerk->answered);
    }
    return NULL;
}

int clerk_start(struct clerk *clerk)
{
    sem_init(&clerk->asked, 0, 0);
    sem_init(&clerk->answered, 0, 0);
    int error = quiet_thread_start(&clerk->thread, clerk_serve, clerk);
    clerk->running = !error;
    return error;
}

void clerk_stop(struct clerk *clerk)
{
    if (!clerk->running)
        return;
    clerk->running = false;
    clerk->job = NULL;
    sem_post(&clerk->asked);
    pthread_join(clerk->thread, NULL);
}

int clerk_run(struct clerk *clerk, int (*job)(void *argument), void *argument)
{
    clerk->job = job;
    clerk->argument = argument;
    sem_post(&clerk->asked);
    semaphore_await(&clerk->answered);
    return clerk->result;
}
