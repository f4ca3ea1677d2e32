#include "shim/whatif/picks.h"

#include "shim/program/recorder.h"
#include "shim/program/table.h"
#include "traces/layers.h"

#include <string.h>

#define NAME_BYTES 1024

/* What the work reads of its layer. */
enum role {
    ROLE_NONE,
    ROLE_MATRIX,
    ROLE_BIAS, /* only a vector, of a layer that has a matrix too */
    ROLE_VECTOR,
};

struct known_picks {
    uint64_t key;
    bool is_made;
    struct picks picks;
};

static PROCESS_STATE struct table known_picks;
static THREAD_STATE trace_id last_layer;

size_t picks_next(const struct picks *picks, size_t from)
{
    for (; from < setup.what_ifs.count; from++)
        if (picks->bits[from / 64] >> from % 64 & 1)
            return from;
    return MAX_WHAT_IFS;
}

/* A sighting may hold stale pointers, so the layer's own tensors count first. */
static bool sighting_has_matrix(const struct sighting *sighting, trace_id layer)
{
    bool has_own = false, own_matrix = false, any_matrix = false;
    for (int i = 0; i < PROBE_FINDS && sighting->tensors[i]; i++) {
        bool is_own = sighting->tensors[i]->layer_id == layer;
        has_own |= is_own;
        own_matrix |= is_own && sighting->tensors[i]->is_matrix;
        any_matrix |= sighting->tensors[i]->is_matrix;
    }
    return has_own ? own_matrix : any_matrix;
}

static enum role vector_role(const char *layer)
{
    for (const struct tensor *tensor = weights_list(); layer && tensor; tensor = tensor->next)
        if (tensor->is_matrix && strcmp(tensor->layer, layer) == 0)
            return ROLE_BIAS;
    return ROLE_VECTOR;
}

/* A bias has the name of its product, which must not be altered twice. */
static bool role_fits(const struct what_if *what_if, enum role role)
{
    bool names_kernel = what_if->selection.kernels.count;
    switch (what_if->action) {
    case WHAT_IF_ROUND_WEIGHTS:
        return role == ROLE_MATRIX;
    case WHAT_IF_DROP:
        return role != ROLE_VECTOR && (role != ROLE_NONE || names_kernel);
    case WHAT_IF_REFERENCE:
    case WHAT_IF_TWIN:
        return role != ROLE_NONE || names_kernel;
    default:
        return role == ROLE_MATRIX || role == ROLE_VECTOR || names_kernel;
    }
}

/* The name itself, or any module that it lies in. */
static bool path_matches(const char *pattern, const char *layer)
{
    char path[NAME_BYTES];
    snprintf(path, sizeof path, "%s", layer);
    while (!pattern_match(pattern, path, NULL)) {
        char *dot = strrchr(path, '.');
        if (!dot)
            return false;
        *dot = '\0';
    }
    return true;
}

static bool selection_takes(const struct selection *selection, const struct subject *subject,
                            const char *layer)
{
    bool takes = !selection->layers.count;
    for (size_t i = 0; layer && *layer && !takes && i < selection->layers.count; i++)
        takes = path_matches(selection->layers.items[i], layer);
    struct selection kernels = {.kernels = selection->kernels};
    return takes && (!kernels.kernels.count || subject_is_selected(subject, &kernels, NULL));
}

static struct picks picks_work_out(const struct subject *subject, bool has_matrix)
{
    const char *layer = recorder_text(last_layer);
    enum role role = !subject->layer ? ROLE_NONE : has_matrix ? ROLE_MATRIX : vector_role(layer);
    char block[NAME_BYTES];
    if (role == ROLE_NONE && layer) {
        int length = (int)layer_block_length(layer);
        snprintf(block, sizeof block, "%.*s%s", length, layer, length ? "." : "");
        layer = block;
    }
    struct picks picks = {0};
    for (size_t i = 0; i < setup.what_ifs.count; i++) {
        const struct what_if *what_if = &setup.what_ifs.items[i];
        if (role_fits(what_if, role) && selection_takes(&what_if->selection, subject, layer))
            picks_add(&picks, i);
    }
    return picks;
}

struct picks picks_make(const struct subject *subject, const struct sighting *sighting)
{
    bool has_matrix = subject->layer && sighting_has_matrix(sighting, subject->layer);
    last_layer = subject->layer ? subject->layer : last_layer;
    uint64_t code = subject->product ? (uintptr_t)subject->product->function
                                     : (uintptr_t)subject->launch->kernel;
    uint64_t place = (uint64_t)last_layer << 2 | (uint64_t)!subject->layer << 1 | has_matrix;
    struct known_picks *known = table_get(&known_picks, key_join(code, place), sizeof *known);
    if (!known)
        return picks_work_out(subject, has_matrix);
    if (!known->is_made)
        known->picks = picks_work_out(subject, has_matrix);
    known->is_made = true;
    return known->picks;
}
