/* Inputs that are all zeros, as far as the shim's glimpses of them show. */
#include "analyzer/audit/checks.h"

#include <inttypes.h>
#include <string.h>

/* What the glimpses of an address agree on. */
struct sight {
    bool seen, zeros, uniform;
    uint32_t bytes;
};

static const struct trace_glimpse *glimpses_from(const struct history *history, uint64_t address)
{
    size_t low = 0, high = history->glimpses.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (history->glimpses.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < history->glimpses.count ? &history->glimpses.items[low] : NULL;
}

/* By those taken while the contender was being timed, or else by the last one before. */
static struct sight sight_of(const struct history *history, const struct contender *contender,
                             uint64_t address)
{
    struct sight sight = {0};
    bool is_current = false;
    for (const struct trace_glimpse *glimpse = glimpses_from(history, address);
         glimpse && glimpse < history->glimpses.items + history->glimpses.count &&
         glimpse->address == address && glimpse->act <= contender_last(contender)->read;
         glimpse++) {
        sight = (struct sight){true, glimpse->zeros && (sight.zeros || !is_current),
                               glimpse->uniform && (sight.uniform || !is_current), glimpse->bytes};
        is_current = glimpse->act > contender_first(contender)->start;
    }
    return sight;
}

/* A bias, a mask or an accumulator may rightly be zeros. */
static bool operand_is_main(const struct history *history, const struct act *act,
                            const struct trace_operand *operand)
{
    const char *type = trace_reader_string(history->recording.reader, operand->type);
    if (operand->role != TRACE_ROLE_INPUT || !type || strstr(type, "int") || !strcmp(type, "bool"))
        return false;
    VECTOR_EACH (other, act->operands)
        if (other->role == TRACE_ROLE_OUTPUT ? other->address == operand->address
                                             : other->bytes > operand->bytes && !operand->compute)
            return false;
    return true;
}

/* With no rule, inputs cannot be told from outputs. But zeros give an output that is uniform. */
static struct sight sight_of_pointers(const struct history *history,
                                      const struct contender *contender, const struct act *act)
{
    struct sight all = {.uniform = true};
    VECTOR_EACH (operand, act->operands) {
        struct sight sight = sight_of(history, contender, operand->address);
        all.seen |= sight.seen;
        all.uniform &= sight.uniform || !sight.seen;
        all.zeros |= sight.zeros && contender_reads(contender, operand->address);
        all.bytes += sight.bytes;
    }
    all.zeros &= all.uniform;
    return all;
}

static struct sight sight_of_inputs(const struct history *history,
                                    const struct contender *contender, const struct act *act)
{
    struct sight found = {0};
    VECTOR_EACH (operand, act->operands) {
        if (operand->role == TRACE_ROLE_UNKNOWN)
            return sight_of_pointers(history, contender, act);
        struct sight sight = sight_of(history, contender, operand->address);
        found.seen |= sight.seen;
        if (sight.zeros && contender_reads(contender, operand->address) &&
            operand_is_main(history, act, operand))
            return sight;
    }
    return found;
}

void zeros_check(struct audit *audit, const struct bench *bench, const struct contender *contender)
{
    const struct history *history = &bench->history;
    position_list run = contender_run(contender);
    bool seen = false;
    VECTOR_EACH (position, run) {
        const struct act *act = history_act(history, *position);
        if (!act_computes(history, act) || !contender_feeds(contender, act))
            continue;
        struct sight sight = sight_of_inputs(history, contender, act);
        seen |= sight.seen;
        if (!sight.zeros)
            continue;
        audit_report(audit,
                     (struct audit_finding){AUDIT_ZERO_INPUTS, SEVERITY_WEAK, contender->number,
                                            .facts = {{"bytes_read", sight.bytes}}},
                     "Contender %zu gives %s an input of zeros, going by %" PRIu32 " bytes that "
                     "were read. Zeros draw less power than real data, so the GPU runs faster.",
                     contender->number, shape_label(history, act->shape), sight.bytes);
        return;
    }
    if (!seen)
        audit_admit(audit, AUDIT_ZERO_INPUTS, contender, "no input could be read");
}
