#include "shim/program/kinds.h"

#define VERDICTS 1024
#define MOST_GROWTH 2  /* of a batch, between two steps or by padding */
#define LEAST_PROMPT 4 /* tokens; a smaller fall in size is the next chunk of a prompt */

/* What the last pass of each size proved to be. */
static PROCESS_STATE struct verdict {
    uint64_t tokens;
    enum trace_step_kind kind;
} verdicts[VERDICTS];

/* Decoding feeds one token for each sequence: a whole fraction of what the prefill fed. */
enum trace_step_kind kind_foresee(uint64_t size, const struct trace_step *previous)
{
    if (verdicts[size % VERDICTS].tokens == size)
        return verdicts[size % VERDICTS].kind;
    bool continues = previous->kind == TRACE_DECODE && size <= MOST_GROWTH * previous->shape;
    bool follows = previous->kind == TRACE_PREFILL && size * LEAST_PROMPT <= previous->shape &&
                   previous->shape % size == 0;
    return size == 1 || continues || follows ? TRACE_DECODE : TRACE_PREFILL;
}

/* A server wants logits only for each sequence's last token. Once it has been seen to leave rows
 * out, a pass that keeps them all is known to be decoding. */
enum trace_step_kind kind_settle(const struct pass *pass, enum trace_step_kind foreseen)
{
    if (!pass->head)
        return foreseen;
    bool selects = pass->stack_tokens > MOST_GROWTH * pass->head_tokens;
    pass->head->selects_rows |= selects;
    if (!pass->head->selects_rows || pass->stack_tokens != pass->tokens)
        return foreseen;
    enum trace_step_kind kind = selects ? TRACE_PREFILL : TRACE_DECODE;
    verdicts[pass->tokens % VERDICTS] = (struct verdict){pass->tokens, kind};
    return kind;
}
