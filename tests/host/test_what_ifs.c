/* The residual scenario under what-ifs, against the same network worked out here in fp64. */
#include "tests/host/configured.h"
#include "tests/host/scenarios/residual.h"

#include <cuda.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>

#define ROWS "type: fp32, shape: [4, 32]}"
#define VECTOR "type: fp32, shape: [32]}"
#define RULE(kernel, tensors, op)                                                                  \
    "- {kernel: " kernel ", layout: [8, 8, 8, 8], ops: {" op ", out: y},\n"                        \
    "   tensors: {y: {at: ptr(p0), " ROWS ", " tensors "}}\n"
#define X "x: {at: ptr(p1), " ROWS

/* The rule for rectify has no slope, so that its reference differs from the kernel. */
// clang-format off
static const char rules[] =
    "rules:\n"
    RULE("weigh", X ", w: {at: ptr(p2), " VECTOR, "op: elementwise, formula: x * w")
    RULE("spread", "x: {at: ptr(p1), " VECTOR, "op: elementwise, formula: x")
    RULE("rectify", X, "op: elementwise, formula: relu(x)")
    RULE("rectify_finish, after: rectify_start, after_layout: [8, 8, 8, 8]",
         "x: {at: ptr(first.p1), " ROWS, "op: elementwise, formula: relu(x)")
    RULE("linear", X ", w: {at: ptr(p2), type: fp32, shape: [32, 32], strides: [1, 32]},"
                     " c: {at: ptr(p3), " VECTOR, "op: gemm, a: x, b: w, then: result + c");
// clang-format on

#define TWIN "\nreferences: {file: " HOST_FOLDER "/kernels.cubin, function: rectify_gently, "
#define SAME_TWIN TWIN "kernel: rectify, output: fp32}"
#define OP_TWIN                                                                                    \
    TWIN "op: elementwise, kernel: rectify, arguments: [out, ptr(p1), 0, 0], grid: 1, block: 1}"

/* What is different about one block. Zeroed, nothing is. */
struct tweak {
    void (*normed)(double *), (*up)(double *), (*rectified)(double *), (*down)(double *);
    void (*matrix)(double *);
    double slope_change;
};

static void apply(void (*edit)(double *), double *values)
{
    if (edit)
        edit(values);
}

static void product_add(double *y, const double *x, int block, int tensor,
                        const struct tweak *tweak)
{
    double matrix[WIDTH * WIDTH];
    for (int i = 0; i < WIDTH * WIDTH; i++)
        matrix[i] = network_weight(block, tensor, i);
    apply(tweak->matrix, matrix);
    for (int i = 0; i < VALUES; i++)
        for (int k = 0; k < WIDTH; k++)
            y[i] += x[i / WIDTH * WIDTH + k] * matrix[k * WIDTH + i % WIDTH];
}

static void block_run(double *h, int block, const struct tweak *tweak)
{
    double normed[VALUES], hidden[VALUES];
    for (int i = 0; i < VALUES; i++) {
        normed[i] = h[i] * network_weight(block, NORM, i % WIDTH);
        hidden[i] = network_weight(block, UP_BIAS, i % WIDTH);
    }
    apply(tweak->normed, normed);
    product_add(hidden, normed, block, UP, tweak);
    apply(tweak->up, hidden);
    for (int i = 0; i < VALUES; i++)
        hidden[i] *= hidden[i] > 0 ? 1 : KERNEL_SLOPE + tweak->slope_change;
    apply(tweak->rectified, hidden);
    product_add(h, hidden, block, DOWN, tweak);
    apply(tweak->down, h);
}

static void network_run(double *h, const struct tweak tweaks[BLOCKS])
{
    for (int i = 0; i < VALUES; i++)
        h[i] = network_input(i);
    for (int block = 0; block < BLOCKS; block++)
        block_run(h, block, &tweaks[block]);
}

static double output_at(const struct run *run, int at)
{
    char label[16];
    float value;
    snprintf(label, sizeof label, "h%d", at);
    memcpy(&value, &(uint32_t){(uint32_t)result_of(run, label)}, sizeof value);
    return value;
}

static void assert_output(const struct run *run, struct tweak first, struct tweak second)
{
    double h[VALUES];
    network_run(h, (struct tweak[]){first, second});
    for (int i = 0; i < VALUES; i++)
        if (!(fabs(output_at(run, i) - h[i]) < 1e-5))
            fail_msg("element %d is %.7f, not %.7f", i, output_at(run, i), h[i]);
}

static const struct tweak same;

static const char *what_if_command(const char *variables, const char *what_ifs, const char *variant)
{
    static char yaml[4096];
    static char command[512];
    snprintf(yaml, sizeof yaml, "%swhat_ifs: %s\n", rules, what_ifs);
    snprintf(command, sizeof command, "%sKSHIM_CONFIG=%s linked residual %s", variables,
             scratch_file(".yaml", yaml), variant);
    return command;
}

static struct run *what_if_run_with(const char *variables, const char *what_ifs,
                                    const char *variant)
{
    return run_shimmed(what_if_command(variables, what_ifs, variant));
}

static struct run *what_if_run(const char *what_ifs, const char *variant)
{
    return what_if_run_with("", what_ifs, variant);
}

static struct trace_what_if totals_of(const struct trace *trace, uint32_t index)
{
    struct trace_what_if last = {0};
    FOR_RECORDS (record, trace, TRACE_WHAT_IF)
        if (record->what_if.index == index)
            last = record->what_if;
    assert_int_not_equal(last.text, 0);
    return last;
}

static size_t altered_kernels(const struct trace *trace)
{
    size_t count = 0;
    FOR_RECORDS (record, trace, TRACE_LAUNCH)
        count += record->launch.altered;
    return count;
}

/* Eager and as a graph. The first what-if alters so many kernels or calls in each step, and every
 * one of the program's kernels has its time. */
static void assert_alters(const char *what_ifs, const char *variant, uint64_t each_step,
                          struct tweak first, struct tweak second)
{
    for (int as_graph = 0; as_graph < 2; as_graph++) {
        char words[64];
        snprintf(words, sizeof words, "%s %s", variant, as_graph ? "graph" : "");
        const struct run *run = what_if_run(what_ifs, words);
        const struct trace *trace = trace_of(run);
        assert_output(run, first, second);
        assert_one_line(run, "altering this program");
        assert_int_equal(totals_of(trace, 0).applied, each_step * NETWORK_STEPS);
        assert_int_equal(totals_of(trace, 0).refused, 0);
        assert_counted(trace, trace_kernels(trace, NULL));
    }
}

static void assert_refuses(const struct run *run, uint64_t each_step, const char *reason)
{
    struct trace_what_if totals = totals_of(trace_of(run), 0);
    assert_output(run, same, same);
    assert_int_equal(totals.applied + altered_kernels(trace_of(run)), 0);
    assert_int_equal(totals.refused, each_step * NETWORK_STEPS);
    assert_non_null(strstr(trace_text(trace_of(run), totals.reason), reason));
    assert_non_null(strstr(run->err, "touched no launch"));
}

#define EDIT(name, expression)                                                                     \
    static void name(double *values)                                                               \
    {                                                                                              \
        for (double *x = values; x < values + VALUES; x++)                                         \
            *x = (expression);                                                                     \
    }

EDIT(scaled, *x * 1.25)
EDIT(shifted, *x + 0.5)
EDIT(shifted_then_scaled, (*x + 0.5) * 1.25)
EDIT(zeroed, 0)

static void integers_round(double *values, ptrdiff_t stride, int count, int most)
{
    double largest = 0;
    for (int i = 0; i < count; i++)
        largest = fmax(largest, fabs(values[i * stride]));
    for (int i = 0; i < count; i++)
        values[i * stride] = round(values[i * stride] * most / largest) * largest / most;
}

static void rows_to_int4(double *values)
{
    for (double *row = values; row < values + VALUES; row += WIDTH)
        integers_round(row, 1, WIDTH, 7);
}

static void eights_along_k_to_int4(double *matrix)
{
    for (int k = 0; k < WIDTH; k += 8)
        for (int j = 0; j < WIDTH; j++)
            integers_round(&matrix[k * WIDTH + j], WIDTH, 8, 7);
}

TEST(with_no_what_ifs_nothing_changes)
{
    const struct run *run = what_if_run("[]", "");
    assert_string_equal(run->out, run_plain("linked residual")->out);
    assert_string_equal(run->err, "");
    assert_int_equal(trace_count(trace_of(run), TRACE_WHAT_IF), 0);
    assert_output(run, same, same);
}

TEST(a_kernels_output_is_scaled)
{
    assert_alters("{layer: '*.0.mlp.up', scale: 1.25}", "", 1, (struct tweak){.up = scaled}, same);
}

TEST(a_library_calls_output_is_shifted)
{
    struct tweak tweak = {.down = shifted};
    assert_alters("{layer: '*.down', shift: 0.5}", "", 2, tweak, tweak);
}

TEST(what_ifs_apply_in_the_files_order)
{
    assert_alters("[{layer: '*.up', shift: 0.5}, {layer: net.1.mlp.up, scale: 1.25}]", "", 2,
                  (struct tweak){.up = shifted}, (struct tweak){.up = shifted_then_scaled});
}

TEST(a_block_takes_each_launch_with_a_weight_in_it)
{
    assert_alters("{layer: net.1, scale: 1.25}", "", 3, same,
                  (struct tweak){.normed = scaled, .up = scaled, .down = scaled});
}

TEST(a_kernel_with_no_weight_is_in_the_block_of_the_last_one)
{
    assert_alters("{kernel: rectify, layer: '*.1', shift: 0.5}", "", 1, same,
                  (struct tweak){.rectified = shifted});
}

TEST(a_layer_is_altered_once_though_other_kernels_read_its_weights)
{
    assert_alters("{layer: net.0.mlp.up, scale: 1.25}", "copied_bias", 1,
                  (struct tweak){.up = scaled}, same);
    assert_alters("{layer: net.0.mlp.down, scale: 1.25}", "cast", 1, (struct tweak){.down = scaled},
                  same);
}

TEST(an_op_of_two_launches_is_altered_after_the_second)
{
    struct tweak tweak = {.rectified = shifted};
    assert_alters("{kernel: rectify_start, shift: 0.5}", "split", 2, tweak, tweak);
}

TEST(outputs_are_rounded_by_row)
{
    assert_alters("{layer: net.1.mlp.down, round: int4}", "", 1, same,
                  (struct tweak){.down = rows_to_int4});
}

/* The counts show that the weights keep their names. */
TEST(weights_are_rounded_in_groups_along_k)
{
    assert_alters("{layer: net.0, round_weights: int4, group: 8}", "", 2,
                  (struct tweak){.matrix = eights_along_k_to_int4}, same);
}

TEST(a_dropped_branch_leaves_the_residual)
{
    struct tweak tweak = {.rectified = zeroed};
    assert_alters("{layer: net.0.mlp.down, drop: true}", "", 1, tweak, same);
    assert_alters("{layer: net.1, drop: true}", "", 2, same, tweak);
}

TEST(a_dropped_product_loses_its_bias)
{
    struct tweak tweak = {.up = zeroed};
    assert_alters("{layer: net.0.mlp.up, drop: true}", "", 1, tweak, same);
    assert_alters("{layer: net.0.mlp.up, drop: true}", "copied_bias", 2, tweak, same);
}

TEST(the_reference_replaces_the_output_of_a_kernel_in_place)
{
    struct tweak tweak = {.slope_change = -KERNEL_SLOPE};
    assert_alters("{kernel: rectify, use: reference}", "", 2, tweak, tweak);
    assert_alters("[{layer: '*.down', scale: 1.25}, {kernel: cublas*, use: reference}]", "", 2,
                  same, same);
}

TEST(a_twin_runs_instead_of_the_kernel)
{
    struct tweak tweak = {.slope_change = TWIN_SLOPE - KERNEL_SLOPE};
    assert_alters("{kernel: rectify, layer: net.0, use: twin}" SAME_TWIN, "", 1, tweak, same);
    assert_alters("{kernel: rectify, use: twin}" OP_TWIN, "", 2, tweak, tweak);
    assert_alters("{kernel: rectify, use: reference}" OP_TWIN, "", 2, tweak, tweak);
}

TEST(noise_has_the_size_asked_for_and_follows_its_seed)
{
    static const char what_if[] = "{layer: net.1.mlp.down, noise: 10%, seed: 1}";
    const struct run *run = what_if_run(what_if, "");
    double h[VALUES], noise = 0, signal = 0;
    network_run(h, (struct tweak[]){same, same});
    for (int i = 0; i < VALUES; i++) {
        noise += pow(output_at(run, i) - h[i], 2);
        signal += h[i] * h[i];
    }
    assert_true(fabs(sqrt(noise / signal) - 0.1) < 0.025);
    assert_string_equal(run->out, what_if_run(what_if, "")->out);
    assert_string_not_equal(run->out,
                            what_if_run("{layer: net.1.mlp.down, noise: 10%, seed: 2}", "")->out);
}

TEST(the_trace_marks_every_kernel_of_an_altered_call)
{
    static const char what_if[] = "{layer: net.0.mlp.down, scale: 2}";
    assert_int_equal(altered_kernels(trace_of(what_if_run(what_if, ""))), 2 * NETWORK_STEPS);
    assert_int_equal(altered_kernels(trace_of(what_if_run(what_if, "graph"))), 2 * NETWORK_STEPS);
}

TEST(what_cannot_be_altered_runs_as_it_is)
{
    assert_refuses(what_if_run("{kernel: unruled, scale: 2}", ""), 1, "no rule");
    assert_refuses(what_if_run("{kernel: rectify, drop: true}", "graph"), 2, "not a matrix");
    assert_refuses(what_if_run("{kernel: weigh, use: twin}" SAME_TWIN, ""), 2, "no twin");
    assert_refuses(what_if_run("{kernel: weigh, scale: 2}", "graph unordered"), 2, "side by side");
}

/* The nodes before the failure have run, so launching the graph instead would run them twice. */
TEST(a_failure_among_a_graphs_nodes_is_returned_and_the_graph_is_then_left_whole)
{
    const struct run *run = what_if_run("{layer: net.1.norm, scale: 2}", "graph failing");
    assert_int_equal(result_of(run, "failure"), CUDA_ERROR_OUT_OF_MEMORY);
    assert_output(run, same, same);
    assert_int_equal(totals_of(trace_of(run), 0).applied, 0);
    assert_int_equal(totals_of(trace_of(run), 0).refused, 1 + NETWORK_STEPS);
}

TEST(a_what_if_that_is_refused_in_part_says_so)
{
    const struct run *run = what_if_run("{kernel: [rectify, unruled], shift: 0.5}", "");
    assert_non_null(strstr(run->err, "refused for 6 of 18 launches: no rule"));
}

TEST(checks_replays_and_blame_leave_the_altered_result)
{
    static const char what_ifs[] =
        "[{layer: net.0, round_weights: int4}, {layer: '*.up', noise: 1},"
        " {kernel: rectify, use: twin}, {layer: net.1.mlp.up, drop: true}]" SAME_TWIN;
    static const char *const variants[] = {"", "graph"};
    for (size_t i = 0; i < COUNT(variants); i++) {
        const char *alone = what_if_run(what_ifs, variants[i])->out;
        const struct run *blamed = what_if_run_with("KSHIM_BLAME=1 ", what_ifs, variants[i]);
        assert_string_equal(blamed->out, alone);
        assert_int_not_equal(trace_count(trace_of(blamed), TRACE_BLAME), 0);
        FOR_RECORDS (record, trace_of(blamed), TRACE_BLAME)
            assert_true(record->blame.reproduced);
        const struct run *checked =
            what_if_run_with(CACHE "KSHIM_SHADOW=1 KSHIM_AT=all ", what_ifs, variants[i]);
        assert_string_equal(checked->out, alone);
    }
}

TEST(scratch_memory_stays_within_the_limit)
{
    static const char what_if[] = "{kernel: rectify, use: reference}";
    assert_refuses(what_if_run_with("KSHIM_MAX_MEMORY=1K ", what_if, ""), 2, "KSHIM_MAX_MEMORY");
    const struct run *run = what_if_run_with("KSHIM_MAX_MEMORY=3K ", what_if, "");
    assert_int_equal(totals_of(trace_of(run), 0).applied, 2 * NETWORK_STEPS);
}

TEST(a_what_if_that_chooses_nothing_is_named_at_exit)
{
    const struct run *run = what_if_run("{layer: net.7, scale: 2}", "");
    assert_non_null(strstr(run->err, "\"scale by 2: layer net.7\" touched no launch"));
    assert_int_equal(totals_of(trace_of(run), 0).applied, 0);
}

static bool trace_has_applied(const struct run *run, uint64_t count)
{
    if (run->trace_count)
        FOR_RECORDS (record, run->traces, TRACE_WHAT_IF)
            if (record->what_if.applied >= count)
                return true;
    return false;
}

TEST(a_killed_program_leaves_the_totals_of_its_finished_steps)
{
    struct run *run =
        run_start(SHIM, what_if_command("", "{layer: net.0.norm, scale: 2}", "killed"));
    for (unsigned polls = 0;
         !trace_has_applied(run, NETWORK_STEPS - 1) && run_may_continue(&polls);)
        run_load_traces(run);
    kill(run->pid, SIGKILL);
    run_finish(run);
    assert_int_equal(totals_of(run->traces, 0).applied, NETWORK_STEPS - 1);
}
