/* `kshim ctl` on a running server, whose answers must not change. */
#include "tests/host/configured.h"
#include "tests/host/server.h"
#include "traces/control.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define SERVER SAMPLED "linked steered"
#define UNSHARE "/usr/bin/unshare --map-root-user --mount --pid --fork --mount-proc "
#define LAUNCHES_A_STEP 26 /* two copies, and a memset and three kernels for each matrix */

static const char *const modes[] = {SERVER, "linked steered", SERVER " graph"};

static void assert_fails(const struct run *run, int status, const char *words)
{
    assert_int_equal(run->status, status);
    assert_one_line(run, words);
}

static const char *trace_named(const json_t *answer)
{
    return json_string_value(json_array_get(json_object_get(answer, "traces"), 0));
}

/* Where ctl makes its folder for the server. */
static struct path folder_of(const struct run *server, const char *place)
{
    char pattern[64], name[32] = "";
    glob_t threads;
    struct path path;
    assert_int_equal(ctl(server->pid, "status")->status, 0);
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/comm", server->pid);
    assert_int_equal(glob(pattern, 0, NULL, &threads), 0);
    for (size_t i = 0; i < threads.gl_pathc && !control_name_is_valid(name); i++) {
        FILE *file = fopen(threads.gl_pathv[i], "re");
        assert_int_equal(fscanf(file, "%31s", name), 1);
        fclose(file);
    }
    globfree(&threads);
    assert_true(control_name_is_valid(name));
    snprintf(path.text, sizeof path.text, "%s/%s/", place, name);
    return path;
}

static bool is_paused(const struct run *server)
{
    return json_is_true(json_object_get(ctl_json(server, "status"), "paused"));
}

static void server_suspend(const struct run *server)
{
    kill(server->pid, SIGSTOP);
    waitpid(server->pid, NULL, WUNTRACED);
}

TEST(status_agrees_with_the_trace_that_flush_has_filled)
{
    for (size_t i = 0; i < COUNT(modes); i++) {
        char command[64];
        snprintf(command, sizeof command, "%s idle", modes[i]);
        struct run *server = server_start(command, 1);
        assert_non_null(strstr(ctl(server->pid, "flush")->out, "flushed"));
        run_load_traces(server);
        const json_t *answer = ctl_json(server, "status");
        assert_int_equal(integer_at(answer, "pid"), server->pid);
        bool is_sampled = strstr(command, SAMPLED);
        assert_string_equal(text_at(answer, "mode"), is_sampled ? "sampled" : "full");
        assert_string_equal(basename(trace_named(answer)), basename(server->traces[0].file));
        assert_true(integer_at(answer, "launches") >= 9L * LAUNCHES_A_STEP);
        assert_int_equal(integer_at(answer, "launches"), trace_count(server->traces, TRACE_LAUNCH));
        assert_int_equal(integer_at(answer, "steps"), trace_count(server->traces, TRACE_STEP) - 1);
        assert_int_equal(json_is_object(json_object_get(answer, "cost")), is_sampled);
        server_stop(server);
        assert_string_equal(server->err, "");
    }
}

TEST(nothing_is_recorded_between_pause_and_resume)
{
    for (size_t i = 0; i < COUNT(modes); i++) {
        struct run *server = server_start(modes[i], 1);
        assert_non_null(strstr(ctl(server->pid, "pause")->out, "paused"));
        assert_fails(ctl(server->pid, "shadow"), 1, "it is paused");
        json_int_t launches = integer_at(ctl_json(server, "status"), "launches");
        assert_true(is_paused(server));
        assert_int_equal(integer_at(ctl_json(server, "status"), "launches"), launches);
        assert_false(json_is_true(json_object_get(ctl_json(server, "resume"), "paused")));
        for (int tries = 0; integer_at(ctl_json(server, "status"), "launches") == launches; tries++)
            assert_true(tries < 4);
        server_stop(server);
        assert_true(measure_of(server, "steps", "") >
                    (int64_t)trace_count(trace_of(server), TRACE_STEP));
    }
}

/* The trace as it is when the command returns. */
static const struct trace *trace_after(struct run *server, const char *words)
{
    assert_int_equal(integer_at(ctl_json(server, words), "steps_left"), 0);
    run_load_traces(server);
    return server->traces;
}

TEST(the_next_steps_are_checked_and_in_the_trace_when_the_wait_ends)
{
    for (size_t i = 0; i < COUNT(modes); i++) {
        struct run *server = server_start(modes[i], 1);
        assert_int_equal(trace_count(trace_after(server, "flush"), TRACE_CHECK), 0);
        assert_int_equal(trace_count(trace_after(server, "shadow 3 --wait"), TRACE_CHECK),
                         3 * SERVED_MATRICES);
        server_stop(server);
        assert_int_equal(trace_count(trace_of(server), TRACE_CHECK), 3 * SERVED_MATRICES);
        FOR_RECORDS (record, trace_of(server), TRACE_CHECK)
            assert_true(check_passes(&record->check));
    }
}

static json_int_t asked_ns(const struct run *server)
{
    return integer_at(json_object_get(ctl_json(server, "status"), "cost"), "asked_ns");
}

TEST(the_cost_of_a_request_is_told_apart)
{
    struct run *server = server_start(SERVER, 1);
    assert_int_equal(asked_ns(server), 0);
    ctl_json(server, "shadow --wait");
    assert_true(asked_ns(server) > 0);
    server_stop(server);
}

static size_t samples_count(const struct trace *trace, uint32_t state)
{
    size_t count = 0;
    FOR_RECORDS (record, trace, TRACE_SAMPLE)
        count += record->sample.state == state;
    return count;
}

TEST(the_cache_is_timed_in_the_states_that_were_asked_for)
{
    struct run *server = server_start(SERVER, 1);
    const struct trace *trace = trace_after(server, "cache hot --wait");
    assert_true(samples_count(trace, TRACE_HOT) > 0);
    assert_int_equal(samples_count(trace, TRACE_COLD), 0);
    assert_true(samples_count(trace_after(server, "cache 1 --wait"), TRACE_COLD) > 0);
    server_stop(server);
}

TEST(blame_is_whole_when_the_wait_ends)
{
    struct run *server = server_start(SERVER, 1);
    const struct trace *trace = trace_after(server, "blame --wait");
    assert_int_equal(trace_count(trace, TRACE_BLAME), 1);
    assert_true(trace_next(trace, NULL, TRACE_BLAME)->blame.reproduced);
    size_t ends = 0;
    FOR_RECORDS (record, trace, TRACE_KEPT)
        ends += !record->kept.source;
    assert_int_equal(ends, 1);
    server_stop(server);
}

TEST(a_request_outlasts_a_wait_on_an_idle_server_and_bars_another)
{
    struct run *server = server_start(SERVER " idle", 1);
    assert_fails(ctl(server->pid, "shadow 2 --wait --timeout 2s"), 1, "still has 2 steps");
    assert_fails(ctl(server->pid, "blame"), 1, "an earlier request");
    file_put(path_in(server, "go").text, "");
    assert_int_equal(trace_count(trace_after(server, "status --wait"), TRACE_CHECK),
                     2 * SERVED_MATRICES);
    server_stop(server);
}

TEST(a_pause_holds_a_request_until_the_resume)
{
    struct run *server = server_start(SERVER " idle", 1);
    ctl_json(server, "shadow 2");
    ctl_json(server, "pause");
    file_put(path_in(server, "go").text, "");
    assert_fails(ctl(server->pid, "status --wait --timeout 2s"), 1, "once it is resumed");
    assert_int_equal(trace_count(trace_after(server, "resume --wait"), TRACE_CHECK),
                     2 * SERVED_MATRICES);
    server_stop(server);
}

TEST(a_server_that_was_started_to_be_examined_is_not_paused)
{
    struct run *server = server_start("KSHIM_SHADOW=1 " SERVER, 1);
    assert_fails(ctl(server->pid, "pause --timeout 30s"), 1, "needs every launch");
    server_stop(server);
}

TEST(a_wait_ends_when_the_server_does)
{
    char command[512];
    struct run *server = server_start(SERVER " idle", 1);
    struct path folder = folder_of(server, "/dev/shm");
    snprintf(command, sizeof command, KSHIM_PROGRAM " ctl %d shadow --wait", server->pid);
    struct run *waiter = run_start(NULL, command);
    for (int tries = 0; !integer_at(ctl_json(server, "status"), "steps_left"); tries++)
        assert_true(tries < 16);
    kill(server->pid, SIGKILL);
    run_finish(waiter);
    assert_fails(waiter, 1, "it ended before");
    assert_int_not_equal(access(folder.text, F_OK), 0);
    assert_fails(ctl(server->pid, "status"), 2, "is not tracing");
}

TEST(workers_are_reached_through_a_parent_that_never_uses_cuda)
{
    struct run *server = server_start(SERVER " workers", 2);
    const json_t *all = json_of(ctl(server->pid, "shadow --wait --json"));
    const json_t *workers = json_object_get(all, "processes");
    assert_int_equal(json_array_size(workers), 2);
    assert_string_not_equal(trace_named(json_array_get(workers, 0)),
                            trace_named(json_array_get(workers, 1)));
    assert_fails(ctl(server->pid, "status --no-workers"), 2, "is not tracing");
    assert_int_equal(ctl((pid_t)integer_at(json_array_get(workers, 0), "pid"), "pause")->status, 0);
    workers = json_object_get(json_of(ctl(server->pid, "status --json")), "processes");
    assert_true(json_is_true(json_object_get(json_array_get(workers, 0), "paused")));
    assert_true(json_is_false(json_object_get(json_array_get(workers, 1), "paused")));
    server_stop(server);
    assert_int_equal(server->trace_count, 2);
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(trace_count(&server->traces[i], TRACE_CHECK), SERVED_MATRICES);
}

TEST(a_forked_child_is_not_taken_for_its_parent)
{
    struct run *server = server_start(SERVER " forks", 1);
    assert_int_equal(integer_at(ctl_json(server, "status"), "pid"), server->pid);
    server_stop(server);
    pid_t child = (pid_t)measure_of(server, "child", "");
    const struct run *asked = ctl(child, "status");
    kill(child, SIGKILL);
    assert_fails(asked, 2, "is not tracing");
}

TEST(the_server_may_close_every_descriptor_and_have_other_temporary_folders)
{
    struct run *server = server_start("TMPDIR=/none XDG_RUNTIME_DIR=/none " SERVER " closes", 1);
    assert_int_equal(trace_count(trace_after(server, "shadow --wait"), TRACE_CHECK),
                     SERVED_MATRICES);
    server_stop(server);
}

TEST(a_server_in_namespaces_of_its_own_is_reached)
{
    static const char *const variants[] = {"private", "private read_only"};
    if (run_tool(UNSHARE "/bin/true")->status)
        skip();
    for (size_t i = 0; i < COUNT(variants); i++) {
        char command[512];
        snprintf(command, sizeof command, SAMPLED UNSHARE HOST_FOLDER "/linked steered %s",
                 variants[i]);
        struct run *server = server_start(command, 1);
        assert_int_equal(ctl(server->pid, "pause")->status, 0);
        assert_true(is_paused(server));
        server_stop(server);
        assert_int_equal(trace_next(server->traces, NULL, TRACE_PROCESS)->process.pid, 1);
    }
}

TEST(another_user_is_refused)
{
    if (geteuid())
        skip();
    const struct run *server = server_start(SERVER " idle nobody", 1);
    assert_fails(ctl(server->pid, "pause"), 2, "it runs as user 65534");
}

TEST(a_request_that_timed_out_is_never_carried_out)
{
    struct run *server = server_start(SERVER, 1);
    struct path folder = folder_of(server, "/dev/shm");
    server_suspend(server);
    assert_fails(ctl(server->pid, "pause --timeout 100ms"), 1, "the request is withdrawn");
    assert_int_not_equal(access(folder.text, F_OK), 0);
    kill(server->pid, SIGCONT);
    assert_false(is_paused(server));
    server_stop(server);
}

TEST(an_interrupted_ctl_takes_its_request_back)
{
    char command[512];
    struct run *server = server_start(SERVER, 1);
    struct path folder = folder_of(server, "/dev/shm");
    server_suspend(server);
    snprintf(command, sizeof command, KSHIM_PROGRAM " ctl %d pause --timeout 1min", server->pid);
    struct run *asker = run_start(NULL, command);
    for (unsigned polls = 0; access(folder.text, F_OK) != 0;)
        assert_true(run_may_continue(&polls));
    kill(asker->pid, SIGTERM);
    run_finish(asker);
    assert_int_equal(asker->status, 128 + SIGTERM);
    assert_int_not_equal(access(folder.text, F_OK), 0);
    kill(server->pid, SIGCONT);
    server_stop(server);
}

/* As a ctl that was killed would leave it. */
static struct control_folder request_leave(const char *path, mode_t mode, uint64_t expires_unix_s)
{
    struct control_folder folder = {.at = AT_FDCWD};
    struct control_request request = {CONTROL_VERSION, 1, expires_unix_s, .verb = CONTROL_PAUSE};
    snprintf(folder.path, sizeof folder.path, "%.31s", path);
    assert_int_equal(mkdir(path, mode) | chmod(path, mode), 0);
    assert_true(control_put(&folder, CONTROL_REQUEST, &request, sizeof request));
    return folder;
}

TEST(a_request_counts_only_in_a_private_folder_and_in_time)
{
    char text[PATH_MAX];
    struct run *server = server_start(SERVER, 1);
    struct path first = folder_of(server, "/dev/shm"), second = folder_of(server, "/tmp");
    struct control_folder open = request_leave(first.text, 0755, UINT64_MAX);
    assert_false(is_paused(server));
    assert_true(control_get_text(&open, CONTROL_REQUEST, text));
    request_leave(second.text, 0700, 1);
    for (unsigned polls = 0; access(second.text, F_OK) == 0;) {
        utimensat(AT_FDCWD, second.text, (struct timespec[2]){0}, 0);
        assert_true(run_may_continue(&polls));
    }
    assert_false(is_paused(server));
    assert_int_equal(mkdir(second.text, 0755) | chmod(second.text, 0755), 0);
    assert_fails(ctl(server->pid, "status"), 1, "not a folder of yours alone");
    assert_int_equal(rmdir(second.text) | chmod(first.text, 0700), 0);
    for (unsigned polls = 0; !control_get_text(&open, CONTROL_ANSWER, text);)
        assert_true(run_may_continue(&polls));
    assert_true(is_paused(server));
    server_stop(server);
}

TEST(several_may_ask_at_once)
{
    char command[512];
    struct run *server = server_start(SERVER, 1), *askers[5];
    snprintf(command, sizeof command, KSHIM_PROGRAM " ctl %d status --timeout 30s", server->pid);
    for (size_t i = 0; i < COUNT(askers); i++)
        askers[i] = run_start(NULL, command);
    for (size_t i = 0; i < COUNT(askers); i++) {
        run_finish(askers[i]);
        assert_int_equal(askers[i]->status, 0);
        assert_non_null(strstr(askers[i]->out, "linked: running, sampled"));
    }
    server_stop(server);
}

TEST(flush_fails_once_the_trace_cannot_be_written)
{
    struct run *server = server_start(SERVER, 1);
    assert_int_equal(unlink(trace_named(ctl_json(server, "flush"))), 0);
    assert_fails(ctl(server->pid, "flush"), 1, "its trace can no longer be written");
    assert_fails(ctl(server->pid, "shadow"), 1, "its trace can no longer be written");
    assert_null(trace_named(ctl_json(server, "pause")));
    server_stop(server);
}

TEST(mistakes_are_named)
{
    static const char *const cases[][2] = {
        {"", "expected a process id and an action"},
        {"12x status", "'12x' is not a process id"},
        {"0 status", "'0' is not a process id"},
        {"99999999999 status", "is not a process id"},
        {"2147483647 status", "there is no process 2147483647"},
        {"2147483647 halt", "unknown action 'halt'"},
        {"2147483647 shadow 0", "shadow 0: expected a number of steps"},
        {"2147483647 blame 1000001", "from 1 to 1000000"},
        {"2147483647 cache warm", "cache warm: expected"},
        {"2147483647 pause 3", "unexpected '3' after pause"},
        {"2147483647 flush --timeout soon", "--timeout soon: expected a time"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails(run_tool(KSHIM_PROGRAM " ctl%s%s", *cases[i][0] ? " " : "", cases[i][0]), 2,
                     cases[i][1]);
    assert_fails(ctl(run_start(NULL, "linked lingers")->pid, "status"), 2, "is not tracing");
}
