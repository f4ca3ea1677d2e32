#include "shim/program/loops.h"

static bool signature_recurs(const struct loop *loop, uint64_t signature)
{
    return loop->period &&
           loop->signatures[(loop->seen - loop->period) % LOOP_HISTORY] == signature;
}

bool loop_returns(const struct loop *loop, const struct cue *cue)
{
    uint64_t slot = cue->site % LOOP_OPENERS;
    if (loop->waited && loop->after_wait[slot].site == cue->site &&
        loop->after_wait[slot].turn == loop->turn)
        return true;
    return loop->repeated >= loop->period && loop->seen - loop->seen_at_start >= loop->period &&
           signature_recurs(loop, cue->signature);
}

void loop_restart(struct loop *loop)
{
    loop->turn++;
    loop->seen_at_start = loop->seen;
}

void loop_rejoin(struct loop *loop)
{
    loop_restart(loop);
    loop->period = 0;
}

/* Follows one candidate period: the distance to the last sighting of the launch that broke the
 * previous one. Any launch that occurs once in the loop sets it right. */
static void period_follow(struct loop *loop, uint64_t signature)
{
    uint64_t *last = &loop->last_seen_at[signature % LOOP_HISTORY];
    if (signature_recurs(loop, signature)) {
        loop->repeated++;
    } else {
        bool met = loop->seen - *last < LOOP_HISTORY &&
                   loop->signatures[*last % LOOP_HISTORY] == signature;
        loop->period = met ? loop->seen - *last : 0;
        loop->repeated = 1;
    }
    *last = loop->seen;
    loop->signatures[loop->seen++ % LOOP_HISTORY] = signature;
}

void loop_see(struct loop *loop, const struct cue *cue)
{
    if (loop->waited || loop->seen == loop->seen_at_start) {
        loop->after_wait[cue->site % LOOP_OPENERS].site = cue->site;
        loop->after_wait[cue->site % LOOP_OPENERS].turn = loop->turn;
    }
    loop->waited = false;
    period_follow(loop, cue->signature);
}
