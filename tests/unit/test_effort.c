/* The least bytes and operations of a rule's ops, on cases small enough to work out on paper. */
#include "config/effort.h"
#include "tests/unit/launches.h"

#define TENSOR(name, parameter, rest) name ": {at: ptr(" parameter "), " rest "},"
#define Y(rest) TENSOR("y", "p0", rest)
#define A(rest) TENSOR("a", "p1", rest)
#define B(rest) TENSOR("b", "p2", rest)
#define C(rest) TENSOR("c", "p3", rest)

#define PRODUCT "{op: gemm, a: a, b: b, out: y}"
#define ATTENTION(rest) "{op: attention, q: a, k: b, v: c, out: y" rest "}"
#define FORMULA(text) "{op: elementwise, out: y, formula: '" text "'}"

static struct trace_work effort_of(const char *tensors, const char *ops)
{
    static uint64_t memory[4][4096];
    rules_load(scratch_keep(string_format(
        "rules: [{kernel: k, layout: [8, 8, 8, 8], tensors: {%s}, ops: [%s]}]", tensors, ops)));
    struct bound bound = launch_bind(
        KERNEL("k", PTR(memory[0]), PTR(memory[1]), PTR(memory[2]), PTR(memory[3])), NULL);
    assert_string_equal(bound.reason, "");
    return plan_effort(memory_require(bound.plan));
}

#define assert_work(work, read, written, wanted_operations)                                        \
    do {                                                                                           \
        assert_int_equal((work).read_bytes, read);                                                 \
        assert_int_equal((work).written_bytes, written);                                           \
        assert_near((work).operations, wanted_operations);                                         \
    } while (0)

static void a_product_counts_a_multiply_add_as_two(UNUSED_STATE)
{
    struct trace_work work =
        effort_of(Y("type: fp32, shape: [4, 16]") A("type: bf16, shape: [4, 8]")
                      B("type: bf16, shape: [16, 8]"),
                  PRODUCT);
    assert_work(work, 64 + 256, 256, 2 * 4 * 16 * 8);
    assert_int_equal(work.unit, TRACE_UNIT_16_BIT);
    assert_false(work.may_do_less);
}

static void a_product_takes_the_fastest_unit_that_it_declares(UNUSED_STATE)
{
    static const char tensors[] = Y("type: fp32, shape: [4, 16]") A("type: fp32, shape: [4, 8]")
        B("type: fp32, shape: [16, 8]");
    assert_int_equal(effort_of(tensors, PRODUCT).unit, TRACE_UNIT_FP32);
    assert_int_equal(effort_of(tensors, "{op: gemm, a: a, b: b, out: y, compute: tf32}").unit,
                     TRACE_UNIT_TF32);
    assert_int_equal(effort_of(tensors, "{op: gemm, a: a, b: b, out: y, compute: fp64}").unit,
                     TRACE_UNIT_NONE);
}

static void a_batch_reads_a_shared_weight_once(UNUSED_STATE)
{
    struct trace_work work =
        effort_of(Y("type: fp32, shape: [3, 4, 16]") A("type: fp32, shape: [3, 4, 8]")
                      B("type: fp32, shape: [3, 16, 8], strides: [0, 8, 1]"),
                  "{op: gemm, a: a, b: b, out: y, then: relu(result)}");
    assert_work(work, 384 + 512, 768, 3 * 1024);
}

static void a_quantized_weight_is_read_in_blocks(UNUSED_STATE)
{
    static const struct {
        const char *type;
        uint64_t row_bytes; /* of 256 elements */
    } cases[] = {{"q8_0", 8 * 34UL}, {"q4_0", 8 * 18UL}, {"q4_k", 144}, {"q6_k", 210}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct trace_work work =
            effort_of(scratch_keep(string_format(Y("type: fp32, shape: [1, 16]")
                                                     A("type: fp32, shape: [1, 256]")
                                                         B("type: %s, shape: [16, 256]"),
                                                 cases[i].type)),
                      PRODUCT);
        assert_work(work, 1024 + 16 * cases[i].row_bytes, 64, 2 * 16 * 256);
        assert_int_equal(work.unit, TRACE_UNIT_8_BIT);
    }
}

static void what_an_axis_only_repeats_is_read_once(UNUSED_STATE)
{
    static const struct {
        const char *layout;
        uint64_t elements;
    } cases[] = {
        {"shape: [8]", 8},
        {"shape: [6, 8], strides: [0, 1]", 8},
        {"shape: [6, 8], strides: [0, 0]", 1},
        {"shape: [6, 8], strides: [8, 1], repeat: [4, 0]", 16},
        {"shape: [6, 8], strides: [8, 1], wrap: [3, 0]", 24},
        {"shape: [6, 8], strides: [8, 1], repeat: [2, 0], wrap: [5, 4]", 12},
        {"shape: [6, 8], strides: [100, 1]", 48}, /* padding is not read */
        {"shape: [6, 8], strides: [1, 1]", 13},   /* a sliding window */
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct trace_work work = effort_of(
            scratch_keep(string_format(Y("type: fp16, shape: [6, 8]") A("type: fp32, shape: [6, 8]")
                                           B("type: fp32, %s"),
                                       cases[i].layout)),
            FORMULA("a + b"));
        assert_work(work, 192 + 4 * cases[i].elements, 96, 48);
        assert_false(work.may_do_less);
    }
}

static void a_tensor_with_two_names_is_read_once(UNUSED_STATE)
{
    struct trace_work work =
        effort_of(Y("type: fp32, shape: [8]") TENSOR("a", "p0", "type: fp32, shape: [8]")
                      TENSOR("b", "p0", "type: fp32, shape: [8]"),
                  FORMULA("a * b"));
    assert_work(work, 32, 32, 8);
}

static void grouped_heads_share_their_keys(UNUSED_STATE)
{
    static const char *const keys[] = {
        "shape: [2, 32, 16]", "shape: [8, 32, 16], strides: [512, 16, 1], repeat: [4, 0, 0]"};
    for (size_t i = 0; i < COUNT(keys); i++) {
        struct trace_work work =
            effort_of(scratch_keep(string_format(Y("type: fp16, shape: [8, 1, 16]")
                                                     A("type: fp16, shape: [8, 1, 16]")
                                                         B("type: fp16, %s") C("type: fp16, %s"),
                                                 keys[i], keys[i])),
                      ATTENTION(""));
        assert_work(work, 256 + 2048 + 2048, 256, 2 * 8 * 32 * (16 + 16));
        assert_false(work.may_do_less);
    }
}

/* Four queries see 3, 4, 5 and 6 of the six keys. A key is 8 wide, and a value 4. */
static void a_causal_mask_hides_a_triangle(UNUSED_STATE)
{
    static const char tensors[] =
        Y("type: fp32, shape: [2, 4, 4]") A("type: fp32, shape: [2, 4, 8]")
            B("type: fp32, shape: [2, 6, 8]") C("type: fp32, shape: [2, 6, 4]");
    struct trace_work whole = effort_of(tensors, ATTENTION(""));
    struct trace_work causal = effort_of(tensors, ATTENTION(", causal: true"));
    assert_work(whole, 256 + 384 + 192, 128, 2 * 2 * 24 * (8 + 4));
    assert_work(causal, 256 + 384 + 192, 128, 2 * 2 * 18 * (8 + 4));
    assert_true(causal.may_do_less);
}

/* The table may name one row twice. Work is a lower bound, so it need not count the table. */
static void a_gather_reads_only_the_rows_that_it_takes(UNUSED_STATE)
{
    struct trace_work work = effort_of(
        Y("type: fp32, shape: [3, 8]") B("type: int64, shape: [3, 1]")
            A("type: bf16, shape: [3, 8], strides: [0, 1], lookup: {table: b, stride: 8}"),
        FORMULA("a"));
    assert_in_range(work.read_bytes, 48, 48 + 24);
    assert_int_equal(work.written_bytes, 96);
    assert_true(work.may_do_less);
}

static void a_reduction_works_on_each_element_that_it_reads(UNUSED_STATE)
{
    struct trace_work work = effort_of(
        Y("type: fp32, shape: [4, 1]") A("type: bf16, shape: [4, 8]"), "{op: sum, x: a, out: y}");
    assert_work(work, 64, 16, 32);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RULES_TEST(a_product_counts_a_multiply_add_as_two),
        RULES_TEST(a_product_takes_the_fastest_unit_that_it_declares),
        RULES_TEST(a_batch_reads_a_shared_weight_once),
        RULES_TEST(a_quantized_weight_is_read_in_blocks),
        RULES_TEST(what_an_axis_only_repeats_is_read_once),
        RULES_TEST(a_tensor_with_two_names_is_read_once),
        RULES_TEST(grouped_heads_share_their_keys),
        RULES_TEST(a_causal_mask_hides_a_triangle),
        RULES_TEST(a_gather_reads_only_the_rows_that_it_takes),
        RULES_TEST(a_reduction_works_on_each_element_that_it_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
