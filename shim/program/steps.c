#include "shim/program/steps.h"

#include "shim/program/gate.h"
#include "shim/program/openers.h"
#include "shim/program/recorder.h"

#include <string.h>
#include <sys/param.h>

#define LANES 16
/* Launches with no weight after which a step may end as a loop does. A model that has come round
 * before is given longer than one that was only loaded, and longest in mid-pass, where a compiler
 * may be tuning a kernel. */
#define DROUGHT_AFTER_LOADING 256
#define DROUGHT_IN_A_MODEL 4096
#define DROUGHT_IN_A_BLOCK 65536
#define SHORT_DROUGHT 32

/* One thread's steps. */
struct lane {
    uint32_t thread; /* 0 until one uses a weight */
    bool has_new_code;
    struct trace_step current;
    struct precedent previous;
    uint64_t start_ns;
    uint64_t rest_since_ns; /* if the step's own thread has waited, and made no call since */
    struct following following;
    struct cue opening;
    struct pass pass;
    struct loop loop;
};

static PROCESS_STATE struct {
    struct lane *latest;
    unsigned more_lanes; /* than the first */
    uint64_t last_index;
} steps;

/* Large, so not PROCESS_STATE: a fork would write to all of it. */
static struct lane lanes[LANES];

static struct lane *lane_of(uint32_t thread)
{
    if (!steps.latest) {
        steps.latest = memset(&lanes[0], 0, sizeof *lanes);
        steps.latest->start_ns = clock_ns();
    }
    for (unsigned i = 0; i <= steps.more_lanes; i++)
        if (lanes[i].thread == thread)
            return &lanes[i];
    return NULL;
}

static struct lane *lane_own(void)
{
    return lane_of(gate_thread());
}

static struct lane *lane_current(void)
{
    struct lane *lane = lane_own();
    return lane ? lane : steps.latest;
}

const struct trace_step *steps_current(void)
{
    return &lane_current()->current;
}

struct step_group *steps_group(void)
{
    return groups_get(steps_current());
}

bool steps_weight_returns(const struct sighting *sighting)
{
    const struct lane *lane = lane_own();
    return pass_is_over(lane ? &lane->pass : &(struct pass){0}, sighting);
}

static uint64_t drought_limit(const struct lane *lane)
{
    const struct pass *pass = &lane->pass;
    if (pass->tokens && pass->in_block)
        return DROUGHT_IN_A_BLOCK;
    return pass->opener == lane->previous.first_weight ? DROUGHT_IN_A_MODEL : DROUGHT_AFTER_LOADING;
}

bool steps_follow_weights(void)
{
    const struct pass *pass = &lane_current()->pass;
    return pass->layers_used > 1 && pass->drought < SHORT_DROUGHT;
}

bool steps_loop_returns(const struct cue *cue)
{
    const struct lane *lane = lane_current();
    bool dried_up = !cue->has_weights && lane->thread == gate_thread() &&
                    lane->pass.drought >= drought_limit(lane);
    return (lane->pass.layers_used <= (cue->has_weights ? 1 : 0) || dried_up) &&
           loop_returns(&lane->loop, cue);
}

bool steps_may_prove_prefill(void)
{
    const struct lane *lane = lane_current();
    return groups_may_prove_prefill(&lane->current, &lane->opening);
}

static void step_record(struct trace_step *step, bool has_new_code)
{
    groups_add(step, has_new_code);
    recorder_add(&(struct trace_record){.tag = TRACE_STEP, .step = *step});
    sampling_earn(step);
}

static void opener_teach(struct opener *opener, const struct lane *lane)
{
    opener->launches = lane->current.launches;
    opener->first_product = lane->pass.first_operand;
    opener->has_head = lane->pass.head;
    opener_confirm(opener);
}

static void step_end(struct lane *lane, uint64_t now_ns)
{
    struct trace_step *step = &lane->current;
    struct following following = lane->following;
    if (following.is_away)
        return;
    groups_settle(step, &lane->opening, &lane->previous, following.is_partial ? NULL : &lane->pass);
    step->wall_ns = now_ns - lane->start_ns;
    if (lane->rest_since_ns)
        step->rest_ns = MAX(step->rest_ns, now_ns - lane->rest_since_ns);
    step_record(step, lane->has_new_code);
    if (following.opener && !following.is_partial)
        opener_teach(following.opener, lane);
}

static bool lane_is_free(const struct lane *lane)
{
    return !lane->thread || !gate_thread_lives(lane->thread);
}

/* For a thread that has none: one whose thread is gone, else a new one, else the stalest. A new one
 * is returned with no step. */
static struct lane *lane_find_room(void)
{
    struct lane *stalest = &lanes[0];
    for (struct lane *lane = lanes; lane <= lanes + steps.more_lanes; lane++) {
        if (lane_is_free(lane))
            return lane;
        if (lane->current.index < stalest->current.index)
            stalest = lane;
    }
    if (steps.more_lanes + 1 == LANES)
        return stalest;
    return memset(&lanes[++steps.more_lanes], 0, sizeof *lanes);
}

void steps_begin(const struct cue *cue, struct opener *opener)
{
    uint64_t now_ns = clock_ns();
    struct lane *lane = cue->has_weights && !lane_own() ? lane_find_room() : lane_current();
    groups_see_opening(cue, &lane->opening);
    if (lane == lanes || lane->current.index)
        step_end(lane, now_ns);
    if (cue->has_weights)
        lane->thread = gate_thread();
    if (!lane->following.is_away) {
        lane->previous.step = lane->current.index ? lane->current : steps.latest->current;
        lane->previous.first_weight = lane->pass.opener;
        lane->previous.had_head = lane->following.is_partial && lane->following.opener
                                      ? lane->following.opener->has_head
                                      : lane->pass.head != NULL;
    }
    lane->start_ns = now_ns;
    lane->rest_since_ns = 0;
    lane->following = (struct following){.opener = opener};
    lane->current = (struct trace_step){.index = ++steps.last_index, .thread = gate_thread()};
    lane->opening = *cue;
    lane->has_new_code = false;
    pass_restart(&lane->pass);
    loop_restart(&lane->loop);
    steps.latest = lane;
    groups_guess(&lane->current, cue, &lane->previous);
}

void steps_finish(void)
{
    steps_see_rest(rest_end());
    for (unsigned i = 0; i <= steps.more_lanes; i++) {
        lanes[i].current.last = true;
        step_end(&lanes[i], clock_ns());
    }
}

const struct following *steps_following(void)
{
    return &lane_current()->following;
}

void steps_set_detail(enum trace_step_detail detail, enum step_purpose purpose)
{
    struct lane *lane = lane_current();
    lane->current.detail = detail;
    lane->following.purpose = purpose;
}

static void lane_rejoin(struct lane *lane)
{
    const struct opener *opener = lane->following.opener;
    pass_rejoin(&lane->pass, opener ? &opener->sighting : &(struct sighting){0});
    loop_rejoin(&lane->loop);
    lane->loop.waited = pace.has_waited;
    lane->following.is_partial = true;
}

void steps_lose_track(void)
{
    struct lane *lane = lane_current();
    lane->current.broken = true;
    lane_rejoin(lane);
}

bool steps_hand_over(struct counted_step *counted)
{
    struct lane *lane = lane_current();
    const struct trace_step *step = &lane->current;
    if (step->thread != gate_thread() || lane->following.is_away)
        return false;
    *counted = (struct counted_step){.opener = lane->following.opener,
                                     .index = step->index,
                                     .launches = step->launches,
                                     .start_ns = lane->start_ns,
                                     .rest_ns = step->rest_ns,
                                     .blocks = (uint32_t)lane->opening.blocks,
                                     .tokens = (uint32_t)step->tokens,
                                     .broken = step->broken};
    return lane->following.is_away = true;
}

/* `lane` has the step that came before it. */
static struct trace_step step_of_counted(const struct counted_step *counted, uint32_t thread,
                                         const struct lane *lane, struct cue *opening)
{
    const struct opener *opener = counted->opener;
    struct trace_step step = {.index = counted->index ? counted->index : ++steps.last_index,
                              .tokens = counted->tokens,
                              .last = counted->last,
                              .thread = thread,
                              .detail = TRACE_COUNTED,
                              .launches = counted->launches,
                              .wall_ns = counted->wall_ns,
                              .rest_ns = counted->rest_ns,
                              .broken = counted->broken};
    *opening = opener ? opener->cue : (struct cue){0};
    opening->blocks = counted->blocks;
    groups_foresee(&step, opening, &lane->previous, opener ? opener->sighting.tensors[0] : NULL);
    return step;
}

void steps_add_counted(const struct counted_step *counted, uint32_t thread)
{
    struct lane *own = lane_of(thread), *lane = own ? own : steps.latest;
    struct cue opening;
    struct trace_step step = step_of_counted(counted, thread, lane, &opening);
    step_record(&step, false);
    const struct opener *opener = counted->opener;
    if (lane->following.is_away)
        lane->previous = (struct precedent){step, opener ? opener->sighting.tensors[0] : NULL,
                                            opener && opener->has_head};
}

/* A thread with no lane of its own may find that another has begun a step in the one it shares. */
void steps_take_back(const struct counted_step *counted)
{
    struct lane *lane = lane_current();
    struct counted_step cut_short = *counted;
    uint64_t now_ns = clock_ns();
    cut_short.start_ns = counted->start_ns ? counted->start_ns : now_ns;
    cut_short.broken |= !counted->start_ns;
    if (!lane->following.is_away || (lane->thread && lane->thread != gate_thread())) {
        cut_short.wall_ns = now_ns - cut_short.start_ns;
        cut_short.broken = true;
        steps_add_counted(&cut_short, gate_thread());
        return;
    }
    lane->current = step_of_counted(&cut_short, gate_thread(), lane, &lane->opening);
    lane->start_ns = cut_short.start_ns;
    lane->rest_since_ns = 0;
    lane->following = (struct following){.opener = counted->opener, .purpose = PURPOSE_NONE};
    lane->has_new_code = false;
    lane_rejoin(lane);
}

void steps_see_launches(uint64_t count)
{
    lane_current()->current.launches += count;
}

void steps_begin_rest(void)
{
    struct lane *lane = lane_current();
    if (lane->current.thread == gate_thread())
        lane->rest_since_ns = clock_ns();
}

void steps_see_rest(uint64_t ns)
{
    struct lane *lane = lane_current();
    if (lane->current.thread != gate_thread())
        return;
    lane->current.rest_ns = MAX(lane->current.rest_ns, ns);
    lane->rest_since_ns = 0;
}

void steps_see(const struct cue *cue)
{
    struct lane *lane = lane_current();
    lane->pass.drought++;
    loop_see(&lane->loop, cue);
}

struct naming steps_see_weights(const struct sighting *sighting)
{
    struct lane *lane = lane_current();
    struct naming naming = pass_see(&lane->pass, sighting, lane->current.index);
    if (lane->pass.tokens && !lane->current.tokens) {
        lane->current.tokens = lane->pass.tokens;
        groups_foresee(&lane->current, &lane->opening, &lane->previous, lane->pass.opener);
    }
    return naming;
}

bool steps_counted_rows(const struct sighting *sighting)
{
    const struct pass *pass = &lane_current()->pass;
    const struct tensor *tensor = sighting->tensors[0];
    return tensor && (tensor == pass->stack_opener || tensor == pass->head);
}

bool steps_just_used(const struct tensor *tensor)
{
    return pass_just_used(&lane_current()->pass, tensor);
}

void steps_see_new_code(void)
{
    lane_current()->has_new_code = true;
}

void steps_see_wait(void)
{
    lane_current()->loop.waited = pace.has_waited = true;
}

bool steps_has_waited(void)
{
    return lane_current()->loop.waited;
}

void steps_mark_examined(void)
{
    lane_current();
    for (unsigned i = 0; i <= steps.more_lanes; i++)
        lanes[i].current.examined = true;
}
