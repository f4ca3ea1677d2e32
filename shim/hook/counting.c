#include "shim/hook/counting.h"

#include "shim/program/gate.h"
#include "shim/program/sampling.h"

#define LEGACY_STREAM (1u << 31)
#define OWN_STREAM (1u << 30)

enum course {
    DISPATCH,
    FORWARD, /* kshim is paused */
    COUNT_IT,
};

uint32_t counting_stream(CUstream stream)
{
    if (stream == CU_STREAM_LEGACY)
        return LEGACY_STREAM;
    if (stream == CU_STREAM_PER_THREAD)
        return OWN_STREAM | gate_thread();
    const struct landmark *landmark = landmarks_find(stream);
    return landmark && landmark->is_known ? landmark->stream : 0;
}

static enum course course_choose(struct counter *counter)
{
    unsigned bars = counting_bars;
    if (counter->has_step || bars & BAR_PAUSED)
        bars &= ~(unsigned)BAR_RECORDING;
    counter->step.broken |= bars == BAR_PAUSED;
    return !bars ? COUNT_IT : bars == BAR_PAUSED ? FORWARD : DISPATCH;
}

/* The flag is set before the bars are read, and counters_hold goes the other way about. */
static enum course driver_approach(struct counter *counter)
{
    counter->is_in_driver = true;
    return course_choose(counter);
}

bool counting_enter(struct counter *counter, CUstream stream, bool is_allowed)
{
    if (!is_allowed)
        atomic_store_explicit(&counter->is_in_driver, false, memory_order_release);
    else if (stream == CU_STREAM_PER_THREAD)
        atomic_store_explicit(&counter->has_used_own_stream, true, memory_order_relaxed);
    return session_inside = is_allowed;
}

/* Whether counting can go on where it may be missing the start of a step. */
static bool doubt_pass(struct counter *counter)
{
    if (sampling_may_follow())
        return false;
    counter->step.broken = true;
    counter->limit = counter->step.launches + COUNTER_PATIENCE;
    return true;
}

/* Of a kernel, library call or graph. */
static bool arrival_count(struct counter *counter, const struct landmark *landmark,
                          struct glance *glance, const CUlaunchConfig *config)
{
    if (!landmark || !landmark->is_known)
        return false;
    glance->after_wait = pace.has_waited;
    struct opener *opener = landmark_match(landmark, glance);
    counter_see_rest(counter);
    if (opener_is_trusted(opener)) {
        uint64_t blocks = config ? (uint64_t)config->gridDimX * config->gridDimY * config->gridDimZ
                                 : opener->cue.blocks;
        if (sampling_is_due(opener, blocks))
            return false;
        counter_cut(counter, opener, blocks);
    } else if ((opener || counter->step.launches >= counter->limit) && !doubt_pass(counter)) {
        return false;
    }
    pace.has_waited = false;
    return true;
}

bool counting_kernel(struct addend *addend, CUstream stream, struct glance glance,
                     const CUlaunchConfig *config)
{
    struct counter *counter = pace.counter;
    enum course course = driver_approach(counter);
    addend->kernels = course == COUNT_IT;
    return counting_enter(
        counter, stream,
        course != DISPATCH && counting_stream(stream) &&
            (course == FORWARD || pace.is_in_product ||
             arrival_count(counter, landmarks_find(glance.handle), &glance, config)));
}

/* One that changes streams may have to wait for its stamped twin. */
bool counting_graph(struct addend *addend, CUstream stream, CUgraphExec exec)
{
    struct counter *counter = pace.counter;
    enum course course = driver_approach(counter);
    const struct landmark *landmark = landmarks_find(exec);
    bool is_allowed = course != DISPATCH && landmark && landmark->is_known &&
                      landmark->stream == counting_stream(stream) && landmark->stream;
    if (!is_allowed || course == FORWARD)
        return counting_enter(counter, stream, is_allowed);
    if (!arrival_count(counter, landmark, &(struct glance){.handle = exec}, NULL))
        return counting_enter(counter, stream, false);
    *addend = (struct addend){
        .kernels = landmark->kernels, .copies = landmark->copies, .memsets = landmark->memsets};
    if (!counter->step.tokens)
        counter->step.tokens = landmark->tokens;
    return counting_enter(counter, stream, true);
}

bool counting_transfer(struct addend *addend, CUstream stream)
{
    struct counter *counter = pace.counter;
    enum course course = driver_approach(counter);
    if (course == FORWARD)
        *addend = (struct addend){0};
    counter_see_rest(counter);
    return counting_enter(counter, stream, course != DISPATCH && counting_stream(stream));
}

bool counting_wait(void)
{
    struct counter *counter = pace.counter;
    counter_see_rest(counter);
    return counting_enter(counter, NULL, driver_approach(counter) != DISPATCH);
}

void counting_end(const struct addend *addend, CUresult result)
{
    struct counter *counter = pace.counter;
    if (!counter) {
        route_kernel_end(result);
        return;
    }
    if (result == CUDA_SUCCESS) {
        count_add(&counter->counts.kernels, addend->kernels);
        count_add(&counter->counts.copies, addend->copies);
        count_add(&counter->counts.memsets, addend->memsets);
        counter->step.launches += (uint64_t)addend->kernels + addend->copies + addend->memsets;
        if (addend->drains_own_stream)
            atomic_store_explicit(&counter->has_used_own_stream, false, memory_order_relaxed);
    }
    if (addend->waits) {
        pace.has_waited = true;
        pace.rest_since_ns = clock_ns();
    }
    counting_enter(counter, NULL, false);
}

static bool operand_tells_tokens(const struct opener *opener, uint64_t address)
{
    return opener && address && opener->first_product == address;
}

static bool product_count(const char *function, uint64_t a, uint64_t b, const struct gemm *gemm)
{
    struct counter *counter = pace.counter;
    enum course course = counter ? course_choose(counter) : DISPATCH;
    if (course != COUNT_IT)
        return pace.is_in_product = course == FORWARD;
    struct glance glance = {function, (void *[]){&a, &b}, NULL, pace.has_waited};
    const struct landmark *landmark = landmarks_find(function);
    const struct opener *opener = landmark_match(landmark, &glance);
    if (!opener && !counter->step.tokens)
        opener = counter->step.opener;
    bool by_a = operand_tells_tokens(opener, a), tells = by_a || operand_tells_tokens(opener, b);
    if ((tells && !gemm) || !arrival_count(counter, landmark, &glance, NULL))
        return false;
    if (tells)
        counter->step.tokens = (uint32_t)names_tokens(gemm, by_a ? &gemm->a : &gemm->b);
    return pace.is_in_product = true;
}

bool counting_product(const char *function, const void *a, const void *b)
{
    return route_product(function, a, b) ||
           product_count(function, (uintptr_t)a, (uintptr_t)b, NULL);
}

bool counting_described_product(const struct product *product)
{
    const struct gemm *gemm = &product->gemm;
    return product_count(product->function, gemm->a.address, gemm->b.address, gemm);
}
