#include "shim/program/sampling.h"

#include "shim/program/config.h"
#include "shim/program/counters.h"
#include "shim/program/recorder.h"

#include <pthread.h>
#include <sys/param.h>
#include <time.h>

#define FIRST_STEPS 32
#define FIRST_OF_A_KIND 4
#define MOST_FIRST_STEPS 256
#define MOST_FIRST_NS 3000000000
#define SAVINGS_NS 1e9      /* earnings are kept for no more of the program's time than this */
#define UPKEEP_DEBT_NS 5e9  /* nor does time that could not be avoided use up more than this */
#define UPKEEP_SHARE 0.75   /* or more than this part of each step's */
#define FOLLOWING_NS 100e6  /* that may be spent on following in one go */
#define LEAST_BUDGET 0.0001 /* following goes on when sampling is turned off */

static PROCESS_STATE struct {
    atomic_bool is_overdrawn, is_blind, is_woken, has_spent_first;
    double balance_ns, upkeep_debt_ns, following_debt_ns;
    uint64_t start_ns, earned_until_ns, reported_ns;
    uint64_t first_steps, steps, sampled_steps, recorded;
    uint64_t reported_sum, reported_kernels;
    struct trace_cost cost;

    /* Guards the rest, which other threads read while a pause holds the gate. */
    pthread_mutex_t mutex;
    uint64_t paused_ns, paused_since_ns;
    struct sampling_status status;
} sampling;

static THREAD_STATE struct {
    uint64_t since_ns, own_ns, paid_ns;
} timesheet;

const char *sampling_pause(bool paused)
{
    if (paused && config_is_full() && (config_has_rules() || config.audit))
        return "it was started to be examined or audited, which needs every launch";
    pthread_mutex_lock(&sampling.mutex);
    if (sampling.paused_since_ns)
        sampling.paused_ns += clock_ns() - sampling.paused_since_ns;
    sampling.paused_since_ns = paused ? clock_ns() : 0;
    counters_bar(BAR_PAUSED, paused);
    pthread_mutex_unlock(&sampling.mutex);
    return NULL;
}

bool sampling_is_paused(void)
{
    return counting_bars & BAR_PAUSED;
}

struct sampling_status sampling_status(void)
{
    pthread_mutex_lock(&sampling.mutex);
    struct sampling_status status = sampling.status;
    pthread_mutex_unlock(&sampling.mutex);
    status.paused = sampling_is_paused();
    return status;
}

void sampling_wake(void)
{
    sampling.is_woken = true;
}

static size_t size_class(uint64_t blocks)
{
    return blocks ? MIN((size_t)(63 - __builtin_clzll(blocks)), OPENER_SIZE_CLASSES - 1) : 0;
}

static bool kind_is_new(const struct opener *opener, uint64_t blocks)
{
    return !sampling.has_spent_first && opener &&
           opener->samples[size_class(blocks)] < FIRST_OF_A_KIND;
}

bool sampling_is_due(const struct opener *opener, uint64_t blocks)
{
    return !sampling.is_overdrawn || sampling.is_woken || kind_is_new(opener, blocks);
}

bool sampling_may_follow(void)
{
    return !sampling.is_blind;
}

void sampling_clock_in(void)
{
    timesheet.since_ns = clock_ns();
}

void sampling_clock_out(void)
{
    timesheet.own_ns += clock_ns() - timesheet.since_ns;
}

uint64_t sampling_own_ns(void)
{
    return timesheet.own_ns;
}

/* The flags are read by every counting thread, so they are written only when they change. */
static void flag_set(atomic_bool *flag, bool value)
{
    if (*flag != value)
        *flag = value;
}

static void balance_add(double ns)
{
    sampling.balance_ns = MIN(sampling.balance_ns + ns, config.budget * SAVINGS_NS);
    flag_set(&sampling.is_overdrawn, config.budget < 1 && sampling.balance_ns <= 0);
}

/* Following starts again only when there is enough for some whole steps. */
static void following_debt_add(double ns)
{
    double limit_ns = sampling.is_blind ? FOLLOWING_NS / 2 : FOLLOWING_NS;
    sampling.following_debt_ns = MAX(sampling.following_debt_ns + ns, 0);
    flag_set(&sampling.is_blind, config.budget < 1 && sampling.following_debt_ns > limit_ns);
}

void sampling_start(void)
{
    sampling.start_ns = sampling.earned_until_ns = sampling.reported_ns = clock_ns();
    balance_add(0);
}

enum step_purpose sampling_choose(struct opener *opener, uint64_t blocks, bool is_demanded)
{
    flag_set(&sampling.is_woken, false);
    flag_set(&sampling.has_spent_first,
             sampling.first_steps >= MOST_FIRST_STEPS ||
                 (sampling.first_steps >= FIRST_STEPS && sampling.cost.first_ns > MOST_FIRST_NS));
    if (is_demanded)
        return PURPOSE_DEMAND;
    if (!kind_is_new(opener, blocks) && sampling.first_steps >= FIRST_STEPS)
        return sampling.is_overdrawn ? PURPOSE_NONE : PURPOSE_SAMPLE;
    sampling.first_steps++;
    if (kind_is_new(opener, blocks))
        opener->samples[size_class(blocks)]++;
    return PURPOSE_FIRST;
}

/* Steps of several threads overlap, and together earn no more than the time that has passed. */
void sampling_earn(const struct trace_step *step)
{
    uint64_t now_ns = clock_ns(), latency_ns = step->wall_ns - MIN(step->rest_ns, step->wall_ns);
    uint64_t unearned_ns =
        MIN(now_ns - sampling.earned_until_ns, MAX((uint64_t)SAVINGS_NS, latency_ns));
    latency_ns = MIN(latency_ns, unearned_ns);
    sampling.earned_until_ns = now_ns - unearned_ns + latency_ns;
    double earned_ns = config.budget * (double)latency_ns;
    double repaid_ns = MIN(sampling.upkeep_debt_ns, UPKEEP_SHARE * earned_ns);
    sampling.upkeep_debt_ns -= repaid_ns;
    balance_add(earned_ns - repaid_ns);
    sampling.steps += step->index != 0;
    sampling.sampled_steps += step->index && step->detail == TRACE_SAMPLED;
}

static void charge(enum step_purpose purpose, uint64_t ns)
{
    if (purpose == PURPOSE_FIRST)
        sampling.cost.first_ns += ns;
    else if (purpose == PURPOSE_DEMAND)
        sampling.cost.asked_ns += ns;
    else if (purpose == PURPOSE_SAMPLE)
        balance_add(-(double)ns);
    else if (purpose == PURPOSE_NONE && !config_is_full())
        sampling.upkeep_debt_ns =
            MIN(sampling.upkeep_debt_ns + (double)ns, config.budget * UPKEEP_DEBT_NS);
}

void sampling_pay(enum step_purpose purpose, bool is_following)
{
    uint64_t ns = timesheet.own_ns - timesheet.paid_ns;
    timesheet.paid_ns = timesheet.own_ns;
    sampling.cost.hook_ns += ns;
    charge(purpose, ns);
    if (is_following)
        following_debt_add((double)ns);
}

void sampling_pay_stamps(enum step_purpose purpose, uint64_t stamps, uint64_t ns)
{
    sampling.cost.stamps += stamps;
    sampling.cost.stamp_ns += ns;
    charge(purpose, ns);
}

void sampling_see_recorded(void)
{
    sampling.recorded++;
}

void sampling_see_tick(uint64_t tick_ns)
{
    sampling.cost.tick_ns = tick_ns;
}

static uint64_t thread_time_ns(void)
{
    struct timespec spent = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    return (uint64_t)spent.tv_sec * 1000000000 + (uint64_t)spent.tv_nsec;
}

static struct sampling_status status_renew(uint64_t now_ns)
{
    struct trace_cost cost = sampling.cost;
    cost.elapsed_ns = now_ns - sampling.start_ns;
    counters_sum(&cost);
    pthread_mutex_lock(&sampling.mutex);
    cost.paused_ns =
        sampling.paused_ns + (sampling.paused_since_ns ? clock_ns() - sampling.paused_since_ns : 0);
    struct sampling_status status = sampling.status =
        (struct sampling_status){.steps = sampling.steps + cost.lost_steps,
                                 .sampled_steps = sampling.sampled_steps,
                                 .launches = sampling.recorded + cost.counted_kernels +
                                             cost.counted_copies + cost.counted_memsets,
                                 .cost = cost};
    pthread_mutex_unlock(&sampling.mutex);
    return status;
}

/* An idle program's trace does not grow. */
uint64_t sampling_report(bool is_last)
{
    uint64_t now_ns = clock_ns();
    following_debt_add(-MAX(config.budget, LEAST_BUDGET) * (double)(now_ns - sampling.reported_ns));
    sampling.reported_ns = now_ns;
    counters_collect(is_last);
    if (!is_last)
        sampling.cost.writer_ns = thread_time_ns();
    struct sampling_status status = status_renew(now_ns);
    uint64_t sum = status.launches + status.steps + status.cost.stamps + status.cost.hook_ns;
    if (is_last || sum != sampling.reported_sum)
        recorder_add(&(struct trace_record){.tag = TRACE_COST, .cost = status.cost});
    sampling.reported_sum = sum;
    uint64_t kernels = status.cost.counted_kernels - sampling.reported_kernels;
    sampling.reported_kernels = status.cost.counted_kernels;
    return kernels;
}
