#include "shim/program/weights.h"

#include "shim/program/checkpoint.h"
#include "shim/program/config.h"
#include "shim/program/floats.h"
#include "shim/program/recorder.h"
#include "shim/program/table.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXTENSION ".safetensors"
#define SEARCH_SHARE 100 /* searching takes at most one part in this many of the program's time */

struct head {
    uint64_t key;
    struct tensor *tensor; /* null if tensors of different names start this way */
    uint64_t bytes;
};

static PROCESS_STATE struct {
    struct table heads, files;
    struct tensor *tensors;
    unsigned checkpoints;
    uint64_t requests, next_search_ns;
} weights;

static bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* A head of one repeated value would also match any buffer of zeros or ones. */
static void head_add(struct tensor *tensor, const uint8_t *bytes, uint64_t size)
{
    if (size < WEIGHT_HEAD_BYTES || memcmp(bytes, bytes + 4, WEIGHT_HEAD_BYTES - 4) == 0)
        return;
    struct head *head =
        table_get(&weights.heads, XXH3_64bits(bytes, WEIGHT_HEAD_BYTES), sizeof *head);
    if (head && !head->bytes)
        *head = (struct head){head->key, tensor, size};
    else if (head && head->tensor && strcmp(head->tensor->layer, tensor->layer) != 0)
        head->tensor = NULL;
}

/* Programs cast on load, so a float tensor is indexed in every float type. */
static void heads_add(struct tensor *tensor, const struct checkpoint_tensor *stored)
{
    static const char *const types[] = {
        [ELEMENT_F32] = "F32", [ELEMENT_F16] = "F16", [ELEMENT_BF16] = "BF16"};
    head_add(tensor, stored->head, stored->bytes);
    for (enum element_type from = 0; from < COUNT(types); from++) {
        if (strcmp(stored->type, types[from]) != 0)
            continue;
        for (enum element_type to = 0; to < COUNT(types); to++) {
            uint8_t cast[WEIGHT_HEAD_BYTES];
            for (size_t i = 0; i < sizeof cast / element_bytes(to); i++)
                element_store(to, cast + i * element_bytes(to),
                              element_load(from, stored->head + i * element_bytes(from)));
            head_add(tensor, cast, stored->bytes / element_bytes(from) * element_bytes(to));
        }
    }
}

static void tensor_add(const struct checkpoint_tensor *stored)
{
    size_t length = strlen(stored->name);
    if (ends_with(stored->name, ".weight") || ends_with(stored->name, ".bias"))
        length = (size_t)(strrchr(stored->name, '.') - stored->name);
    struct tensor *tensor = calloc(1, sizeof *tensor + length + 1);
    if (!tensor)
        return;
    memcpy(tensor->layer, stored->name, length);
    tensor->elements = stored->elements;
    tensor->next = weights.tensors;
    weights.tensors = tensor;
    heads_add(tensor, stored);
}

static void file_load(const char *path, bool report_faults)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return;
    uint64_t key = key_join(key_join(status.st_dev, status.st_ino),
                            key_join(status.st_mtim.tv_sec, status.st_mtim.tv_nsec));
    if (table_find(&weights.files, key) || !table_get(&weights.files, key, sizeof key))
        return;
    const struct tensor *before = weights.tensors;
    const char *fault = checkpoint_read(path, tensor_add);
    weights.checkpoints += weights.tensors != before;
    if (fault && report_faults)
        recorder_note("cannot take layer names from %s: %s", path, fault);
}

/* Closing any descriptor of a file drops the process's locks on it, so only files that look like
 * checkpoints are opened. Hugging Face's cache keeps them under bare hashes. */
static void candidate_load(const char *path)
{
    if (ends_with(path, EXTENSION))
        file_load(path, true);
    else if (strstr(path, "/blobs/") && strspn(basename(path), "0123456789abcdef") == 64 &&
             !basename(path)[64])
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
    file_load(config.weights, true);
    folder_load(config.weights, false);
    if (!table_count(&weights.files))
        recorder_note("ignoring KSHIM_WEIGHTS=%s: no safetensors file is there", config.weights);
}

void weights_discover(void)
{
    uint64_t request = ++weights.requests, start = clock_ns();
    if (request == 1 && *config.weights)
        chosen_load();
    if (*config.weights && weights.checkpoints)
        return;
    if (request & (request - 1) && start < weights.next_search_ns)
        return;
    if (request == 1)
        arguments_load();
    mappings_load();
    folder_load("/proc/self/fd", true);
    weights.next_search_ns = start + (clock_ns() - start) * SEARCH_SHARE;
}

unsigned weights_checkpoints(void)
{
    return weights.checkpoints;
}

struct tensor *weights_match(const uint8_t bytes[WEIGHT_HEAD_BYTES], uint64_t *size)
{
    const struct head *head = table_find(&weights.heads, XXH3_64bits(bytes, WEIGHT_HEAD_BYTES));
    *size = head ? head->bytes : 0;
    return head ? head->tensor : NULL;
}

const struct tensor *weights_list(void)
{
    return weights.tensors;
}

trace_id tensor_layer(struct tensor *tensor)
{
    if (!tensor->layer_id)
        tensor->layer_id = recorder_string(tensor->layer);
    return tensor->layer_id;
}
