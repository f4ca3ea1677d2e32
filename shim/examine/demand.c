#include "shim/examine/demand.h"

#include "shim/driver/device.h"
#include "shim/examine/rotation.h"
#include "shim/examine/setup.h"
#include "shim/program/config.h"
#include "shim/program/fatbins.h"
#include "shim/timing/clocks.h"
#include "shim/timing/rivals.h"

#include <pthread.h>
#include <stdatomic.h>

#define MOST_RETRIES 4

static PROCESS_STATE struct {
    pthread_mutex_t mutex; /* over `posted`, and changes to `left` */
    struct demand posted;  /* until a step takes it */
    _Atomic uint64_t left;
    _Atomic enum demand_role role;
    pthread_once_t clocks_started;

    struct demand taken, usual;
    uint64_t usual_pause_ns;
    unsigned retries;
    bool is_retried; /* the current step does not count */
    uint64_t offers;
} demands;

const char *demand_post(struct demand demand)
{
    if (!demand.shadow && !demand.cold && !demand.hot && !demand.blame)
        return "nothing was asked for";
    if (!demand.steps || demand.steps > DEMAND_MOST_STEPS)
        return "the number of steps must be from 1 to 1000000";
    fatbins_prepare();
    if (demand.cold || demand.hot)
        pthread_once(&demands.clocks_started, clocks_start);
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

bool demand_is_ending(void)
{
    return demands.role == DEMAND_SAMPLE ||
           (demands.role == DEMAND_WHOLE && demands.left == 1 && !demands.is_retried);
}

unsigned demand_try_again(void)
{
    if (demands.role == DEMAND_WHOLE && !demands.is_retried && demands.retries < MOST_RETRIES) {
        demands.is_retried = true;
        demands.retries++;
    }
    return demands.retries;
}

/* Every other offer is left for timing. What was asked for at start-up goes first. */
static bool offer_take(void)
{
    return config.continuous && !config_examines() && !config.blame && !rivals_are_profiling() &&
           demands.offers++ % 2;
}

static void role_set(enum demand_role role)
{
    if (demands.role == DEMAND_NONE) {
        demands.usual = (struct demand){config.shadow, config.cold, config.hot, config.blame, 0};
        demands.usual_pause_ns = config.max_pause_ns;
    }
    const struct demand *demand = role == DEMAND_NONE ? &demands.usual : &demands.taken;
    config.shadow = demand->shadow;
    config.cold = demand->cold;
    config.hot = demand->hot;
    config.blame = demand->blame;
    config.max_pause_ns = role == DEMAND_SAMPLE ? config_sample_pause_ns() : demands.usual_pause_ns;
    demands.role = role;
}

static bool posted_take(void)
{
    pthread_mutex_lock(&demands.mutex);
    bool is_posted = demands.posted.steps;
    if (is_posted) {
        demands.taken = demands.posted;
        demands.posted.steps = demands.retries = 0;
    }
    pthread_mutex_unlock(&demands.mutex);
    return is_posted;
}

void demand_step_begin(bool is_offered)
{
    if (demands.left && posted_take()) {
        setup_need_rules();
        role_set(demands.taken.blame ? DEMAND_WATCH : DEMAND_WHOLE);
        for (struct device *each = device_list(); each && config_times_cache(); each = each->next)
            clocks_watch(each);
    } else if (is_offered && demands.role == DEMAND_NONE && offer_take()) {
        demands.taken = (struct demand){.shadow = true};
        role_set(DEMAND_SAMPLE);
        rotation_begin();
    }
}

void demand_step_end(void)
{
    bool was_whole = demands.role == DEMAND_WHOLE;
    bool lingers = (was_whole && demands.taken.blame) || device_holding_scratch();
    rotation_end();
    pthread_mutex_lock(&demands.mutex);
    demands.left -= was_whole && !demands.is_retried;
    demands.is_retried = false;
    if (demands.left && !demands.posted.steps)
        role_set(DEMAND_WHOLE);
    else
        role_set(lingers ? DEMAND_WATCH : DEMAND_NONE);
    pthread_mutex_unlock(&demands.mutex);
}
