#include "tests/unit/support.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <sys/wait.h>

static char *scratch;
static VECTOR(void *) kept;
static VECTOR(json_t *) kept_json;

int scratch_enter(UNUSED_STATE)
{
    scratch = string_format("/tmp/kshim-unit-XXXXXX");
    return mkdtemp(scratch) && chdir(scratch) == 0 ? 0 : -1;
}

static int entry_remove(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int scratch_leave(UNUSED_STATE)
{
    while (kept.count)
        free(kept.items[--kept.count]);
    while (kept_json.count)
        json_decref(kept_json.items[--kept_json.count]);
    int result = chdir("/") || nftw(scratch, entry_remove, 8, FTW_DEPTH | FTW_PHYS);
    free(scratch);
    return result;
}

void *scratch_keep(void *memory)
{
    return *VECTOR_PUSH(kept) = memory_require(memory);
}

void file_write(const char *path, const void *data, size_t size)
{
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    assert_int_equal(write(fd, data, size), size);
    close(fd);
}

void text_write(const char *path, const char *text)
{
    file_write(path, text, strlen(text));
}

char *file_read(const char *path, size_t *size)
{
    struct stat status = {0};
    int fd = open(path, O_RDONLY);
    assert_int_equal(fstat(fd, &status), 0);
    char *data = scratch_keep(calloc((size_t)status.st_size + 1, 1));
    assert_int_equal(read(fd, data, (size_t)status.st_size), status.st_size);
    close(fd);
    if (size)
        *size = (size_t)status.st_size;
    return data;
}

pid_t shell_start(const char *command)
{
    char *script = scratch_keep(string_format("exec >.out 2>.err; %s", command));
    pid_t pid = fork();
    if (pid == 0) {
        /* A test runner in the background starts with some of them ignored. */
        for (int number = 1; number < SIGRTMIN; number++)
            signal(number, SIG_DFL);
        execl("/bin/sh", "sh", "-c", script, (char *)NULL);
        _exit(99);
    }
    assert_true(pid > 0);
    return pid;
}

struct outcome shell_wait(pid_t pid)
{
    int status = 0;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return (struct outcome){WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status),
                            file_read(".out", NULL), file_read(".err", NULL)};
}

struct outcome shell(const char *command)
{
    return shell_wait(shell_start(command));
}

struct outcome kshim(const char *arguments)
{
    return shell(scratch_keep(string_format("exec '%s' %s", KSHIM_PROGRAM, arguments)));
}

json_t *json_parse(const char *text)
{
    json_error_t error;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    if (!root)
        fail_msg("%s in:\n%s", error.text, text);
    return *VECTOR_PUSH(kept_json) = root;
}

json_t *report(const char *arguments)
{
    struct outcome outcome = kshim(scratch_keep(string_format("report %s --json", arguments)));
    assert_string_equal(outcome.err, "");
    assert_int_equal(outcome.status, 0);
    return json_parse(outcome.out);
}

json_t *row_named(json_t *root, const char *array, const char *name)
{
    json_t *rows = json_object_get(root, array);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (strcmp(json_string_value(json_object_get(row, "name")), name) == 0)
            return row;
    }
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the expected value, which is a literal */
static bool json_holds(json_t *actual, json_t *expected)
{
    bool holds = actual && json_typeof(actual) == json_typeof(expected);
    if (holds && json_is_object(expected)) {
        for (void *at = json_object_iter(expected); at; at = json_object_iter_next(expected, at))
            holds &= json_holds(json_object_get(actual, json_object_iter_key(at)),
                                json_object_iter_value(at));
        return holds;
    }
    if (holds && json_is_array(expected)) {
        for (size_t i = 0; i < json_array_size(expected); i++)
            holds &= json_holds(json_array_get(actual, i), json_array_get(expected, i));
        return holds && json_array_size(actual) == json_array_size(expected);
    }
    return holds && json_equal(actual, expected);
}

void json_check(json_t *actual, const char *expected, const char *file, int line)
{
    char *text = scratch_keep(strdup(expected));
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    if (json_holds(actual, json_parse(text)))
        return;
    fprintf(stderr, "expected %s\nin ", text);
    json_dumpf(actual ? actual : json_null(), stderr, JSON_ENCODE_ANY);
    fputc('\n', stderr);
    _fail(file, line);
}

void text_check(const char *text, const char *part, bool wanted, const char *file, int line)
{
    if ((strstr(text, part) != NULL) == wanted)
        return;
    fprintf(stderr, "expected %s\"%s\" in:\n%s\n", wanted ? "" : "no ", part, text);
    _fail(file, line);
}

struct reading trace_read_all(const char *path)
{
    struct reading reading = {0};
    struct trace_reader *reader = trace_reader_open(path);
    for (const struct trace_record *record; (record = trace_reader_next(reader));) {
        reading.records++;
        reading.of_tag[record->tag]++;
        reading.dropped += record->tag == TRACE_END ? record->end.dropped : 0;
    }
    reading.state = trace_reader_state(reader);
    if (trace_reader_error(reader))
        snprintf(reading.error, sizeof reading.error, "%s", trace_reader_error(reader));
    trace_reader_close(reader);
    return reading;
}

uint64_t random_next(uint64_t *seed)
{
    uint64_t value = *seed += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

void bad_input_check(struct outcome outcome, const char *part, const char *file, int line)
{
    text_check(outcome.err, part, true, file, line);
    assert_string_equal(outcome.out, "");
    assert_int_equal(outcome.status, 2);
}

uint64_t random_awkward(uint64_t *seed)
{
    static const uint64_t edges[] = {0, 0, 1, 2, INT64_MAX, 1ULL << 63, UINT64_MAX - 1, UINT64_MAX};
    uint64_t choice = random_next(seed) % 12;
    if (choice < COUNT(edges))
        return edges[choice];
    uint64_t bits = random_next(seed);
    return bits >> random_next(seed) % 64;
}

void assert_records_equal(const struct trace_record *actual, const struct trace_record *expected)
{
    struct trace_record copy;
    memcpy(&copy, memory_require((void *)actual), sizeof copy);
    assert_int_equal(copy.tag, expected->tag);
    if (expected->tag == TRACE_STRING) {
        assert_string_equal(copy.string.text, expected->string.text);
        copy.string.text = expected->string.text;
    } else if (expected->tag == TRACE_STACK) {
        for (uint32_t i = 0; i < expected->stack.depth; i++) {
            assert_int_equal(copy.stack.frames[i].module, expected->stack.frames[i].module);
            assert_int_equal(copy.stack.frames[i].offset, expected->stack.frames[i].offset);
        }
        copy.stack.frames = expected->stack.frames;
    }
    assert_memory_equal(&copy, expected, sizeof copy);
}
