#include "shim/program/recorder.h"

#include "shim/program/config.h"
#include "shim/program/destination.h"
#include "shim/program/table.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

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

bool recorder_expand(char path[PATH_MAX], const char *pattern)
{
    return destination_expand(path, pattern);
}

void recorder_path(char path[PATH_MAX])
{
    destination_path(path);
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
           .rank = recorder_string(destination_rank()));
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
    recorder.writer = destination_open(
        (struct trace_writer_options){.tick = tick, .see = writer_saw, .flushed = writer_flushed});
    if (!recorder.writer)
        return false;
    process_record();
    return true;
}

void recorder_close(void)
{
    trace_writer_finish(recorder.writer);
}
