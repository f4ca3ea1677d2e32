#include "shim/examine/demand.h"

#include "shim/examine/setup.h"
#include "shim/program/config.h"

#include <pthread.h>
#include <stdatomic.h>

#define MOST_RETRIES 4

static PROCESS_STATE struct {
    pthread_mutex_t mutex; /* over `posted`, and changes to `left` */
    struct demand posted;  /* until a step takes it */
    _Atomic uint64_t left;
    _Atomic enum demand_role role;

    struct demand taken, usual;
    unsigned retries;
    bool is_retried; /* the current step does not count */
} demands;

const char *demand_post(struct demand demand)
{
    if (!demand.shadow && !demand.cold && !demand.hot && !demand.blame)
        return "nothing was asked for";
    if (!demand.steps || demand.steps > DEMAND_MOST_STEPS)
        return "the number of steps must be from 1 to 1000000";
    pthread_mutex_lock(&demands.mutex);
    bool is_busy = demands.left;
    if (!is_busy) {
        demands.posted = demand;
        demands.left = demand.steps;
    }
    pthread_mutex_unlock(&demands.mutex);
    return is_busy ? "an earlier request still has steps to examine" : NULL;
}

uint64_t demand_steps_left(void)
{
    return demands.left;
}

bool demand_wants_steps(void)
{
    return demands.left || demands.role != DEMAND_NONE;
}

enum demand_role demand_role(void)
{
    return demands.role;
}

bool demand_examines_step(void)
{
    return demands.role == DEMAND_WHOLE || demands.role == DEMAND_SAMPLE;
}

unsigned demand_try_again(void)
{
    if (demands.role == DEMAND_WHOLE && !demands.is_retried && demands.retries < MOST_RETRIES) {
        demands.is_retried = true;
        demands.retries++;
    }
    return demands.retries;
}

static void config_set(struct demand demand)
{
    config.shadow = demand.shadow;
    config.cold = demand.cold;
    config.hot = demand.hot;
    config.blame = demand.blame;
}

static enum demand_role role_next(void)
{
    bool was_whole = demands.role == DEMAND_WHOLE;
    demands.left -= was_whole && !demands.is_retried;
    demands.is_retried = false;
    if (!demands.posted.steps)
        return demands.left                       ? DEMAND_WHOLE
               : was_whole && demands.taken.blame ? DEMAND_WATCH
                                                  : DEMAND_NONE;
    demands.taken = demands.posted;
    demands.posted.steps = demands.retries = 0;
    return demands.taken.blame ? DEMAND_WATCH : DEMAND_WHOLE;
}

void demand_step_begin(bool is_offered)
{
    (void)is_offered;
    if (!demand_wants_steps())
        return;
    if (demands.role == DEMAND_NONE)
        demands.usual = (struct demand){config.shadow, config.cold, config.hot, config.blame, 0};
    pthread_mutex_lock(&demands.mutex);
    demands.role = role_next();
    pthread_mutex_unlock(&demands.mutex);
    config_set(demands.role == DEMAND_NONE ? demands.usual : demands.taken);
    if (demands.role != DEMAND_NONE)
        setup_need_rules();
}
