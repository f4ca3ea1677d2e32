#include "config/candidates.h"

#include "config/verify.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LAUNCH_KEYS "function options when grid block shared"

/* NAME.yaml beside a file of a folder, for one that is launched in a way of its own. */
struct sidecar {
    struct sidecar *next;
    struct document document;
};

struct entry {
    struct candidates *candidates;
    struct document *document;
    const yaml_node_t *map;
    struct reference shared; /* what its candidates have in common; `file` may be a folder */
};

/* The path with another ending, if there is such a file. */
static const char *sibling_find(struct document *document, const char *path, const char *ending)
{
    size_t stem = (size_t)(strrchr(path, '.') - path), size = stem + strlen(ending) + 1;
    char *sibling = document_alloc(document, size, 1);
    if (sibling)
        snprintf(sibling, size, "%.*s%s", (int)stem, path, ending);
    return sibling && !access(sibling, F_OK) ? sibling : NULL;
}

static void sidecar_read(struct reference *candidate, const struct entry *entry)
{
    const char *path = sibling_find(entry->document, candidate->file, ".yaml");
    struct sidecar *sidecar = path ? document_alloc(entry->document, 1, sizeof *sidecar) : NULL;
    if (!sidecar)
        return;
    struct document *document = &sidecar->document;
    sidecar->next = entry->candidates->sidecars;
    entry->candidates->sidecars = sidecar;
    if (document_open(document, path) &&
        map_check(document, document_root(document), "how a candidate is launched",
                  candidate->has_op ? LAUNCH_KEYS " arguments" : LAUNCH_KEYS)) {
        reference_read_launch(candidate, document, document_root(document));
        reference_verify(document, candidate);
    }
    if (!document_is_sound(document))
        document_fail(entry->document, entry->map, "%s", document->error);
}

static void candidate_add(const struct entry *entry, const struct reference *candidate)
{
    struct candidates *candidates = entry->candidates;
    for (size_t i = 0; i < candidates->count; i++)
        if (strcmp(candidates->items[i].name, candidate->name) == 0)
            document_fail(entry->document, entry->map,
                          "expected a name of its own: another candidate is called \"%.100s\"",
                          candidate->name);
    if (candidate->has_op && !candidate->arguments.count)
        document_fail(entry->document, entry->map, "expected arguments for %.100s",
                      candidate->name);
    if (candidates->count == MAX_CANDIDATES)
        document_fail(entry->document, entry->map, "expected at most %d candidates",
                      MAX_CANDIDATES);
    else
        candidates->items[candidates->count++] = *candidate;
}

static bool name_is_among(struct text_list patterns, const char *name)
{
    for (size_t i = 0; i < patterns.count; i++)
        if (pattern_match(patterns.items[i], name, NULL))
            return true;
    return false;
}

/* A compiler that leaves both PTX and a cubin has made one kernel. */
static void member_add(const struct entry *entry, const char *file)
{
    struct document *document = entry->document;
    struct reference candidate = entry->shared;
    const char *prefix = entry->shared.name;
    if (*file == '.' || !code_form_of(&candidate.form, file) ||
        !(candidate.file = path_join(document, candidate.file, strlen(candidate.file), file)) ||
        (candidate.form == CODE_PTX && sibling_find(document, candidate.file, ".cubin")))
        return;
    candidate.name =
        prefix ? path_join(document, prefix, strlen(prefix), file) : basename(candidate.file);
    sidecar_read(&candidate, entry);
    if (candidate.name)
        candidate_add(entry, &candidate);
}

/* alphasort would follow the program's locale. */
static int name_compare(const struct dirent **one, const struct dirent **other)
{
    return strcmp((*one)->d_name, (*other)->d_name);
}

static void folder_read(const struct entry *entry, const yaml_node_t *node)
{
    struct document *document = entry->document;
    struct text_list left_out = text_list_read(document, map_find(document, entry->map, "except"));
    struct dirent **files = NULL;
    size_t before = entry->candidates->count;
    int count = scandir(entry->shared.file, &files, NULL, name_compare);
    if (count < 0)
        document_fail(document, node,
                      "expected a folder, or a file that ends in .cu, .ptx or .cubin: %.300s: %s",
                      entry->shared.file, strerror(errno));
    for (int i = 0; i < count; i++) {
        if (document_is_sound(document) && !name_is_among(left_out, files[i]->d_name))
            member_add(entry, files[i]->d_name);
        free(files[i]);
    }
    free(files);
    if (entry->candidates->count == before)
        document_fail(document, node, "expected a folder with a .cu, .ptx or .cubin file in it");
}

static void entry_read(struct entry *entry)
{
    struct document *document = entry->document;
    struct reference *shared = &entry->shared;
    const yaml_node_t *map = entry->map;
    shared->has_op = map_find(document, map, "op");
    if (!map_check(document, map, "a candidate",
                   shared->has_op
                       ? "file name except op kernel layer tolerance arguments " LAUNCH_KEYS
                       : "file name except op kernel layer tolerance output " LAUNCH_KEYS))
        return;
    const yaml_node_t *file = map_require(document, map, "file");
    shared->file = node_path(document, file);
    shared->name = node_text(document, map_find(document, map, "name"));
    shared->selection = selection_read(document, map);
    reference_read_launch(shared, document, map);
    reference_read_output(shared, document, map);
    if (shared->has_op)
        shared->op = op_read(document, map_find(document, map, "op"));
    else
        map_require(document, map, "kernel");
    reference_verify(document, shared);
    if (!document_is_sound(document) || !shared->file)
        return;
    if (!code_form_of(&shared->form, shared->file)) {
        folder_read(entry, file);
        return;
    }
    if (map_find(document, map, "except"))
        document_fail(document, file, "expected a folder, as `except` is given");
    if (!shared->name)
        shared->name = basename(shared->file);
    candidate_add(entry, shared);
}

void candidates_read(struct candidates *candidates, struct document *document,
                     const yaml_node_t *list)
{
    if (list_count(list) > MAX_CANDIDATE_ENTRIES)
        document_fail(document, list, "expected at most %d entries: a folder can hold many",
                      MAX_CANDIDATE_ENTRIES);
    if (list_count(list))
        candidates->items = document_alloc(document, MAX_CANDIDATES, sizeof *candidates->items);
    for (size_t i = 0; document_is_sound(document) && i < list_count(list); i++)
        entry_read(
            &(struct entry){candidates, document, list_item(document, list, i), {.entry = i}});
}

void candidates_close(struct candidates *candidates)
{
    for (; candidates->sidecars; candidates->sidecars = candidates->sidecars->next)
        document_close(&candidates->sidecars->document);
}
