#include "tests/host/run.h"

#include "tests/host/test.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_US 5000
#define MAX_POLLS (60 * 1000000 / POLL_US)
#define MAX_WORDS 24

static struct run runs[32];
static size_t run_count;

/* The environment is made from nothing, so that the developer's own settings change no test. */
static void environment_set(const char *shim)
{
    char preload[2 * PATH_MAX];
    snprintf(preload, sizeof preload, "%s %s", SANITIZER_RUNTIME, shim ? shim : "");
    clearenv();
    setenv("LD_LIBRARY_PATH", STANDIN_FOLDER, 1);
    setenv("LD_PRELOAD", preload, 1);
    setenv("KSHIM_FULL", "1", 1); /* a test of the default mode sets it to 0 */
    /* The shim's state is meant to last as long as the process, and is dropped in a fork. */
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
}

static void output_redirect(int descriptor, const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (file < 0 || dup2(file, descriptor) < 0)
        _exit(126);
}

static _Noreturn void child_exec(struct run *run, const char *shim)
{
    char *words[MAX_WORDS] = {0}, *rest = run->command, program[PATH_MAX];
    if (setpgid(0, 0) || chdir(run->folder))
        _exit(126);
    output_redirect(STDOUT_FILENO, "out");
    output_redirect(STDERR_FILENO, "err");
    environment_set(shim);
    size_t count = 0;
    for (char *word; count + 1 < MAX_WORDS && (word = strsep(&rest, " "));) {
        if (!count && strchr(word, '='))
            putenv(word);
        else
            words[count++] = word;
    }
    if (count) {
        snprintf(program, sizeof program, "%s%s", *words[0] == '/' ? "" : HOST_FOLDER "/",
                 words[0]);
        execv(program, words);
    }
    _exit(127);
}

struct run *run_start(const char *shim, const char *command)
{
    assert_true(run_count < COUNT(runs));
    struct run *run = &runs[run_count++];
    snprintf(run->command, sizeof run->command, "%s", command);
    snprintf(run->folder, sizeof run->folder, "%s/kshim-host-XXXXXX", P_tmpdir);
    assert_non_null(mkdtemp(run->folder));
    run->pid = fork();
    assert_true(run->pid >= 0);
    if (!run->pid)
        child_exec(run, shim);
    return run;
}

bool run_may_continue(unsigned *polls)
{
    usleep(POLL_US);
    return ++*polls < MAX_POLLS;
}

static char *file_read(const struct run *run, const char *name)
{
    char path[PATH_MAX], *text = NULL;
    size_t capacity = 0;
    snprintf(path, sizeof path, "%s/%s", run->folder, name);
    FILE *file = fopen(path, "re");
    bool empty = !file || getdelim(&text, &capacity, '\0', file) < 0;
    if (file)
        fclose(file);
    if (empty)
        free(text);
    return empty ? strdup("") : text;
}

static void traces_unload(struct run *run)
{
    while (run->trace_count)
        trace_unload(&run->traces[--run->trace_count]);
}

void run_load_traces(struct run *run)
{
    char pattern[PATH_MAX];
    glob_t found = {0};
    traces_unload(run);
    snprintf(pattern, sizeof pattern, "%s/*.kst", run->folder);
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && i < RUN_MAX_TRACES; i++)
        trace_load(&run->traces[run->trace_count++], found.gl_pathv[i]);
    globfree(&found);
}

static void run_kill(const struct run *run)
{
    kill(-run->pid, SIGKILL);
    waitpid(run->pid, NULL, 0);
}

void run_finish(struct run *run)
{
    int status = SIGKILL;
    pid_t ended;
    for (unsigned polls = 0; !(ended = waitpid(run->pid, &status, WNOHANG));)
        if (!run_may_continue(&polls))
            break;
    if (!ended)
        run_kill(run);
    run->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    run->out = file_read(run, "out");
    run->err = file_read(run, "err");
    run->measures = file_read(run, "measures");
    run_load_traces(run);
    if (!ended)
        fail_msg("%s: timed out", run->command);
}

static void run_print(const struct run *run)
{
    fprintf(stderr, "--- %s: status %d, files kept in %s\n%s%s", run->command, run->status,
            run->folder, run->out ? run->out : "", run->err ? run->err : "");
    for (const struct trace *trace = run->traces; trace < run->traces + run->trace_count; trace++)
        FOR_RECORDS (record, trace, TRACE_SKIP)
            fprintf(stderr, "skipped: %s\n", trace_text(trace, record->skip.reason));
}

static int entry_remove(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void runs_clear(bool print)
{
    for (struct run *run = runs; run < runs + run_count; run++) {
        if (run->pid > 0 && !run->out)
            run_kill(run);
        if (print)
            run_print(run);
        else
            nftw(run->folder, entry_remove, 4, FTW_DEPTH | FTW_PHYS);
        traces_unload(run);
        free(run->out);
        free(run->err);
        free(run->measures);
        *run = (struct run){0};
    }
    run_count = 0;
}
