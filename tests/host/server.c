#include "tests/host/server.h"

#include <stdio.h>
#include <sys/stat.h>

struct path path_in(const struct run *run, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", run->folder, name);
    return path;
}

void file_put(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

struct run *server_start(const char *command, int processes)
{
    struct run *server = run_start(SHIM, command);
    struct stat ready = {0};
    for (unsigned polls = 0; ready.st_size < processes; stat(path_in(server, "ready").text, &ready))
        assert_true(run_may_continue(&polls));
    return server;
}

void server_stop(struct run *server)
{
    static int64_t answer = -1;
    file_put(path_in(server, "stop").text, "");
    run_finish(server);
    assert_int_equal(server->status, 0);
    assert_no_violations(server);
    if (answer < 0)
        answer = result_of(run_plain("linked steered brief"), "answer");
    assert_int_equal(result_of(server, "answer"), answer);
}

struct run *run_tool(const char *format, ...)
{
    char command[512];
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): misreported when run on several files
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    struct run *run = run_start(NULL, command);
    run_finish(run);
    return run;
}

struct run *ctl(pid_t pid, const char *words)
{
    return run_tool(KSHIM_PROGRAM " ctl %d %s", pid, words);
}

json_t *json_of(const struct run *run)
{
    static json_t *roots[16];
    static size_t count;
    assert_int_equal(run->status, 0);
    json_t **root = &roots[count++ % COUNT(roots)];
    json_decref(*root);
    *root = json_loads(run->out, 0, NULL);
    assert_non_null(*root);
    return *root;
}

json_t *ctl_json(const struct run *server, const char *words)
{
    const struct run *run =
        run_tool(KSHIM_PROGRAM " ctl %d %s --json --timeout 30s", server->pid, words);
    json_t *processes = json_object_get(json_of(run), "processes");
    assert_int_equal(json_array_size(processes), 1);
    return json_array_get(processes, 0);
}

json_int_t integer_at(const json_t *object, const char *key)
{
    assert_true(json_is_integer(json_object_get(object, key)));
    return json_integer_value(json_object_get(object, key));
}

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
