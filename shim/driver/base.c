#include "shim/driver/base.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

extern char __start_kshim_state[], __stop_kshim_state[];

void process_state_reset(void)
{
    memset(__start_kshim_state, 0, (uintptr_t)__stop_kshim_state - (uintptr_t)__start_kshim_state);
}

/* A closed pipe or a size limit on standard error must not kill the program. */
static void stderr_write(const char *text, size_t length)
{
    sigset_t quiet, old;
    sigemptyset(&quiet);
    sigaddset(&quiet, SIGPIPE);
    sigaddset(&quiet, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &quiet, &old);
    if (write(STDERR_FILENO, text, length) < 0 && (errno == EPIPE || errno == EFBIG))
        sigtimedwait(&quiet, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}

void say(const char *format, ...)
{
    char line[1024] = "kshim: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): misreported when run on several files
    vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ' || line[length] == 0x7f)
            line[length] = '?';
    line[length++] = '\n';
    stderr_write(line, length);
}

uint64_t clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* By system calls, as an older glibc keeps timers in a library of their own. */
void process_kill_after(uint64_t ns)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec once = {.it_value = {(time_t)(ns / 1000000000), (long)(ns % 1000000000)}};
    int timer;
    if (!syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer))
        syscall(SYS_timer_settime, timer, 0, &once, NULL);
}
