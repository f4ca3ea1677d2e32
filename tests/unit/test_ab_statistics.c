/* The median's interval against exact binomial sums, and the verdicts against simulations. */
#include "tests/unit/support.h"

#include "analyzer/ab/statistics.h"

#define TRIALS 1000
#define MOST_PAIRS 200
#define TICK_NS 32

static struct median median_of_ranks(size_t count)
{
    double *values = scratch_keep(memory_zeroed(count, sizeof *values));
    for (size_t i = 0; i < count; i++)
        values[i] = (double)(count - i);
    return median_of(values, count);
}

/* By Pascal's triangle, in integers: the most that may lie below, with both tails within 1%. */
static void the_interval_is_the_narrowest_that_the_binomial_allows(UNUSED_STATE)
{
    enum {
        MOST = 120
    };
    __extension__ unsigned __int128 row[MOST + 1] = {1}, all = 1, tail;
    for (size_t count = 1; count <= MOST; count++) {
        for (size_t i = count; i > 0; i--)
            row[i] += row[i - 1];
        all *= 2;
        size_t rank = 0;
        for (tail = row[0]; tail <= all / 200; tail += row[rank])
            rank++;
        struct median median = median_of_ranks(count);
        assert_true(median.value == (double)(count + 1) / 2);
        assert_int_equal(rank > 0, count >= MEDIAN_LEAST_COUNT);
        assert_true(median.low == (rank ? (double)rank : -INFINITY));
        assert_true(median.high == (rank ? (double)(count + 1 - rank) : INFINITY));
    }
}

/* The ranks are from sums of exact integers, in Python. */
static void long_series_do_not_overflow(UNUSED_STATE)
{
    static const size_t ranks[][2] = {{200, 82}, {1001, 460}, {2000, 942}, {20000, 9818}};
    for (size_t i = 0; i < COUNT(ranks); i++)
        assert_true(median_of_ranks(ranks[i][0]).low == (double)ranks[i][1]);
}

static double random_share(uint64_t *seed)
{
    return ((double)(random_next(seed) >> 11) + 0.5) / 0x1p53;
}

struct bench {
    uint64_t seed;
    double own_ns, ratio, noise_ns, least_effect;
    uint64_t tick_ns;
    size_t pairs; /* 0 to stop as the shim does */
};

/* Normal noise, a long stall in one run of twenty, and a timer that ticks. */
static uint64_t run_time(struct bench *bench, double ns)
{
    double radius = sqrt(-2 * log(random_share(&bench->seed)));
    ns += bench->noise_ns * radius * cos(2 * M_PI * random_share(&bench->seed));
    if (random_share(&bench->seed) < 0.05)
        ns += 20000 * random_share(&bench->seed);
    double tick = bench->tick_ns ? (double)bench->tick_ns : 1;
    return (uint64_t)(floor(ns / tick + random_share(&bench->seed)) * tick);
}

/* The clock drifts by 3%, and the first of a pair takes longer. */
static struct ab_timing bench_time(struct bench *bench)
{
    struct trace_pair pairs[MOST_PAIRS];
    for (size_t count = 1;; count++) {
        double own_ns = bench->own_ns * (1 + 0.03 * (double)count / MOST_PAIRS);
        double first_ns = (count % 2 ? 0.25 : -0.25) * bench->noise_ns;
        pairs[count - 1].own_ns = run_time(bench, own_ns - first_ns);
        pairs[count - 1].candidate_ns = run_time(bench, own_ns * bench->ratio + first_ns);
        if (bench->pairs ? count < bench->pairs : count < 16 || count % 8)
            continue;
        struct ab_timing timing = ab_timing_make(pairs, count, bench->least_effect, bench->tick_ns);
        if (bench->pairs || count == MOST_PAIRS ||
            median_half_width(timing.difference) <= 0.005 * timing.own_ns)
            return timing;
    }
}

static size_t bench_count(struct bench bench, enum ab_verdict verdict)
{
    size_t count = 0;
    for (size_t i = 0; i < TRIALS; i++) {
        struct ab_timing timing = bench_time(&bench);
        struct ab_sum sum = {0};
        ab_sum_add(&sum, &timing, &timing, 1);
        count += ab_sum_effect(&sum).verdict == verdict;
    }
    return count;
}

static void a_kernel_is_seldom_different_from_itself(UNUSED_STATE)
{
    struct bench bench = {1, 50000, 1, 500, 0.005, TICK_NS};
    assert_in_range(bench_count(bench, AB_CANNOT_TELL), TRIALS * 99 / 100, TRIALS);
    /* With no threshold, the interval alone must hold the rate near 1%, and must not be idle. */
    bench = (struct bench){2, 50000, 1, 500};
    assert_in_range(bench_count(bench, AB_CANNOT_TELL), TRIALS * 98 / 100, TRIALS - 1);
}

static void two_percent_of_fifty_microseconds_is_found(UNUSED_STATE)
{
    struct bench bench = {3, 50000, 0.98, 500, 0.005, TICK_NS};
    assert_in_range(bench_count(bench, AB_FASTER), TRIALS * 95 / 100, TRIALS);
    bench.ratio = 1.02;
    assert_in_range(bench_count(bench, AB_SLOWER), TRIALS * 95 / 100, TRIALS);
}

/* The shapes differ in size, noise, weight and number of pairs, and none differs in truth. */
static void the_interval_of_a_weighted_sum_covers_the_truth(UNUSED_STATE)
{
    static const size_t shape_counts[] = {2, 5, 20};
    struct bench bench = {4, .ratio = 1};
    for (size_t i = 0; i < COUNT(shape_counts); i++) {
        size_t missed = 0;
        for (size_t trial = 0; trial < TRIALS; trial++) {
            struct ab_sum sum = {0};
            for (size_t shape = 1; shape <= shape_counts[i]; shape++) {
                bench.own_ns = 20000 * (double)shape;
                bench.noise_ns = 200 + 100 * (double)(shape % 3);
                bench.pairs = 16 * (1 + shape % 3);
                struct ab_timing timing = bench_time(&bench);
                ab_sum_add(&sum, &timing, &timing, (double)(1 + shape % 4));
            }
            struct ab_effect effect = ab_sum_effect(&sum);
            missed += effect.low_ns > 0 || effect.high_ns < 0;
        }
        assert_in_range(missed, 0, TRIALS * 15 / 1000);
    }
}

static void chance_averages_out_and_the_gap_between_states_does_not(UNUSED_STATE)
{
    const struct ab_timing cold = {16, 1000, 900, {-100, -130, -60}, 5};
    const struct ab_timing hot = {16, 800, 780, {-20, -30, -10}, 4};
    struct ab_sum sum = {0};
    for (int i = 0; i < 4; i++)
        ab_sum_add(&sum, &hot, &cold, 10);
    struct ab_effect effect = ab_sum_effect(&sum);
    assert_true(effect.difference_ns == -800 && effect.threshold_ns == 200);
    assert_true(effect.low_ns == -4000 - 2 * 300 && effect.high_ns == -800 + 2 * 100);
    assert_int_equal(effect.verdict, AB_FASTER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_interval_is_the_narrowest_that_the_binomial_allows),
        TEST(long_series_do_not_overflow),
        TEST(a_kernel_is_seldom_different_from_itself),
        TEST(two_percent_of_fifty_microseconds_is_found),
        TEST(the_interval_of_a_weighted_sum_covers_the_truth),
        TEST(chance_averages_out_and_the_gap_between_states_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
