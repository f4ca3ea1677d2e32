/* The YAML file's `candidates`, `timing` and `ab`. */
#include "tests/unit/launches.h"

#define FOLDER "candidates:\n- {kernel: k, file: f}\n"

/* With a space after each. */
static const char *names_of(const char *yaml)
{
    const struct candidates *candidates = &rules_load(yaml)->candidates;
    char *names = string_format("%s", "");
    for (size_t i = 0; i < candidates->count; i++)
        names = string_append(names, "%s ", candidates->items[i].name);
    return scratch_keep(names);
}

static void a_file_is_named_after_itself_unless_it_has_a_name(UNUSED_STATE)
{
    const struct candidates *read =
        &rules_load("candidates:\n"
                    "- {kernel: k, file: a/b.cu, layer: '*.up', output: bf16}\n"
                    "- {op: gemm, file: c.ptx, name: mine, arguments: [out, a], tolerance: 1%}")
             ->candidates;
    assert_int_equal(read->count, 2);
    const struct reference *plain = &read->items[0], *bound = &read->items[1];
    assert_string_equal(plain->name, "b.cu");
    assert_string_equal(plain->selection.layers.items[0], "*.up");
    assert_true(plain->form == CODE_SOURCE && !plain->has_op && !plain->has_tolerance);
    assert_int_equal(plain->output, ELEMENT_BF16);
    assert_string_equal(bound->name, "mine");
    assert_true(bound->form == CODE_PTX && bound->has_op && bound->op == OP_GEMM);
    assert_true(bound->entry == 1 && bound->arguments.count == 2 && bound->has_tolerance);
    assert_near(bound->tolerance, 0.01);
}

static void a_folder_gives_its_code_in_order_of_bytes(UNUSED_STATE)
{
    shell("mkdir -p f/deep; cd f; touch b.cu a.ptx Z.cubin .hidden.cu notes.txt cu deep/c.cu");
    assert_string_equal(names_of(FOLDER), "Z.cubin a.ptx b.cu ");
    assert_string_equal(names_of("candidates: {kernel: k, file: f/, except: ['*.ptx', Z.cubin]}"),
                        "b.cu ");
    assert_string_equal(names_of(FOLDER "- {kernel: j, file: f, name: more, except: 'b*'}"),
                        "Z.cubin a.ptx b.cu more/Z.cubin more/a.ptx ");
}

static void ptx_beside_a_cubin_is_the_same_kernel(UNUSED_STATE)
{
    shell("mkdir f; cd f; touch a.ptx a.cubin a.cu b.ptx");
    assert_string_equal(names_of(FOLDER), "a.cu a.cubin b.ptx ");
    assert_string_equal(names_of("candidates: {kernel: k, file: f/a.ptx}"), "a.ptx ");
}

static void a_yaml_file_beside_one_changes_only_its_launch(UNUSED_STATE)
{
    shell("mkdir f; touch f/a.cu f/b.cu");
    text_write("f/a.yaml", "function: wide\nblock: [32, 8]\narguments: [out, a, b]");
    const struct reference *items =
        rules_load("candidates: {op: gemm, file: f, grid: [n, m], block: 128, arguments: [out]}")
            ->candidates.items;
    assert_string_equal(items[0].function, "wide");
    assert_true(items[0].grid.count == 2 && items[0].block.count == 2);
    assert_int_equal(items[0].arguments.count, 3);
    assert_true(!items[1].function && items[1].block.count == 1 && items[1].arguments.count == 1);
    assert_contains(text_error("candidates: {op: gemm, file: f}"), "expected arguments for b.cu");
}

static void a_mistake_beside_a_file_names_both_files(UNUSED_STATE)
{
    static const char *const cases[][2] = {
        {"\nkernel: j", "f/a.yaml:2: how a candidate is launched has no key \"kernel\""},
        {"arguments: [out]", "has no key \"arguments\""},
        {"\n\ngrid: nothing", "f/a.yaml:3: \"nothing\" has no meaning"},
        {"grid: [", "expected valid YAML"},
    };
    shell("mkdir f; touch f/a.cu");
    for (size_t i = 0; i < COUNT(cases); i++) {
        text_write("f/a.yaml", cases[i][0]);
        assert_contains(text_error(FOLDER), "k.yaml:2: ");
        assert_contains(text_error(FOLDER), cases[i][1]);
    }
}

static void mistakes_are_named_at_their_line(UNUSED_STATE)
{
    static const char *const cases[][2] = {
        {"candidates:\n- a.cu", "expected a candidate"},
        {"candidates:\n- {kernel: k}", "expected the key \"file\""},
        {"candidates:\n- {file: a.cu}", "expected the key \"kernel\""},
        {"candidates:\n- {kernel: k, file: a.cpp}", "expected a folder, or a file that ends in"},
        {"candidates:\n- {kernel: k, file: empty}", "expected a folder with a .cu"},
        {"candidates:\n- {kernel: k, file: f, except: '*'}", "expected a folder with a .cu"},
        {"candidates:\n- {kernel: k, file: a.cu, arguments: [p0]}", "no key \"arguments\""},
        {"candidates:\n- {kernel: k, file: a.cu, output: q8_0}", "expected a type such as"},
        {"candidates:\n- {kernel: k, file: a.cu, tolerance: 2}", "expected a share"},
        {"candidates:\n- {kernel: k, file: a.cu, grid: q}", "\"q\" has no meaning"},
        {"candidates:\n- {op: gem, file: a.cu}", "there is no op \"gem\""},
        {"candidates:\n- {op: gemm, file: a.cu}", "expected arguments for a.cu"},
        {"candidates:\n- {op: gemm, file: a.cu, output: bf16}", "no key \"output\""},
        {"candidates: [{kernel: k, file: f},\n {kernel: j, file: a.cu}]",
         "another candidate is called \"a.cu\""},
        {"timing:\n sample: 20", "timing has no key \"sample\""},
        {"timing:\n samples: 15", "expected a whole number from 16 to 512"},
        {"timing:\n samples: 513", "expected a whole number from 16 to 512"},
        {"timing:\n interval: 2", "expected a share"},
        {"timing:\n layers: [[a]]", "expected a single value"},
        {"\nab: 5", "expected ab"},
        {"ab:\n least_effect: -1%", "expected a share"},
        {"ab:\n pairs: 16.5", "expected a whole number from 16 to 512"},
        {"ab:\n shapes: 0", "expected a whole number from 1 to 65536"},
    };
    shell("mkdir empty f; touch f/a.cu");
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *error = text_error(cases[i][0]);
        assert_contains(error, "k.yaml:2: ");
        assert_contains(error, cases[i][1]);
    }
}

static void entries_and_candidates_have_a_limit(UNUSED_STATE)
{
    shell("mkdir f; cd f; seq -f %g.cu 1024 | xargs touch");
    assert_int_equal(rules_load(FOLDER)->candidates.count, MAX_CANDIDATES);
    assert_contains(text_error(FOLDER "- {kernel: k, file: a.cu}"), "at most 1024 candidates");
    shell("(echo candidates:; seq -f '- {kernel: k, file: %g.cu}' 65) >many.yaml");
    assert_contains(path_error("many.yaml"), "at most 64 entries");
}

static void timing_and_ab_have_defaults(UNUSED_STATE)
{
    struct config_file *file = rules_load("candidates:\ntiming:\nab: {}");
    assert_near(file->timing.interval, 0.02);
    assert_near(file->ab.least_effect, 0.005);
    assert_true(file->timing.samples == 96 && !file->timing.layers.count);
    assert_true(file->ab.pairs == 200 && file->ab.shapes == 256 && !file->candidates.count);
    file = rules_load("timing: {interval: 0.5%, samples: 512, layers: ['*.mlp', head]}\n"
                      "ab: {least_effect: 0.03, pairs: 16, shapes: 1}");
    assert_near(file->timing.interval, 0.005);
    assert_near(file->ab.least_effect, 0.03);
    assert_true(file->timing.samples == 512 && file->timing.layers.count == 2);
    assert_true(file->ab.pairs == 16 && file->ab.shapes == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RULES_TEST(a_file_is_named_after_itself_unless_it_has_a_name),
        RULES_TEST(a_folder_gives_its_code_in_order_of_bytes),
        RULES_TEST(ptx_beside_a_cubin_is_the_same_kernel),
        RULES_TEST(a_yaml_file_beside_one_changes_only_its_launch),
        RULES_TEST(a_mistake_beside_a_file_names_both_files),
        RULES_TEST(mistakes_are_named_at_their_line),
        RULES_TEST(entries_and_candidates_have_a_limit),
        RULES_TEST(timing_and_ab_have_defaults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
