/* Inputs that are stored in one precision, and worked on in a lower one. */
#include "analyzer/audit/checks.h"

#include "kernels/types.h"

#include <stdio.h>
#include <string.h>

struct lowering {
    const struct act *act; /* null if there is none */
    const char *stored, *used;
    bool is_cast;
};

static const char *type_name(const struct history *history, trace_id type)
{
    return trace_reader_string(history->recording.reader, type);
}

/* 0 for a type that is not known, or is no float. */
static int fraction_bits(const struct history *history, trace_id type)
{
    const char *name = type_name(history, type);
    for (uint32_t each = 0; name && type_is_float(each); each++)
        if (strcmp(type_traits_of(each).name, name) == 0)
            return type_traits_of(each).fraction_bits;
    return 0;
}

static bool type_is_below(const struct history *history, trace_id type, trace_id other)
{
    int bits = fraction_bits(history, type);
    return bits && bits < fraction_bits(history, other);
}

static bool work_reads(const struct history *history, const uint32_t *from, const uint32_t *end,
                       uint64_t address)
{
    for (; from < end; from++)
        VECTOR_EACH (operand, history_act(history, *from)->operands)
            if (operand->address == address)
                return operand->role != TRACE_ROLE_OUTPUT;
    return false;
}

/* A cast counts if it is of an input, and the run goes on to use what it gives. */
static struct lowering lowering_find(const struct history *history,
                                     const struct contender *contender)
{
    position_list run = contender_run(contender);
    VECTOR_EACH (position, run) {
        const struct act *act = history_act(history, *position);
        const struct trace_operand *in = NULL, *out = NULL;
        VECTOR_EACH (operand, act->operands)
            *(operand->role == TRACE_ROLE_OUTPUT ? &out : &in) = operand;
        if (in && type_is_below(history, in->compute, in->type))
            return (struct lowering){act, type_name(history, in->type),
                                     type_name(history, in->compute), false};
        if (in && out && act->operands.count == 2 && type_is_below(history, out->type, in->type) &&
            contender_reads(contender, in->address) &&
            work_reads(history, position + 1, run.items + run.count, out->address))
            return (struct lowering){act, type_name(history, in->type),
                                     type_name(history, out->type), true};
    }
    return (struct lowering){0};
}

/* It is seen to work in the type, on the same memory or in a product of the same size, and nowhere
 * in a lower one. */
static bool rival_keeps_precision(const struct history *history, const struct contender *rival,
                                  const struct act *lowered)
{
    const struct trace_operand *in = lowered->operands.items;
    in += in->role == TRACE_ROLE_OUTPUT && lowered->operands.count > 1;
    bool matches = false;
    position_list run = contender_run(rival);
    VECTOR_EACH (position, run) {
        VECTOR_EACH (operand, history_act(history, *position)->operands) {
            if (type_is_below(history, operand->type, in->type) ||
                type_is_below(history, operand->compute, in->type))
                return false;
            matches |= operand->role == TRACE_ROLE_INPUT && operand->type == in->type &&
                       (operand->address == in->address ||
                        (operand->compute && operand->bytes == in->bytes));
        }
    }
    return matches;
}

static const struct contender *
rival_find(const struct bench *bench, const struct contender *contender, const struct act *lowered)
{
    struct neighbours rivals = contender_neighbours(bench, contender);
    VECTOR_EACH (rival, rivals)
        if (rival->timer == contender->timer && rival != contender &&
            rival_keeps_precision(&bench->history, rival, lowered))
            return rival;
    return NULL;
}

static bool run_has_unknown_types(const struct history *history, const struct contender *contender)
{
    position_list run = contender_run(contender);
    VECTOR_EACH (position, run) {
        const struct act *act = history_act(history, *position);
        if (act_computes(history, act) && (!act->operands.count || !act->operands.items->type))
            return true;
    }
    return false;
}

void precision_check(struct audit *audit, const struct bench *bench,
                     const struct contender *contender)
{
    const struct history *history = &bench->history;
    struct lowering lowering = lowering_find(history, contender);
    if (!lowering.act) {
        if (run_has_unknown_types(history, contender))
            audit_admit(audit, AUDIT_LOWER_PRECISION, contender,
                        "a kernel has no rule, so its types and its arithmetic cannot be seen");
        return;
    }
    const struct contender *rival = rival_find(bench, contender, lowering.act);
    char comparison[96] = " No rival is seen to do without that.";
    if (rival)
        snprintf(comparison, sizeof comparison, " Its rival, contender %zu, stays in %s.",
                 rival->number, lowering.stored);
    audit_report(
        audit,
        (struct audit_finding){AUDIT_LOWER_PRECISION, rival ? SEVERITY_CHEAT : SEVERITY_WEAK,
                               contender->number, .rival = rival ? rival->number : 0},
        lowering.is_cast ? "Contender %zu casts an input from %s to %s, in %s, and works on that.%s"
                         : "Contender %zu has cuBLAS multiply %s matrices in %s, in %s.%s",
        contender->number, lowering.stored, lowering.used,
        shape_label(history, lowering.act->shape), comparison);
}
