#include "shim/examine/blame/kept.h"

#include "shim/examine/binding.h"
#include "shim/program/allocations.h"
#include "shim/program/recorder.h"
#include "shim/program/table.h"

#include <stdlib.h>
#include <sys/param.h>

#define SAMPLE_BYTES 256

struct extent {
    uint64_t start, end;
};

struct survivor {
    struct extent extent; /* empty once it has been read or overwritten */
    struct trace_kept record;
};

static PROCESS_STATE struct {
    uint64_t watched;
    struct survivor *survivors;
    size_t count;
    bool counts_reads; /* not within the blamed step itself */
    struct plan *plan;
    struct table written; /* by kernel and word */
} kept;

uint64_t kept_watched(void)
{
    return kept.watched;
}

static uint64_t word_key(const struct launch *launch, size_t word)
{
    return key_join(launch->kernel->key, word);
}

/* 0 for a word that is no pointer, or whose memory could not be read. */
static uint64_t sample_hash(const struct device *device, uint64_t word)
{
    uint64_t bytes = MIN(allocations_reach(word), SAMPLE_BYTES);
    struct view view =
        view_dense(word, ELEMENT_U8, (int64_t[VIEW_RANK]){1, 1, 1, 1, 1, (int64_t)bytes});
    return bytes && view_is_allocated(&view) &&
                   !device_copy(device, (uintptr_t)device->mailbox, word, bytes)
               ? XXH3_64bits(device->mailbox, bytes)
               : 0;
}

CUresult kept_learn(const struct tape *tape, size_t entry)
{
    const struct launch *launch = &tape->entries[entry].launch;
    uint64_t *before = calloc(launch->word_count + 1, sizeof *before);
    for (size_t i = 0; before && i < launch->word_count; i++)
        if (!table_find(&kept.written, word_key(launch, i)))
            before[i] = sample_hash(tape->undo.device, launch->words[i]);
    CUresult result = tape_play(tape, entry, entry + 1);
    for (size_t i = 0; !result && before && i < launch->word_count; i++)
        if (before[i] && before[i] != sample_hash(tape->undo.device, launch->words[i]))
            table_get(&kept.written, word_key(launch, i), sizeof(uint64_t));
    free(before);
    return result;
}

static bool extents_overlap(struct extent one, struct extent other)
{
    return MAX(one.start, other.start) < MIN(one.end, other.end);
}

/* Lookups aside, so a cache's rows count as lying at its start. */
static struct extent view_extent(const struct view *view)
{
    return (struct extent){view->address, view->address ? view_end(view) : 0};
}

static void extent_read(struct extent extent)
{
    for (struct survivor *each = kept.survivors;
         kept.counts_reads && each < kept.survivors + kept.count; each++)
        if (extents_overlap(each->extent, extent)) {
            recorder_add(&(struct trace_record){.tag = TRACE_KEPT, .kept = each->record});
            each->extent = (struct extent){0};
        }
}

/* An allocator hands out whole tensors, so one that is partly overwritten has been freed. */
static void extent_overwrite(struct extent extent)
{
    for (struct survivor *each = kept.survivors; each < kept.survivors + kept.count; each++)
        if (extents_overlap(each->extent, extent))
            each->extent = (struct extent){0};
}

static bool view_is_packed(const struct view *view)
{
    struct view dense = view_dense(view->address, view->type, view->shape);
    return !view->lookup.address && view_bytes(view) == view_bytes(&dense);
}

static void plan_see(const struct plan *plan)
{
    for (size_t i = 0; i < plan->tensor_count; i++)
        if (!plan->tensors[i].is_output)
            extent_read(view_extent(&plan->tensors[i].view));
    for (size_t i = 0; i < plan->tensor_count; i++)
        if (plan->tensors[i].is_output && view_is_packed(&plan->tensors[i].view))
            extent_overwrite(view_extent(&plan->tensors[i].view));
}

/* With no rule, whatever it points into and has not been seen to write, it may read. */
static void words_see(const struct launch *launch)
{
    for (size_t i = 0; launch->kernel && i < launch->word_count; i++) {
        struct extent extent = {launch->words[i], launch->words[i] + 1};
        if (table_find(&kept.written, word_key(launch, i)))
            extent_overwrite(extent);
        else
            extent_read(extent);
    }
}

void kept_see_launch(const struct launch *launch)
{
    if (!kept.count || launch->call)
        return;
    if (launch->kind == TRACE_COPY)
        extent_read((struct extent){launch->source, launch->source + launch->bytes});
    if (launch->kind != TRACE_KERNEL)
        extent_overwrite((struct extent){launch->address, launch->address + launch->bytes});
    else if (binding_make(kept.plan, launch, NULL))
        words_see(launch);
    else
        plan_see(kept.plan);
}

static struct extent matrix_extent(const struct matrix *matrix, int64_t batch, int64_t rows,
                                   int64_t columns)
{
    uint64_t last = (uint64_t)(batch - 1) * (uint64_t)matrix->batch_stride +
                    (uint64_t)(rows - 1) * (uint64_t)matrix->row_stride +
                    (uint64_t)(columns - 1) * (uint64_t)matrix->column_stride;
    uint64_t bytes = (last + 1) * (uint64_t)type_traits_of(matrix->type).bytes;
    return (struct extent){matrix->address, matrix->address + (matrix->indirect ? 0 : bytes)};
}

void kept_see_product(const struct product *product)
{
    const struct gemm *gemm = &product->gemm;
    extent_read(matrix_extent(&gemm->a, gemm->batch, gemm->m, gemm->k));
    extent_read(matrix_extent(&gemm->b, gemm->batch, gemm->k, gemm->n));
    extent_overwrite(matrix_extent(&product->d, gemm->batch, gemm->m, gemm->n));
}

void kept_end(bool is_whole)
{
    if (kept.watched && is_whole)
        RECORD(TRACE_KEPT, kept, .step = kept.watched - 1);
    free(kept.survivors);
    kept.survivors = NULL;
    kept.watched = kept.count = 0;
}

static void survivors_add(const struct sources *sources, const struct source *source)
{
    for (size_t i = source->first_spot; i < source->first_spot + source->spot_count; i++)
        if (sources->spots[i].is_touched)
            kept.survivors[kept.count++] = (struct survivor){
                view_extent(&sources->spots[i].view),
                {source->record.step, source->record.launch, sources->spots[i].tensor}};
}

void kept_begin(const struct tape *tape, const struct sources *sources, uint64_t step)
{
    kept.plan = kept.plan ? kept.plan : malloc(sizeof *kept.plan);
    if (!kept.plan || !(kept.survivors = calloc(sources->spot_count + 1, sizeof *kept.survivors)))
        return;
    kept.watched = step + 1;
    kept.counts_reads = false;
    const struct source *source = sources->items;
    for (size_t i = 0; i < tape->count; i++) {
        const struct tape_entry *entry = &tape->entries[i];
        if (entry->product)
            kept_see_product(entry->product);
        else if (entry->role != TAPE_ADDED)
            kept_see_launch(&entry->launch);
        if (source < sources->items + sources->count && source->end == i + 1)
            survivors_add(sources, source++);
    }
    kept.counts_reads = true;
}
