#include "analyzer/loading/files.h"

#include "traces/reader.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct part {
    const char *path;
    uint32_t process, number;
};

struct gathering {
    struct files files;
    VECTOR(struct part) parts;
    struct index processes, copies;
    number_list uses; /* by a part's identity: how many files had it */
};

static bool path_is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Only regular files are ever grouped, though some of them may be gone by now. */
bool parts_can_be_reread(const part_list *parts)
{
    return parts->count > 1 || path_is_regular(parts->items[0]);
}

/* The record of the process comes before any launch or step. */
static const struct trace_process *reader_find_process(struct trace_reader *reader)
{
    for (const struct trace_record *record; (record = trace_reader_next(reader));) {
        if (record->tag == TRACE_PROCESS)
            return &record->process;
        if (record->tag == TRACE_LAUNCH || record->tag == TRACE_STEP)
            break;
    }
    return NULL;
}

/* A second copy of a part belongs to a second copy of its process. */
static void part_identify(struct part *part, struct gathering *gathering,
                          struct trace_reader *reader)
{
    const struct trace_process *process = reader ? reader_find_process(reader) : NULL;
    uint64_t key[] = {0, 0, 0, gathering->parts.count};
    if (process && process->started_unix_ns) {
        const char *host = trace_reader_string(reader, process->host);
        key[0] = process->started_unix_ns;
        key[1] = process->pid;
        key[2] = (uintptr_t)index_intern(&gathering->files.paths, host);
        key[3] = part->number = process->part;
        uint32_t copy = index_add(&gathering->copies, key, sizeof key);
        while (copy >= gathering->uses.count)
            *VECTOR_PUSH(gathering->uses) = 0;
        key[3] = gathering->uses.items[copy]++;
    }
    part->process = index_add(&gathering->processes, key, sizeof key);
}

/* In a folder, only what is a trace is taken, or has the name of one. An empty file is one that its
 * process has only just created. */
static bool file_belongs(const char *path, const struct trace_reader *reader)
{
    struct stat status;
    const char *dot = strrchr(path, '.');
    return reader &&
           (trace_reader_state(reader) != TRACE_REFUSED ||
            (dot && strcmp(dot, ".kst") == 0 && stat(path, &status) == 0 && status.st_size));
}

static void gathering_add_file(struct gathering *gathering, const char *path, bool was_named)
{
    struct trace_reader *reader =
        path_is_regular(path) ? memory_require(trace_reader_open(path)) : NULL;
    if (was_named || file_belongs(path, reader)) {
        struct part part = {.path = index_intern(&gathering->files.paths, path)};
        part_identify(&part, gathering, reader);
        *VECTOR_PUSH(gathering->parts) = part;
    }
    trace_reader_close(reader);
}

/* False for a second name of a file, such as a link to the latest trace. */
static bool file_is_new(struct index *seen, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    const uint64_t key[] = {status.st_dev, status.st_ino};
    size_t before = seen->keys.count;
    return index_add(seen, key, sizeof key) == before;
}

static void gathering_add(struct gathering *gathering, const char *path)
{
    struct index seen = {0};
    struct dirent **entries = NULL;
    size_t before = gathering->parts.count;
    int count = scandir(path, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
        char *file = string_format("%s%s%s", path, slash, entries[i]->d_name);
        if (file_is_new(&seen, file))
            gathering_add_file(gathering, file, false);
        free(file);
        free(entries[i]);
    }
    free(entries);
    index_free(&seen);
    if (gathering->parts.count == before)
        gathering_add_file(gathering, path, true);
}

static int part_compare(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    return a->process != b->process ? COMPARE(a->process, b->process)
                                    : COMPARE(a->number, b->number);
}

struct files files_gather(const string_list *paths)
{
    struct gathering gathering = {0};
    VECTOR_EACH (path, *paths)
        gathering_add(&gathering, *path);
    VECTOR_SORT(gathering.parts, part_compare);
    VECTOR_EACH (part, gathering.parts) {
        while (part->process >= gathering.files.processes.count)
            *VECTOR_PUSH(gathering.files.processes) = (part_list){0};
        *VECTOR_PUSH(gathering.files.processes.items[part->process]) = part->path;
    }
    free(gathering.parts.items);
    free(gathering.uses.items);
    index_free(&gathering.processes);
    index_free(&gathering.copies);
    return gathering.files;
}

void processes_free(process_list *processes)
{
    VECTOR_EACH (parts, *processes)
        free(parts->items);
    free(processes->items);
}

void files_free(struct files *files)
{
    processes_free(&files->processes);
    index_free(&files->paths);
}
