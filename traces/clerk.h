/* A thread that opens files for the writer. It has a table of descriptors to itself, so it takes no
 * number that the program expects, needs none to be free, and cannot be hit by the program's
 * close. Before Linux 5.9 it shares the program's table. */
#ifndef KSHIM_TRACES_CLERK_H
#define KSHIM_TRACES_CLERK_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

/* Starts out zeroed. */
struct clerk {
    pthread_t thread;
    bool running;
    sem_t asked, answered;
    int (*job)(void *argument);
    void *argument;
    int result;
};

/* Starts a thread to which none of the program's signals is delivered. Returns 0 or an errno. */
int quiet_thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);

int clerk_start(struct clerk *clerk);
void clerk_stop(struct clerk *clerk);

/* Waits for the job, and returns what it did. For one thread at a time. */
int clerk_run(struct clerk *clerk, int (*job)(void *argument), void *argument);

#endif
