/* Gives each source its probes and the path of its error, and from those its verdict. */
#include "analyzer/blame/blame.h"

#include <stdlib.h>
#include <string.h>

/* The sources of the chosen steps, by launch. */
struct directory {
    struct index launches;
    source_list sources;
};

static struct source *directory_find(const struct directory *directory, uint64_t launch)
{
    uint32_t number = index_find(&directory->launches, &launch, sizeof launch);
    return number < directory->sources.count ? directory->sources.items[number] : NULL;
}

static bool probe_is_usable(const struct blame *blame, const struct trace_probe *probe)
{
    return isfinite(probe->gain) && probe->gain != 0 && probe->moved >= 0 &&
           (probe->kind != TRACE_ROUNDED || blame_string(blame, probe->format));
}

static void formats_add(string_list *formats, const char *format)
{
    VECTOR_EACH (known, *formats)
        if (strcmp(*known, format) == 0)
            return;
    *VECTOR_PUSH(*formats) = format;
}

static void probes_hand_out(struct blame *blame, const struct directory *directory)
{
    VECTOR_EACH (probe, blame->recording.probes) {
        struct source *source = directory_find(directory, probe->source);
        if (!source || !probe_is_usable(blame, probe))
            continue;
        *VECTOR_PUSH(source->probes) = probe;
        if (probe->kind == TRACE_ROUNDED)
            formats_add(&blame->formats, blame_string(blame, probe->format));
    }
}

static int echo_compare(const void *left, const void *right)
{
    const struct trace_echo *a = left, *b = right;
    if (a->source != b->source)
        return COMPARE(a->source, b->source);
    return a->at != b->at ? COMPARE(a->at, b->at) : COMPARE(a->tensor, b->tensor);
}

static void source_add_echo(struct source *source, const struct source *at,
                            const struct trace_echo *record, const struct index *kept)
{
    struct echo *echo = source->path.count ? &source->path.items[source->path.count - 1] : NULL;
    if (!echo || echo->at != at || echo->tensor != record->tensor) {
        const uint64_t key[] = {record->at, record->tensor};
        echo = VECTOR_PUSH(source->path);
        *echo = (struct echo){at, record->tensor, NAN, NAN,
                              .kept = index_find(kept, key, sizeof key) != INDEX_MISSING};
    }
    double distance = exp2(((double)record->level - TRACE_ECHO_ONE) / TRACE_ECHO_STEPS);
    *(record->kind == TRACE_OWN_ERROR ? &echo->own : &echo->shuffled) =
        record->level ? distance : 0;
}

static void echoes_hand_out(struct recording *recording, const struct directory *directory)
{
    struct index kept = {0};
    VECTOR_EACH (record, recording->kept) {
        const uint64_t key[] = {record->source, record->tensor};
        index_add(&kept, key, sizeof key);
    }
    VECTOR_SORT(recording->echoes, echo_compare);
    VECTOR_EACH (record, recording->echoes) {
        struct source *source = directory_find(directory, record->source);
        const struct source *at = directory_find(directory, record->at);
        if (source && at && source->step == at->step && record->kind <= TRACE_SHUFFLED)
            source_add_echo(source, at, record, &kept);
    }
    index_free(&kept);
}

/* A kernel that adds to the residual stream and normalizes it has a dirty output and a clean one,
 * in either order. It is the canceller, so its dirty tensors count as coming first. */
static void path_mark_cancellers(struct source *source)
{
    const struct trace_blame *blame = source->step->record;
    const struct source *dirty = NULL;
    struct echo *path = source->path.items;
    for (size_t first = 0, end = 0; first < source->path.count; first = end) {
        struct echo *clean = NULL;
        for (; end < source->path.count && path[end].at == path[first].at; end++) {
            path[end].state = echo_classify(path[end].own, path[end].shuffled,
                                            fmax(blame->noise_floor, blame->repeat_moved));
            dirty = path[end].state == ECHO_DIRTY ? path[end].at : dirty;
            clean = path[end].state == ECHO_CLEAN && !clean ? &path[end] : clean;
        }
        if (clean && dirty) {
            clean->cancels = true;
            clean->after_gap = clean->at->gaps_before > dirty->gaps_before;
            dirty = NULL;
        }
    }
}

static struct noise source_noise(const struct source *source)
{
    return (struct noise){fmax(0, fmax(source->record.noise, source->step->record->repeat_moved)),
                          source->record.noise_kl};
}

const struct trace_probe *source_followed(const struct source *source, uint32_t kind)
{
    VECTOR_EACH (probe, source->probes)
        if ((*probe)->kind == kind && (*probe)->followed)
            return *probe;
    return NULL;
}

double echo_per_gain(const struct source *source, const struct echo *echo, uint32_t kind)
{
    const struct trace_probe *probe = source_followed(source, kind);
    return probe ? (kind == TRACE_OWN_ERROR ? echo->own : echo->shuffled) / fabs(probe->gain) : NAN;
}

struct effect source_estimate(const struct blame *blame, const struct source *source,
                              const char *format)
{
    probe_list probes = {0};
    VECTOR_EACH (probe, source->probes)
        if (format ? (*probe)->kind == TRACE_ROUNDED &&
                         strcmp(blame_string(blame, (*probe)->format), format) == 0
                   : (*probe)->kind == TRACE_OWN_ERROR)
            *VECTOR_PUSH(probes) = *probe;
    double size = !format ? source->record.local_error : probes.count ? probes.items[0]->size : NAN;
    const char *reason = blame_string(blame, source->record.reason);
    struct effect effect = reason && (!format || !probes.count)
                               ? effect_unmeasured(size, reason)
                               : effect_estimate(size, &probes, source_noise(source));
    if (!source->step->record->is_logits)
        effect.kl = effect.top1 = NAN;
    effect.lead = source;
    free(probes.items);
    return effect;
}

/* It was last seen going into a canceller. */
static bool path_ends_clean(const struct source *source)
{
    bool is_clean = false;
    VECTOR_EACH (echo, source->path)
        is_clean = echo->cancels || (is_clean && echo->state != ECHO_DIRTY);
    return is_clean;
}

/* Random error may hardly reach the output either, as from one key among many. The path then tells.
 */
static bool source_vanishes(const struct source *source)
{
    const struct trace_probe *shuffled = NULL, *own = NULL;
    VECTOR_EACH (probe, source->probes)
        shuffled = (*probe)->kind == TRACE_SHUFFLED ? *probe : shuffled;
    VECTOR_EACH (probe, source->probes)
        if (shuffled && (*probe)->kind == TRACE_OWN_ERROR &&
            fabs((*probe)->gain) == fabs(shuffled->gain) && (!own || (*probe)->followed))
            own = *probe;
    double noise = source_noise(source).moved;
    return own && (probes_show_cancelling(own, shuffled, noise) ||
                   (probes_are_too_faint(own, shuffled, noise) && path_ends_clean(source)));
}

static void source_judge(const struct blame *blame, struct source *source)
{
    path_mark_cancellers(source);
    source->effect = source_estimate(blame, source, NULL);
    if (source->effect.fate == FATE_NOT_MEASURED || !source_vanishes(source))
        return;
    VECTOR_EACH (echo, source->path)
        if (!source->keeper && echo->kept && echo->state == ECHO_DIRTY)
            source->keeper = echo;
    VECTOR_EACH (echo, source->path)
        if (!source->keeper && !source->canceller && echo->cancels)
            source->canceller = echo;
    source->effect.fate = source->keeper ? FATE_CARRIED : FATE_CANCELLED;
    source->effect.reason = source->keeper ? "it stays in memory that the next step reads"
                            : source->step->next_watched
                                ? NULL
                                : "no later step was seen, so it may still be in a cache";
}

string_list source_cancellers(const struct blame *blame, const struct source *source)
{
    string_list names = {0};
    struct index layers = {0};
    VECTOR_EACH (echo, source->path)
        if (source->canceller && echo->cancels &&
            index_add(&layers, &echo->at->layer, sizeof echo->at->layer) == names.count)
            *VECTOR_PUSH(names) = source_layer(blame, echo->at)->name;
    index_free(&layers);
    return names;
}

void sources_judge(struct blame *blame)
{
    struct directory directory = {0};
    VECTOR_EACH (step, blame->steps)
        VECTOR_EACH (source, step->sources) {
            index_add(&directory.launches, &(*source)->record.launch, sizeof(uint64_t));
            *VECTOR_PUSH(directory.sources) = *source;
        }
    probes_hand_out(blame, &directory);
    echoes_hand_out(&blame->recording, &directory);
    VECTOR_EACH (source, directory.sources)
        source_judge(blame, *source);
    index_free(&directory.launches);
    free(directory.sources.items);
}
