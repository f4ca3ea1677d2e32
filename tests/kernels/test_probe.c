/* The kernels that blame and what-ifs write with and measure with. */
#include "tests/kernels/test.h"

#define LENGTH 10000

static struct view rows_of(void *values, enum element_type type, int64_t rows, int64_t length)
{
    int64_t bytes = type_traits_of(type).bytes;
    struct view view = {(uintptr_t)values, {1, 1, 1, 1, rows, length}, .type = type};
    view.axes[VIEW_LAST].stride = bytes;
    view.axes[VIEW_LAST - 1].stride = rows > 1 ? bytes * length : 0;
    return view;
}

TEST(every_small_float_is_stored_as_the_bits_that_it_was_read_from)
{
    const enum element_type types[] = {ELEMENT_F16, ELEMENT_BF16, ELEMENT_E4M3, ELEMENT_E5M2};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        for (uint32_t bits = 0; bits < 1U << 8 * type_traits_of(types[i]).bytes; bits++) {
            static uint16_t read[4], stored[4];
            *read = (uint16_t)bits;
            *stored = 0;
            double value = element_value(types[i], (uintptr_t)read, 0);
            element_put(types[i], (uintptr_t)stored, value);
            if (isnan(value))
                assert_true(isnan(element_value(types[i], (uintptr_t)stored, 0)));
            else
                assert_int_equal(*stored, bits);
        }
}

TEST(an_injection_leaves_finite_values_finite_and_the_others_alone)
{
    uint16_t halves[] = {0x7bff, 0xfc00, 0x3c00, 0x3c00}; /* 65504, -inf, 1, 1 */
    float errors[] = {1e6F, 1, 0.25F, -4};
    struct inject_args args = {rows_of(halves, ELEMENT_F16, 1, 4), (uintptr_t)errors, .gain = 2,
                               .stays_positive = true};
    inject_scan(&args, 0, 1);
    const uint16_t expected[] = {0x7bff, 0xfc00, 0x3e00, 0x3400}; /* then 1.5 and 0.25 */
    assert_memory_equal(halves, expected, sizeof expected);
}

TEST(an_injection_into_a_quantized_block_moves_only_its_levels)
{
    struct {
        uint16_t step, sum;
        int8_t levels[32];
    } block = {0x3800, 0x1234, {10, 120, -5}}; /* a step of 0.5 */
    float errors[32] = {0.2F, 0.2F, -0.1F};
    struct view view = rows_of(&block, ELEMENT_Q8_1, 1, 32);
    inject_scan(&(struct inject_args){view, (uintptr_t)errors, .gain = 20}, 0, 1);
    assert_true(block.step == 0x3800 && block.sum == 0x1234);
    assert_memory_equal(block.levels, ((int8_t[32]){18, 127, -9}), sizeof block.levels);
}

TEST(flips_change_the_last_bit_of_a_tenth)
{
    static uint16_t values[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        values[i] = (uint16_t)(0x2000 + i);
    inject_scan(
        &(struct inject_args){rows_of(values, ELEMENT_BF16, 1, LENGTH), .injection = INJECT_FLIPS},
        0, 1);
    int flipped = 0;
    for (int i = 0; i < LENGTH; i++) {
        assert_in_range(values[i] ^ (0x2000 + i), 0, 1);
        flipped += values[i] ^ (0x2000 + i);
    }
    assert_in_range(flipped, 900, 1100);
}

TEST(a_distance_leaves_out_masked_elements_and_counts_broken_ones)
{
    float moved[] = {3, -INFINITY, NAN, 0}, base[] = {0, -INFINITY, 1, -4}, errors[4];
    struct distance found = {0};
    distance_on_host(&(struct distance_args){rows_of(moved, ELEMENT_F32, 1, 4),
                                             rows_of(base, ELEMENT_F32, 1, 4), (uintptr_t)errors,
                                             (uintptr_t)&found});
    assert_true(found.squares == 25 && found.base_squares == 16);
    assert_true(found.broken == 1 && found.negatives == 1);
    assert_memory_equal(errors, ((float[]){3, 0, 0, 4}), sizeof errors);
}

/* Half of the change takes the first row from (1/4, 3/4) to (3/4, 1/4), and shifts the second. */
TEST(a_divergence_is_that_of_the_softmaxes)
{
    double third = log(3);
    double base[] = {0, third, 5, 1}, moved[] = {2 * third, -third, 105, 101};
    struct divergence found = {0};
    divergence_on_host(&(struct divergence_args){rows_of(moved, ELEMENT_F64, 2, 2),
                                                 rows_of(base, ELEMENT_F64, 2, 2), 0.5,
                                                 (uintptr_t)&found});
    assert_true(fabs(found.kl - (0.25 * log(1.0 / 3) + 0.75 * log(3))) < 1e-12);
    assert_int_equal(found.agreeing, 1);
}

TEST(each_group_is_rounded_on_its_own_scale)
{
    float values[] = {7, 2.4F, -3.6F, 70, 24, 0, 0, 0, 0, -1};
    struct view view = rows_of(values, ELEMENT_F32, 2, 5);
    alter_on_host(
        &(struct alter_args){view, view, .scale = 1, .precision = PRECISION_INT4, .group = 3});
    assert_memory_equal(values, ((float[]){7, 2, -4, 70, 20, 0, 0, 0, 0, -1}), sizeof values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_small_float_is_stored_as_the_bits_that_it_was_read_from),
        cmocka_unit_test(an_injection_leaves_finite_values_finite_and_the_others_alone),
        cmocka_unit_test(an_injection_into_a_quantized_block_moves_only_its_levels),
        cmocka_unit_test(flips_change_the_last_bit_of_a_tenth),
        cmocka_unit_test(a_distance_leaves_out_masked_elements_and_counts_broken_ones),
        cmocka_unit_test(a_divergence_is_that_of_the_softmaxes),
        cmocka_unit_test(each_group_is_rounded_on_its_own_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
