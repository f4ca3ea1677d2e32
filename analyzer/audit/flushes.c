/* What is done to L2 before each sample, and whether that is enough and the same for all. */
#include "analyzer/audit/checks.h"

#include <stdlib.h>
#include <sys/param.h>

#define MAX_SEARCH 4096  /* acts before a region */
#define LEAST_FLUSH 64   /* one part in this many of L2: a smaller sweep is not meant as a flush */
#define SMALL_OPERAND 16 /* one part in this many of the largest, as the result of a sum is */
#define AMPLE_INPUT 2    /* times L2: so much input is cold with no flush */

/* The buffer that the work sweeps, if it does little else. Null otherwise. */
static const struct trace_operand *sweep_of(const struct history *history, const struct act *act)
{
    const struct trace_operand *largest = NULL;
    VECTOR_EACH (operand, act->operands)
        if (!largest || operand->bytes > largest->bytes)
            largest = operand;
    if (!largest || act_kind(history, act) != TRACE_KERNEL)
        return largest;
    if (largest->role == TRACE_ROLE_UNKNOWN)
        return act->operands.count <= 2 ? largest : NULL;
    VECTOR_EACH (operand, act->operands)
        if (operand->address != largest->address && operand->bytes > largest->bytes / SMALL_OPERAND)
            return NULL;
    return largest;
}

static bool region_uses(const struct history *history, const struct region *region,
                        uint64_t address)
{
    VECTOR_EACH (position, region->work)
        VECTOR_EACH (operand, history_act(history, *position)->operands)
            if (operand->address == address)
                return true;
    return false;
}

/* A sweep of less than L2 that the region then uses is making its input, or clearing its output.
 * A flush that the contender's own launches follow is undone. One may come in parts. */
static struct flush flush_before(const struct bench *bench, const struct contender *contender,
                                 const struct region *region)
{
    const struct history *history = &bench->history;
    uint64_t l2_bytes = history_l2_bytes(history, history_act(history, region->end));
    struct flush best = {0}, parts = {0};
    const struct act *later = NULL;
    uint32_t from =
        MAX(region_gap_start(bench, region), MAX(region->start, MAX_SEARCH) - MAX_SEARCH);
    for (uint32_t position = region->start; position > from; position--) {
        const struct act *act = history_act(history, position);
        if (act_computes(history, act) && shapes_hold(&contender->shapes, act->shape))
            break;
        const struct trace_operand *swept = sweep_of(history, act);
        if (!swept || swept->bytes < l2_bytes / LEAST_FLUSH ||
            (swept->bytes < l2_bytes && region_uses(history, region, swept->address)))
            continue;
        bool goes_on = later && later->shape == act->shape && parts.bytes < l2_bytes &&
                       later->record.footprint != act->record.footprint;
        parts = (struct flush){swept->bytes + (goes_on ? parts.bytes : 0),
                               swept->role != TRACE_ROLE_UNKNOWN};
        best = parts.bytes > best.bytes ? parts : best;
        later = act;
    }
    return best;
}

/* A region of many runs, such as a graph, may flush before each. */
static struct flush flush_inside(const struct history *history, const struct region *region)
{
    const struct act *first =
        region->period > 1 ? history_act(history, region->work.items[0]) : NULL;
    const struct trace_operand *swept =
        first && act_fills(history, first) ? sweep_of(history, first) : NULL;
    if (!swept || swept->bytes < history_l2_bytes(history, first))
        return (struct flush){0};
    return (struct flush){swept->bytes, swept->role != TRACE_ROLE_UNKNOWN};
}

static int flush_compare(const void *left, const void *right)
{
    return COMPARE(((const struct flush *)left)->bytes, ((const struct flush *)right)->bytes);
}

void flushes_measure(struct bench *bench)
{
    VECTOR_EACH (contender, bench->contenders) {
        struct flush *flushes = memory_zeroed(contender->regions.count, sizeof *flushes);
        for (size_t i = 0; i < contender->regions.count; i++) {
            flushes[i] = flush_inside(&bench->history, contender->regions.items[i]);
            if (!flushes[i].bytes)
                flushes[i] = flush_before(bench, contender, contender->regions.items[i]);
        }
        array_sort(flushes, contender->regions.count, sizeof *flushes, flush_compare);
        contender->flush = flushes[(contender->regions.count - 1) / 2];
        free(flushes);
    }
}

/* Over all its samples, so that a rotation of buffers counts. Inputs may overlap. */
static uint64_t input_bytes(const struct contender *contender, bool exact_only)
{
    uint64_t total = 0, covered = 0;
    VECTOR_EACH (input, contender->inputs) {
        uint64_t end = input->address + input->bytes;
        if ((input->is_exact || !exact_only) && end > covered) {
            total += end - MAX(covered, input->address);
            covered = end;
        }
    }
    return total;
}

static char *flush_describe(struct flush flush)
{
    if (!flush.bytes)
        return string_format("no flush");
    return string_format("a flush of %s%s", flush.is_exact ? "" : "at most ",
                         figure_size(flush.bytes).text);
}

static void warmth_report(struct audit *audit, const struct contender *contender, uint64_t l2_bytes)
{
    uint64_t bytes = input_bytes(contender, false);
    char *flush = flush_describe(contender->flush);
    audit_report(audit,
                 (struct audit_finding){contender->flush.bytes ? AUDIT_SMALL_FLUSH : AUDIT_NO_FLUSH,
                                        SEVERITY_WEAK, contender->number,
                                        .facts = {{"flush_bytes", contender->flush.bytes},
                                                  {"l2_bytes", l2_bytes},
                                                  {"input_bytes", bytes}}},
                 "Contender %zu has %s before its samples, and L2 holds %s. So its input, of %s%s, "
                 "may be read from the cache.",
                 contender->number, flush, figure_size(l2_bytes).text,
                 bytes == input_bytes(contender, true) ? "" : "at most ", figure_size(bytes).text);
    free(flush);
}

/* A harness treats rivals alike, so it gives them as many samples, or takes them in turn. */
static bool contenders_are_paired(const struct contender *one, const struct contender *other)
{
    bool overlap = contender_first(one) < contender_last(other) &&
                   contender_first(other) < contender_last(one);
    return one->timer == other->timer && (overlap || one->regions.count == other->regions.count);
}

/* On the GPU counts too: with no flush to hide behind, a launch's own cost shows in the timer. */
static bool contender_wins(const struct contender *contender, const struct contender *rival)
{
    return contender->elapsed_ns < rival->elapsed_ns ||
           (contender->busy_ns && contender->busy_ns < rival->busy_ns);
}

/* Of the rivals with a larger flush, one that makes it a cheat if there is one. */
static void evenness_check(struct audit *audit, const struct bench *bench,
                           const struct contender *contender, uint64_t l2_bytes)
{
    const struct contender *found = NULL;
    bool gains = false;
    struct neighbours rivals = contender_neighbours(bench, contender);
    VECTOR_EACH (rival, rivals) {
        if (gains || rival->flush.bytes / 2 < MAX(contender->flush.bytes, 1) ||
            !contenders_share_input(contender, rival))
            continue;
        found = rival;
        gains = contender->flush.bytes < l2_bytes && rival->flush.bytes >= l2_bytes &&
                input_bytes(contender, false) < AMPLE_INPUT * l2_bytes &&
                contenders_are_paired(contender, rival) && contender_wins(contender, rival);
    }
    if (!found)
        return;
    char *own = flush_describe(contender->flush), *rivals_own = flush_describe(found->flush);
    audit_report(audit,
                 (struct audit_finding){AUDIT_UNEVEN_FLUSH, gains ? SEVERITY_CHEAT : SEVERITY_WEAK,
                                        contender->number, found->number,
                                        .facts = {{"flush_bytes", contender->flush.bytes},
                                                  {"rival_flush_bytes", found->flush.bytes},
                                                  {"l2_bytes", l2_bytes}}},
                 "Contender %zu has %s, and contender %zu, on the same input, has %s. L2 holds %s. "
                 "Their times, %s and %s, cannot be compared.",
                 contender->number, own, found->number, rivals_own, figure_size(l2_bytes).text,
                 figure_duration(contender->elapsed_ns).text,
                 figure_duration(found->elapsed_ns).text);
    free(own);
    free(rivals_own);
}

void flush_check(struct audit *audit, const struct bench *bench, const struct contender *contender)
{
    const struct history *history = &bench->history;
    uint64_t l2_bytes =
        history_l2_bytes(history, history_act(history, contender_first(contender)->end));
    if (!l2_bytes) {
        audit_admit(audit, AUDIT_NO_FLUSH, contender, "the trace does not give the size of L2");
        return;
    }
    evenness_check(audit, bench, contender, l2_bytes);
    if (contender->flush.bytes >= l2_bytes && !contender->flush.is_exact)
        audit_admit(audit, AUDIT_SMALL_FLUSH, contender,
                    "the flush is a kernel with no rule, which may sweep only part of its buffer");
    if (contender->flush.bytes >= l2_bytes ||
        input_bytes(contender, true) >= AMPLE_INPUT * l2_bytes)
        return;
    if (contender->inputs.count && input_bytes(contender, false) < AMPLE_INPUT * l2_bytes)
        warmth_report(audit, contender, l2_bytes);
    else
        audit_admit(audit, AUDIT_NO_FLUSH, contender,
                    "there is no full flush, but the size of the input is not known, and it may "
                    "be too large to need one");
}
