#include "shim/program/recorder.h"

#include "shim/program/config.h"
#include "shim/program/table.h"
#include "traces/paths.h"
#include "traces/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define EXTENSION ".kst"
#define NAME_ATTEMPTS 1000

struct text {
    uint64_t key;
    char bytes[];
};

struct string {
    uint64_t key;
    trace_id id;
};

static PROCESS_STATE struct {
    struct trace_writer *writer;
    char path[PATH_MAX];
    pthread_mutex_t strings_mutex;
    struct table strings, texts;
    void (*_Atomic see)(const struct trace_record *record);
    void (*_Atomic flushed)(void);
} recorder;

void recorder_add(const struct trace_record *record)
{
    if (recorder.writer)
        trace_writer_add(recorder.writer, record);
}

static void text_keep(trace_id id, const char *text)
{
    size_t size = strlen(text) + 1;
    struct text *kept = table_get(&recorder.texts, key_join(0, id), sizeof *kept + size);
    if (kept)
        memcpy(kept->bytes, text, size);
}

const char *recorder_text(trace_id id)
{
    pthread_mutex_lock(&recorder.strings_mutex);
    const struct text *kept = table_find(&recorder.texts, key_join(0, id));
    pthread_mutex_unlock(&recorder.strings_mutex);
    return kept ? kept->bytes : NULL;
}

static trace_id string_intern(const char *text, bool *is_new)
{
    pthread_mutex_lock(&recorder.strings_mutex);
    struct string *string = table_get(&recorder.strings, key_of_text(text), sizeof *string);
    *is_new = string && !string->id;
    if (*is_new) {
        string->id = (trace_id)table_count(&recorder.strings);
        text_keep(string->id, text);
        RECORD(TRACE_STRING, string, .id = string->id, .text = text);
    }
    pthread_mutex_unlock(&recorder.strings_mutex);
    return string ? string->id : 0;
}

trace_id recorder_string(const char *text)
{
    bool is_new;
    return text ? string_intern(text, &is_new) : 0;
}

void recorder_note(const char *format, ...)
{
    char text[768];
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): misreported when run on several files
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    bool is_new;
    trace_id id = string_intern(text, &is_new);
    if (is_new) {
        say("%s", text);
        RECORD(TRACE_NOTE, note, .text = id);
    }
}

void recorder_device(const struct device *device)
{
    char name[128] = "";
    size_t memory = 0;
    cu.DeviceGetName(name, sizeof name - 1, device->ordinal);
    cu.DeviceTotalMem(&memory, device->ordinal);
    RECORD(TRACE_DEVICE, device, .ordinal = (uint32_t)device->ordinal,
           .name = recorder_string(name), .memory_bytes = memory,
           .major = device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
           .minor = device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
           .l2_bytes = device_attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE));
}

size_t recorder_arguments(char *buffer, size_t size)
{
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, buffer, size - 1);
    if (file >= 0)
        close(file);
    buffer[length < 0 ? 0 : length] = '\0';
    return length < 0 ? 0 : (size_t)length;
}

static const char *rank_find(void)
{
    static const char *const variables[] = {"RANK",     "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                            "PMI_RANK", "MV2_COMM_WORLD_RANK",  "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT(variables); i++) {
        const char *rank = getenv(variables[i]);
        if (rank && *rank && !rank[strspn(rank, "0123456789")])
            return rank;
    }
    return NULL;
}

bool recorder_expand(char path[PATH_MAX], const char *pattern)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return path_expand(path, pattern, &(struct path_values){host, rank_find(), getpid()});
}

void recorder_path(char path[PATH_MAX])
{
    if (!recorder.writer || !realpath(recorder.path, path))
        *path = '\0';
}

static void process_record(void)
{
    char command[4096], host[HOST_NAME_MAX + 1] = "";
    size_t length = recorder_arguments(command, sizeof command);
    for (size_t i = 0; i + 1 < length; i++)
        if (!command[i])
            command[i] = ' ';
    gethostname(host, sizeof host - 1);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int version = 0;
    cu.DriverGetVersion(&version);
    RECORD(TRACE_PROCESS, process, .pid = (uint64_t)getpid(),
           .started_unix_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec,
           .program = recorder_string(program_invocation_short_name),
           .command = recorder_string(command), .host = recorder_string(host),
           .kshim_version = recorder_string(KSHIM_VERSION), .driver_version = (uint32_t)version,
           .shadow = config.shadow, .cold = config.cold, .hot = config.hot, .blame = config.blame,
           .audit = config.audit, .stamped = !config_is_full(), .budget = config.budget,
           .rank = recorder_string(rank_find()));
}

/* A trace is never overwritten. A name that is taken gains the pid, and then a counter, which
 * tells apart the programs that one pid has run through exec. */
static bool path_choose(unsigned attempt)
{
    char *path = recorder.path;
    int length;
    if (*config.output && attempt == 0)
        return snprintf(path, PATH_MAX, "%s", config.output) < PATH_MAX;
    if (*config.output) {
        const char *extension = strrchr(config.output, '.');
        size_t stem = extension && strcmp(extension, EXTENSION) == 0
                          ? (size_t)(extension - config.output)
                          : strlen(config.output);
        length = snprintf(path, PATH_MAX, "%.*s.%d", (int)stem, config.output, getpid());
        attempt--;
    } else {
        length =
            snprintf(path, PATH_MAX, "kshim.%.64s.%d", program_invocation_short_name, getpid());
    }
    if (attempt && length < PATH_MAX)
        length += snprintf(path + length, PATH_MAX - length, ".%u", attempt);
    return length < PATH_MAX &&
           length + snprintf(path + length, PATH_MAX - length, EXTENSION) < PATH_MAX;
}

static void manifest_append(void)
{
    char *absolute = realpath(recorder.path, NULL);
    int file = open(config.manifest, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (!absolute || file < 0 || write(file, absolute, strlen(absolute) + 1) < 0)
        say("cannot list %s in %s: %m", recorder.path, config.manifest);
    if (file >= 0)
        close(file);
    free(absolute);
}

static void writer_failed(int error)
{
    errno = error;
    say("cannot write %s: %m; the trace ends here", recorder.path);
}

void recorder_watch(void (*see)(const struct trace_record *record), void (*flushed)(void))
{
    recorder.see = see;
    recorder.flushed = flushed;
}

static void writer_saw(const struct trace_record *record)
{
    void (*see)(const struct trace_record *) = recorder.see;
    if (see)
        see(record);
}

static void writer_flushed(void)
{
    void (*flushed)(void) = recorder.flushed;
    if (flushed)
        flushed();
}

bool recorder_open(void (*tick)(void))
{
    struct trace_writer_options options = {
        .tick = tick, .see = writer_saw, .flushed = writer_flushed, .failed = writer_failed};
    unsigned attempt = 0;
    do {
        errno = ENAMETOOLONG;
        if (path_choose(attempt))
            recorder.writer = trace_writer_open(recorder.path, &options);
    } while (!recorder.writer && errno == EEXIST && ++attempt < NAME_ATTEMPTS);
    if (!recorder.writer) {
        say("cannot create %s: %m; nothing is traced", recorder.path);
        return false;
    }
    if (*config.manifest)
        manifest_append();
    else if (*config.output && attempt)
        say("%s exists: writing %s instead", config.output, recorder.path);
    process_record();
    return true;
}

void recorder_close(void)
{
    trace_writer_finish(recorder.writer);
}
