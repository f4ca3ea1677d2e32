/* Which layer each launch is given, on models small enough to work out on paper. */
#include "tests/unit/script.h"

static uint64_t now;

static void trace_begin(void)
{
    static const struct trace_frame frames[4];
    script_begin("t.kst");
    for (uint32_t depth = 1; depth <= COUNT(frames); depth++)
        ADD(TRACE_STACK, .stack = {depth, depth, frames});
}

/* Words such as norm:2=layers.#.norm, for a kernel, the depth of its stack, and its weight. The
 * block's number stands for #. A weight that ends in * is open-ended. */
static void launches_in(trace_id range, int block, const char *words)
{
    for (char *rest = scratch_keep(strdup(words)), *word; (word = strsep(&rest, " "));) {
        char *layer = strchr(word, '='), *depth = strchr(word, ':'), *star = strchr(word, '*');
        if (strchr(word, '#'))
            *strchr(word, '#') = (char)('0' + block);
        if (star)
            *star = '\0';
        word[strcspn(word, ":=")] = '\0';
        now += 10;
        LAUNCH(word, now, now + 10, layer ? layer + 1 : NULL, .stack = depth ? depth[1] - '0' : 0,
               .range = range, .open_ended = star);
    }
}

static void model_write(const char *before, int blocks, const char *block, const char *after)
{
    trace_begin();
    launches_in(0, 0, before);
    for (int number = 0; number < blocks; number++)
        launches_in(0, number, block);
    launches_in(0, 0, after);
}

/* The layer of each launch, or -, with spaces between. */
static const char *layers_of(const char *options)
{
    json_t *root = report(scratch_keep(string_format("t.kst --by launch --at all %s", options)));
    json_t *list = json_object_get(root, "launch_list");
    const char *text = "";
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *layer = json_string_value(json_object_get(json_array_get(list, i), "layer"));
        text = scratch_keep(string_format("%s%s%s", text, i ? " " : "", layer ? layer : "-"));
    }
    return text;
}

static const char *layers(void)
{
    script_step(TRACE_DECODE, WARM);
    script_end();
    return layers_of("");
}

static void a_launch_between_weights_is_in_what_holds_both(UNUSED_STATE)
{
    model_write("prepare", 1, "mm=h.#.attn.v rope attend mm=h.#.attn.o add mm=h.#.mlp.up", "pick");
    assert_string_equal(layers(), "- h.0.attn.v h.0.attn h.0.attn h.0.attn.o h.0 h.0.mlp.up -");
}

static void a_gap_between_blocks_is_split_into_tail_and_head(UNUSED_STATE)
{
    model_write("get=embed sin", 2, "square mm=h.#.w add", "square mm=out pick");
    assert_string_equal(layers(), "embed - h.0 h.0.w h.0 h.1 h.1.w h.1 - out -");
}

static void the_sum_of_the_embeddings_is_not_taken_for_a_head(UNUSED_STATE)
{
    static const char expected[] = "- h.0.w h.0 h.0 h.1.w h.1 h.1 out";
    model_write("add:1", 2, "mm=h.#.w clamp:2 add:2", "mm=out");
    assert_string_equal(layers(), expected);
    model_write("add", 2, "mm=h.#.w add", "mm=out");
    assert_string_equal(layers(), "- h.0.w h.0 h.1.w h.1 out");
}

static void the_small_kernels_of_a_norm_join_its_weight(UNUSED_STATE)
{
    model_write("add:1", 1, "mean:3 mul:3=h.#.n1 add:2 mean:3 mul:3=h.#.n2 add:2",
                "mean:2 mul:2=norm");
    assert_string_equal(layers(), "- h.0.n1 h.0.n1 h.0 h.0.n2 h.0.n2 - norm norm");
}

static void but_not_what_only_two_norms_have_before_them(UNUSED_STATE)
{
    model_write("mm=h.0.a.q", 1, "rope:2 mul:2=h.#.a.qn rope:2 mul:2=h.#.a.kn", "pick");
    assert_string_equal(layers(), "h.0.a.q h.0.a h.0.a.qn h.0.a h.0.a.kn -");
}

static void a_block_with_no_weight_leaves_only_the_stack_sure(UNUSED_STATE)
{
    model_write("mm=h.0.w", 1, "add mm add", "mm=h.2.w");
    assert_string_equal(layers(), "h.0.w h h h h.2.w");
}

static void the_first_blocks_head_may_lie_in_the_step_before(UNUSED_STATE)
{
    trace_begin();
    for (int step = 0; step < 2; step++) {
        launches_in(0, 0, "mul=b.0.n add rms mul=b.1.n add mm=out pick rms");
        script_step(TRACE_DECODE, WARM);
    }
    script_end();
    assert_contains(layers_of(""), " out - b.0 b.0.n b.0 b.1 b.1.n b.1 out");
}

static void weight_add(const char *layer, const char *follower, bool pointed_at)
{
    trace_id own = script_string(layer), next = script_string(follower);
    ADD(TRACE_WEIGHT, .weight = {own, next, pointed_at});
}

static void followers_that_nothing_points_at_widen_a_name(UNUSED_STATE)
{
    model_write("mm=h.0.attn.q*", 1, "mm=h.0.attn.k", "moe=h.0.experts.0.up*");
    weight_add("h.0.attn.q", "h.0.attn.k", true);
    weight_add("h.0.attn.k", NULL, true);
    weight_add("h.0.experts.0.up", "h.0.experts.1.up", true);
    weight_add("h.0.experts.1.up", "h.0.experts.1.up", false);
    assert_string_equal(layers(), "h.0.attn.q h.0.attn.k h.0.experts");
}

static size_t blocks_found(void)
{
    layers();
    return json_array_size(json_object_get(report("t.kst"), "blocks"));
}

static void repetition_gives_blocks_and_places(UNUSED_STATE)
{
    model_write("get", 3, "norm mm attend mm", "norm mm pick");
    assert_string_equal(layers(),
                        "- block.0.norm#1 block.0.mm#1 block.0.attend#1 block.0.mm#2 "
                        "block.1.norm#1 block.1.mm#1 block.1.attend#1 block.1.mm#2 "
                        "block.2.norm#1 block.2.mm#1 block.2.attend#1 block.2.mm#2 - - -");
    assert_json(report("t.kst"),
                "{'coverage': {'named_by': {'checkpoint': 0.0, 'structure': 0.75}}}");
}

static void the_number_of_blocks_survives_their_differences(UNUSED_STATE)
{
    trace_begin();
    for (int block = 0; block < 9; block++) {
        launches_in(0, 0, block % 3 ? "norm quant q4 rope attend" : "norm quant q6 rope attend");
        launches_in(0, 0, block == 8 ? "rows rows add norm quant q4 add" : "add norm quant q4 add");
    }
    launches_in(0, 0, "norm quant q6");
    assert_int_equal(blocks_found(), 9);
    model_write("get", 5, "a b c a b b b b b c", "pick");
    assert_int_equal(blocks_found(), 5);
    model_write("get", 9, "a b", "pick");
    assert_int_equal(blocks_found(), 0);
}

static void an_encoder_and_a_decoder_are_two_stacks(UNUSED_STATE)
{
    model_write("conv", 3, "a b c d", "get");
    for (int block = 0; block < 4; block++)
        launches_in(0, 0, "e f g");
    assert_int_equal(blocks_found(), 7);
    assert_contains(layers_of(""), "block.2.d#1 - block_b.0.e#1");
}

static void ranges_win_unless_they_are_too_wide(UNUSED_STATE)
{
    trace_begin();
    trace_id request = script_range(0, "request 17");
    for (int block = 0; block < 3; block++) {
        trace_id outer = script_range(request, scratch_keep(string_format("L.%d", block)));
        launches_in(script_range(outer, block == 1 ? "L.1.attn" : "attn"), block, "mm=h.#.w");
        launches_in(block == 2 ? request : outer, block, "mm=h.#.u");
    }
    assert_string_equal(layers(), "L.0/attn L.0 L.1.attn L.1 L.2/attn h.2.u");
    assert_string_equal(layers_of("--names checkpoint"), "h.0.w h.0.u h.1.w h.1.u h.2.w h.2.u");
    assert_contains(layers_of("--names nvtx"), "request 17/L.2/attn request 17");
    assert_json(row_named(report("t.kst"), "layers", "L.0"), "{'named_by': 'nvtx'}");
    assert_contains(kshim("report t.kst --names guess").err, "expected nvtx, checkpoint or");
}

static void the_tree_folds_blocks_and_sums_them(UNUSED_STATE)
{
    model_write("get=m.embed", 3, "mm=m.h.#.mlp.fc1 gelu mm=m.h.#.mlp.fc2", "pick");
    layers();
    char *table = scratch_keep(strdup(kshim("report t.kst").out)), *to = table;
    for (const char *from = table; *from; from++)
        if (*from != ' ' || from[1] != ' ')
            *to++ = *from;
    *to = '\0';
    assert_contains(table, "\nm 10 100 ns 0 ns 90.9% - - -\n embed 1 10 ns 0 ns 9.1% - - -\n"
                           " h.*.mlp (3) 9 90 ns 0 ns 81.8% - - -\n fc1 3 30 ns 0 ns 27.3% - - -\n"
                           " fc2 3 30 ns 0 ns 27.3% - - -\n (other launches) 3 30 ns");
    assert_contains(kshim("report t.kst --flat").out, "\nm.h.2.mlp.fc2 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_launch_between_weights_is_in_what_holds_both),
        TEST(a_gap_between_blocks_is_split_into_tail_and_head),
        TEST(the_sum_of_the_embeddings_is_not_taken_for_a_head),
        TEST(the_small_kernels_of_a_norm_join_its_weight),
        TEST(but_not_what_only_two_norms_have_before_them),
        TEST(a_block_with_no_weight_leaves_only_the_stack_sure),
        TEST(the_first_blocks_head_may_lie_in_the_step_before),
        TEST(followers_that_nothing_points_at_widen_a_name),
        TEST(repetition_gives_blocks_and_places),
        TEST(the_number_of_blocks_survives_their_differences),
        TEST(an_encoder_and_a_decoder_are_two_stacks),
        TEST(ranges_win_unless_they_are_too_wide),
        TEST(the_tree_folds_blocks_and_sums_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
