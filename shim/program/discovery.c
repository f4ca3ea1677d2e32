#include "shim/program/discovery.h"

#include "shim/program/config.h"
#include "shim/program/recorder.h"
#include "shim/program/table.h"
#include "shim/program/weights.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEARCH_SHARE 100 /* searching takes at most one part in this many of the program's time */
#define SHARD_DIGITS 5
#define MAX_SHARDS 1024

static PROCESS_STATE struct {
    struct table files;
    uint64_t requests, next_search_ns;
} discovery;

static bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* Returns whether the file is new. */
static bool file_load(const char *path, bool report_faults)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    uint64_t key = key_join(key_join(status.st_dev, status.st_ino),
                            key_join(status.st_mtim.tv_sec, status.st_mtim.tv_nsec));
    if (table_find(&discovery.files, key) || !table_get(&discovery.files, key, sizeof key))
        return false;
    const char *fault = weights_load(path);
    if (fault && report_faults)
        recorder_note("cannot take layer names from %s: %s", path, fault);
    return true;
}

/* A loader may hold each of model-00001-of-00004.safetensors and its fellows only briefly. */
static void shards_load(const char *path)
{
    const char *name = basename(path), *of = strstr(name, "-of-");
    if (!file_load(path, true) || !of || of - name < SHARD_DIGITS)
        return;
    unsigned long count = strtoul(of + strlen("-of-"), NULL, 10);
    for (unsigned long i = 0; i <= count && count <= MAX_SHARDS; i++) {
        char shard[PATH_MAX];
        if (snprintf(shard, sizeof shard, "%.*s%0*lu%s", (int)(of - SHARD_DIGITS - path), path,
                     SHARD_DIGITS, i, of) < PATH_MAX)
            file_load(shard, true);
    }
}

/* Hugging Face's cache and Ollama's keep files under their hashes. */
static bool path_is_blob(const char *path)
{
    const char *name = basename(path);
    if (strncmp(name, "sha256-", strlen("sha256-")) == 0)
        name += strlen("sha256-");
    return strstr(path, "/blobs/") && strspn(name, "0123456789abcdef") == 64 && !name[64];
}

/* Closing any descriptor of a file drops the process's locks on it, so only files that look like
 * checkpoints are opened. */
static void candidate_load(const char *path)
{
    if (ends_with(path, ".safetensors") || ends_with(path, ".gguf"))
        shards_load(path);
    else if (path_is_blob(path))
        file_load(path, false);
}

static void folder_load(const char *folder, bool follow_links)
{
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char path[PATH_MAX], target[PATH_MAX] = "";
        if (snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) >= PATH_MAX)
            continue;
        if (!follow_links || readlink(path, target, sizeof target - 1) > 0)
            candidate_load(follow_links ? target : path);
    }
    if (listing)
        closedir(listing);
}

static void arguments_load(void)
{
    char arguments[8192];
    size_t length = recorder_arguments(arguments, sizeof arguments);
    for (const char *word = arguments; word < arguments + length; word += strlen(word) + 1) {
        const char *path = *word == '-' && strchr(word, '=') ? strchr(word, '=') + 1 : word;
        candidate_load(path);
        folder_load(path, false);
    }
}

static void mappings_load(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL;
    size_t capacity = 0;
    while (maps && getline(&line, &capacity, maps) > 0) {
        line[strcspn(line, "\n")] = '\0';
        if (strchr(line, '/'))
            candidate_load(strchr(line, '/'));
    }
    free(line);
    if (maps)
        fclose(maps);
}

static void chosen_load(void)
{
    shards_load(config.weights);
    folder_load(config.weights, false);
    if (!table_count(&discovery.files))
        recorder_note("ignoring KSHIM_WEIGHTS=%s: no safetensors or GGUF file is there",
                      config.weights);
}

void checkpoints_discover(void)
{
    uint64_t request = ++discovery.requests, start = clock_ns();
    if (request == 1 && *config.weights)
        chosen_load();
    if (*config.weights && weights_checkpoints())
        return;
    if (request & (request - 1) && start < discovery.next_search_ns)
        return;
    if (request == 1)
        arguments_load();
    mappings_load();
    folder_load("/proc/self/fd", true);
    discovery.next_search_ns = start + (clock_ns() - start) * SEARCH_SHARE;
}
