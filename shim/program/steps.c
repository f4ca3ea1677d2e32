#include "shim/program/steps.h"

#include "shim/program/recorder.h"
#include "shim/program/table.h"

#define HISTORY 8192 /* the longest loop that is found with no waits and no weights */
#define OPENERS 1024
#define FAR_APART 8 /* layers */

/* The kind that the last step to open in some shape turned out to be. */
struct guess {
    uint64_t shape;
    enum trace_step_kind kind;
};

static PROCESS_STATE struct {
    struct trace_step current, previous;
    struct table groups;
    struct guess guesses[OPENERS];
    struct cue opening;

    uint64_t layers_used;
    trace_id last_layer;
    struct tensor_use *first_use;

    bool waited;
    struct {
        uint64_t site, step;
    } after_wait[OPENERS];

    uint64_t seen, seen_at_start, period, repeated;
    uint64_t signatures[HISTORY], last_seen_at[HISTORY];
} steps;

const struct trace_step *steps_current(void)
{
    return &steps.current;
}

struct step_group *steps_group(void)
{
    return table_get(&steps.groups, (uint64_t)steps.current.variant << 32 | steps.current.kind,
                     sizeof(struct step_group));
}

static void kind_set(enum trace_step_kind kind)
{
    steps.current.kind = kind;
    steps.current.variant = kind == TRACE_OTHER ? steps.opening.name : 0;
    const struct step_group *group = steps_group();
    steps.current.warm = group && group->ended;
}

/* Decoding feeds one token for each sequence: a whole fraction of what the prefill fed. */
static enum trace_step_kind kind_of_tokens(uint64_t tokens)
{
    const struct trace_step *previous = &steps.previous;
    bool continues = previous->kind == TRACE_DECODE && tokens <= previous->tokens;
    bool follows = previous->kind == TRACE_PREFILL && tokens < previous->tokens &&
                   previous->tokens % tokens == 0;
    return tokens == 1 || continues || follows ? TRACE_DECODE : TRACE_PREFILL;
}

static struct tensor_use *use_of(struct tensor *tensor, const struct sighting *sighting)
{
    return sighting->is_product ? &tensor->as_operand : &tensor->plain;
}

static bool use_is_current(const struct tensor_use *use)
{
    return use->step == steps.current.index + 1;
}

/* A library's operand that shows up in another kernel's large struct is left over from that call.
 * A tied embedding is the exception, and is met as a plain weight first. */
static bool tensor_is_plausible(const struct tensor *tensor, const struct sighting *sighting)
{
    return !sighting->is_doubtful || !tensor->as_operand.step || tensor->plain.step;
}

bool steps_weight_returns(const struct sighting *sighting)
{
    bool returns = false;
    for (int i = 0; i < SIGHTING_TENSORS && sighting->tensors[i]; i++) {
        struct tensor *tensor = sighting->tensors[i];
        const struct tensor_use *use = use_of(tensor, sighting);
        if (!tensor_is_plausible(tensor, sighting))
            continue;
        if (!use_is_current(use))
            return steps.layers_used == 0 || (use->opened_a_pass && steps.current.tokens);
        uint64_t since = steps.layers_used - use->position;
        returns |= since && (sighting->is_product || use->position == 1 || since >= FAR_APART);
    }
    return returns;
}

bool steps_loop_returns(const struct cue *cue)
{
    if (steps.layers_used > (cue->has_weights ? 1 : 0))
        return false;
    size_t slot = cue->site % OPENERS;
    if (steps.waited && steps.after_wait[slot].site == cue->site &&
        steps.after_wait[slot].step == steps.current.index)
        return true;
    return steps.period && steps.repeated >= steps.period &&
           steps.seen - steps.seen_at_start >= steps.period &&
           steps.signatures[(steps.seen - steps.period) % HISTORY] == cue->signature;
}

static void step_end(void)
{
    if (!steps.current.tokens && steps.current.index)
        kind_set(TRACE_OTHER);
    recorder_add(&(struct trace_record){.tag = TRACE_STEP, .step = steps.current});
    struct step_group *group = steps_group();
    if (group)
        group->ended++;
    steps.guesses[steps.opening.shape % OPENERS] =
        (struct guess){steps.opening.shape, steps.current.kind};
}

void steps_begin(const struct cue *cue)
{
    step_end();
    steps.previous = steps.current;
    steps.current = (struct trace_step){.index = steps.previous.index + 1};
    steps.opening = *cue;
    steps.layers_used = steps.last_layer = 0;
    steps.first_use = NULL;
    steps.seen_at_start = steps.seen;
    const struct guess *guess = &steps.guesses[cue->shape % OPENERS];
    kind_set(guess->shape == cue->shape && guess->kind ? guess->kind : TRACE_OTHER);
}

void steps_finish(void)
{
    steps.current.last = true;
    step_end();
}

/* Follows one candidate period: the distance to the last sighting of the launch that broke the
 * previous one. Any launch that occurs once in the loop sets it right. */
static void period_follow(uint64_t signature)
{
    uint64_t *last = &steps.last_seen_at[signature % HISTORY];
    if (steps.period && steps.signatures[(steps.seen - steps.period) % HISTORY] == signature) {
        steps.repeated++;
    } else {
        bool met = steps.seen - *last < HISTORY && steps.signatures[*last % HISTORY] == signature;
        steps.period = met ? steps.seen - *last : 0;
        steps.repeated = 1;
    }
    *last = steps.seen;
    steps.signatures[steps.seen++ % HISTORY] = signature;
}

void steps_see(const struct cue *cue)
{
    if (steps.waited || steps.seen == steps.seen_at_start) {
        steps.after_wait[cue->site % OPENERS].site = cue->site;
        steps.after_wait[cue->site % OPENERS].step = steps.current.index;
    }
    steps.waited = false;
    period_follow(cue->signature);
}

/* Prefers a weight that the step has yet to use. A doubtful sighting of a used one is stale. */
static struct tensor *tensor_choose(const struct sighting *sighting)
{
    for (int i = 0; i < SIGHTING_TENSORS && sighting->tensors[i]; i++) {
        struct tensor *tensor = sighting->tensors[i];
        if (tensor_is_plausible(tensor, sighting) && !use_is_current(use_of(tensor, sighting)))
            return tensor;
    }
    return sighting->is_doubtful ? NULL : sighting->tensors[0];
}

trace_id steps_see_weights(const struct sighting *sighting)
{
    struct tensor *tensor = tensor_choose(sighting);
    if (!tensor)
        return 0;
    trace_id layer = tensor_layer(tensor);
    steps.layers_used += layer != steps.last_layer;
    steps.last_layer = layer;
    for (int i = 0; i < SIGHTING_TENSORS && sighting->tensors[i]; i++) {
        struct tensor_use *use = use_of(sighting->tensors[i], sighting);
        if (tensor_layer(sighting->tensors[i]) == layer) {
            use->step = steps.current.index + 1;
            use->position = steps.layers_used;
        }
    }
    if (!steps.first_use)
        steps.first_use = use_of(tensor, sighting);
    if (sighting->is_product && sighting->tokens && !steps.current.tokens) {
        steps.current.tokens = sighting->tokens;
        steps.first_use->opened_a_pass = true;
        kind_set(kind_of_tokens(sighting->tokens));
    }
    return layer;
}

bool steps_just_used(const struct tensor *tensor)
{
    return use_is_current(&tensor->plain) && steps.layers_used - tensor->plain.position < 2;
}

void steps_see_wait(void)
{
    steps.waited = true;
}

void steps_mark_examined(void)
{
    steps.current.examined = true;
}
