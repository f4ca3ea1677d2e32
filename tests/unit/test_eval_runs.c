/* How `kshim eval` runs things, from a copy beside a library that does nothing. Shell commands
 * play the shim. */
#include "tests/unit/script.h"

#include <netinet/in.h>
#include <signal.h>

#define EVAL "exec bin/kshim eval --config k.yaml "
#define METRIC "metrics: {pattern: 'n=(.*)', better: higher, max_worse: 0 absolute}"
#define WHAT_IFS "what_ifs:\n  - {layer: a, scale: 2}\n  - {layer: b, scale: 2}\n"
#define EVAL_TEST(function) cmocka_unit_test_setup_teardown(function, install, scratch_leave)

/* Prints n=1 under the shim, having listed every trace there is, and n=2 without it. */
#define MODEL                                                                                      \
    "if grep -q libkshim /proc/$$/maps; then test -f \"$KSHIM_CONFIG\" && "                        \
    "find . -name '*.kst' -print0 >>\"$KSHIM_MANIFEST\" && echo n=1; else echo n=2; fi\n"

/* Leaves a process that ignores SIGTERM, in a session of its own, with no parent. */
#define LITTER                                                                                     \
    "(setsid sh -c 'trap \"\" TERM; echo $$ >stray; exec sleep 60' &)\n" UNTIL_WRITTEN("stray")
#define UNTIL_WRITTEN(file) "until test -s " file "; do sleep .01; done\n"

static int install(void **state)
{
    if (scratch_enter(state) != 0)
        return -1;
    return shell("mkdir bin && cp '" KSHIM_PROGRAM "' bin/kshim && cp '" PRELOAD_LIBRARY
                 "' bin/libkshim.so")
        .status;
}

static void files_write(const char *config, const char *script)
{
    text_write("k.yaml", config);
    text_write("job", script);
}

static void trace_write(const char *path, uint64_t second_applied, bool killed)
{
    script_begin(path);
    trace_id a = script_string("scale a"), b = script_string("scale b");
    trace_id reason = script_string("it has no output");
    ADD(TRACE_WHAT_IF, .what_if = {0, a, 1});
    ADD(TRACE_WHAT_IF, .what_if = {1, b, second_applied, 3, reason});
    ADD(TRACE_WHAT_IF, .what_if = {0, a, 10});
    ADD(TRACE_WHAT_IF, .what_if = {2, a, 99});
    script_flush();
    (killed ? script_abandon : script_end)();
}

static pid_t pid_read(const char *path)
{
    for (int tries = 0; tries < 3000 && (access(path, F_OK) || !*file_read(path, NULL)); tries++)
        usleep(10000);
    pid_t pid = (pid_t)strtol(file_read(path, NULL), NULL, 10);
    assert_true(pid > 1);
    return pid;
}

static void only_the_trial_has_the_shim_and_its_traces_add_up(UNUSED_STATE)
{
    files_write(WHAT_IFS "eval: {" METRIC "}", MODEL);
    trace_write("whole.kst", 0, false);
    trace_write("cut.kst", 5, true);
    assert_json(json_parse(shell(EVAL "--json sh job").out),
                "{'passed': false, 'metrics': [{'baseline': 2.0, 'trial': 1.0}], 'what_ifs': ["
                "{'text': 'scale a', 'applied': 20, 'refused': 0, 'reason': null},"
                "{'applied': 5, 'refused': 6, 'reason': 'it has no output'}]}");
    struct outcome outcome = shell("export LD_PRELOAD=$PWD/bin/libkshim.so "
                                   "ASAN_OPTIONS=verify_asan_link_order=0; " EVAL "sh job");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.out, "refused 6 times: it has no output");
}

static void a_what_if_that_touched_nothing_is_an_error(UNUSED_STATE)
{
    files_write(WHAT_IFS "eval: {" METRIC "}", MODEL);
    assert_bad_input(shell(EVAL "sh job"), "no trace was written");
    trace_write("t.kst", 0, false);
    assert_bad_input(shell(EVAL "sh job"), "`scale b` touched nothing: it has no output");
    script_begin("t.kst");
    script_end();
    assert_bad_input(shell(EVAL "sh job"), "only 0 of the file's 2 what-ifs");
}

static void with_no_what_if_there_is_no_shim(UNUSED_STATE)
{
    files_write("eval: {" METRIC "}", MODEL);
    assert_int_equal(shell(EVAL "--baseline 'echo n=2' sh job").status, 0);
    assert_int_equal(shell("echo n=4 >input; " EVAL "--baseline cat cat <input").status, 0);
}

static void a_run_that_fails_is_an_error(UNUSED_STATE)
{
    files_write("eval: {" METRIC "}", "echo n=1; printf broken >&2; exit 1");
    assert_bad_input(shell(EVAL "--baseline 'sh job' touch ran"),
                     "broken\nkshim: the baseline exited with status 1\n"
                     "kshim: the baseline's output ends with: n=1\n");
    assert_int_equal(access("ran", F_OK), -1);
    assert_bad_input(shell(EVAL "--baseline 'echo n=1' sh -c 'echo n=1; kill -9 $$'"),
                     "the trial was killed by signal 9");
    assert_bad_input(shell(EVAL "--baseline 'echo n=1' ./missing"), "cannot run ./missing");
}

static void nothing_outlives_a_run_but_strangers(UNUSED_STATE)
{
    files_write("eval: {grace: 100ms, " METRIC "}", LITTER "seq 100000; echo n=1");
    int status = shell("sleep 60 & echo $! >stranger; " EVAL "--baseline 'echo n=1' sh job").status;
    assert_int_equal(kill(pid_read("stranger"), SIGKILL), 0);
    assert_int_equal(status, 0);
    assert_int_equal(kill(pid_read("stray"), 0), -1);
    unlink("stray");
    files_write("eval: {timeout: 2s, grace: 100ms, " METRIC "}", LITTER "sleep 60");
    assert_bad_input(shell(EVAL "--baseline 'sh job' true"), "the baseline did not end in 2.00 s");
    assert_int_equal(kill(pid_read("stray"), 0), -1);
}

static void signals_are_passed_on(UNUSED_STATE)
{
    files_write("eval: {grace: 1s, " METRIC "}",
                "trap 'echo $$ >told' USR1; trap 'touch clean; echo n=1; exit' INT\n" LITTER
                "while :; do sleep .01; done");
    pid_t pid = shell_start("trap '' HUP; " EVAL "--baseline 'exec sh job' touch ran");
    pid_t stray = pid_read("stray");
    kill(pid, SIGHUP);
    kill(pid, SIGUSR1);
    pid_read("told");
    kill(pid, SIGINT);
    assert_int_equal(shell_wait(pid).status, -SIGINT);
    assert_int_equal(access("clean", F_OK), 0);
    assert_int_equal(access("ran", F_OK), -1);
    assert_int_equal(kill(stray, 0), -1);
}

static struct outcome serve(const char *server, const char *client)
{
    text_write("k.yaml",
               scratch_keep(string_format(WHAT_IFS "eval: {" METRIC ", server: {%s}}", server)));
    return shell(scratch_keep(string_format(EVAL "--json -- %s", client)));
}

static void the_server_has_the_shim_and_its_client_waits(UNUSED_STATE)
{
    text_write("model", MODEL);
    text_write("server", "trap 'rm answer; exit' TERM; sleep .3; sh model >new; mv new answer\n"
                         "echo listening; sleep 60 & wait");
    trace_write("t.kst", 1, true);
    const char *client = "sh -c '! grep -q libkshim /proc/$$/maps && cat answer'";
    const char *const servers[] = {"command: [sh, server], ready: {prints: ^listen}",
                                   "command: sh server, ready: {command: test -f answer}"};
    for (size_t i = 0; i < COUNT(servers); i++) {
        assert_json(json_parse(serve(servers[i], client).out),
                    "{'metrics': [{'baseline': 2.0, 'trial': 1.0}]}");
        assert_int_equal(access("answer", F_OK), -1);
    }
    assert_json(json_parse(serve("command: sh server, ready: {prints: listen}, baseline: "
                                 "'echo n=7 >answer; echo listen >&2; sleep 60'",
                                 client)
                               .out),
                "{'metrics': [{'baseline': 7.0, 'trial': 1.0}]}");
}

static void a_server_that_fails_is_an_error(UNUSED_STATE)
{
    assert_bad_input(serve("command: exit 3, ready: {prints: up}", "true"),
                     "the baseline's server exited with status 3 before it was ready");
    assert_bad_input(serve("command: sleep 60, ready: {prints: up}, timeout: 200ms", "true"),
                     "not ready after 200 ms");
    assert_bad_input(serve("command: echo up; sleep 1; exit 4, ready: {prints: up}", "sleep 60"),
                     "status 4 while it was in use");
    assert_bad_input(serve("command: sleep 60, ready: {command: 'true'}", "true"),
                     "succeeds before the baseline's server has started");
}

/* The test holds the port, and listens on it once the server has been started. */
static void a_port_must_be_shut_and_then_open(UNUSED_STATE)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int file = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(file, (struct sockaddr *)&address, sizeof address), 0);
    getsockname(file, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    files_write(scratch_keep(string_format("eval: {" METRIC ", server: {ready: {port: %u}, "
                                           "command: 'echo $$ >server; exec sleep 60'}}",
                                           ntohs(address.sin_port))),
                "echo n=1; touch asked");
    pid_t pid = shell_start(EVAL "--baseline 'sh job' true"), server = pid_read("server");
    usleep(300000);
    assert_int_equal(access("asked", F_OK), -1);
    listen(file, 8);
    assert_bad_input(shell_wait(pid), "is in use before the trial's server has started");
    assert_int_equal(kill(server, 0), -1);
    close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EVAL_TEST(only_the_trial_has_the_shim_and_its_traces_add_up),
        EVAL_TEST(a_what_if_that_touched_nothing_is_an_error),
        EVAL_TEST(with_no_what_if_there_is_no_shim),
        EVAL_TEST(a_run_that_fails_is_an_error),
        EVAL_TEST(nothing_outlives_a_run_but_strangers),
        EVAL_TEST(signals_are_passed_on),
        EVAL_TEST(the_server_has_the_shim_and_its_client_waits),
        EVAL_TEST(a_server_that_fails_is_an_error),
        EVAL_TEST(a_port_must_be_shut_and_then_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
