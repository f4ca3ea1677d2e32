/* The YAML file: what it sets, how it may be saved, and what is said of its mistakes. */
#include "config/builtin.h"
#include "config/verify.h"
#include "tests/unit/launches.h"

#include <sys/stat.h>

/* Lines 1 to 6, to which a case adds. */
#define RULE                                                                                       \
    "rules:\n- kernel: k\n  layout: [8, 4]\n  tensors:\n"                                          \
    "    x: {at: ptr(p0), type: fp32, shape: [4]}\n\n"
#define SUMS "  ops: [{op: sum, x: x, out: x}]\n"

/* `each` may hold a # for its number. */
static const char *repeated(const char *before, const char *each, int times, const char *after)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    fputs(before, stream);
    for (int i = 0; i < times; i++)
        for (const char *at = each; *at; at++)
            *at == '#' ? fprintf(stream, "%d", i) : fputc(*at, stream);
    fputs(after, stream);
    fclose(stream);
    return scratch_keep(text);
}

static void every_built_in_file_loads(UNUSED_STATE)
{
    assert_string_equal(path_error(NULL), "");
    struct config_file *file = rules_load("# nothing\n");
    size_t listed = 0, loaded = 0;
    for (size_t i = 0; i < builtin_file_count; i++) {
        struct document *document = &file->builtins[i];
        assert_true(map_check(document, document_root(document), "the file", "rules templates"));
        listed += list_count(map_find(document, document_root(document), "rules"));
    }
    for (const struct rule *rule = file->book.rules; rule; rule = rule->next) {
        rule_verify(&file->book, rule);
        assert_string_equal(rule->document->error, "");
        loaded++;
    }
    assert_true(loaded > builtin_file_count);
    assert_int_equal(loaded, listed);
}

static void settings_have_their_defaults(UNUSED_STATE)
{
    struct config_file *file = rules_load("rules:\nchecks: ~\n");
    assert_true(file->rerun && file->sample == 1 && !file->saving.folder && !file->gates);
    file = rules_load("checks: {rerun: No, rows: 0.01 %}\nsave: {folder: f}");
    assert_true(!file->rerun && file->saving.failing && !file->saving.as_npy);
    assert_int_equal(file->sample, 10000);
    assert_int_equal(file->saving.limit, 8);
    assert_false(rules_load("save: {folder: f, layer: lm_head}")->saving.failing);
    file = rules_load("references: [{kernel: k, file: a.ptx, output: bf16},"
                      " {kernel: k, file: a.cubin, output: fp32}]");
    assert_near(file->references[0].tolerance, 2.0 / 128);
    assert_near(file->references[1].tolerance, 1e-5);
}

static void paths_are_from_the_files_folder(UNUSED_STATE)
{
    static const char yaml[] = "[a/b.cu, /c.cu, ~/d.cu]";
    static const char *const paths[] = {"in/a/b.cu", "/c.cu", "/home/me/d.cu"};
    struct document document;
    setenv("HOME", "/home/me", 1);
    document_parse(&document, "in/k.yaml", yaml, strlen(yaml));
    for (size_t i = 0; i < COUNT(paths); i++)
        assert_string_equal(node_path(&document, list_item(&document, document_root(&document), i)),
                            paths[i]);
    document_close(&document);
}

static void the_example_reads_however_it_is_saved(UNUSED_STATE)
{
    static const char *const filters[] = {
        "cat",
        "sed 's/$/\\r/'",
        "(printf '\\357\\273\\277'; cat)",
        "(printf '\\377\\376'; sed 's/$/\\r/' | iconv -t UTF-16LE)",
        "(printf '\\376\\377'; iconv -t UTF-16BE)",
        "sed 's/: /:\\t/'",
        "(echo ---; cat; echo ---)",
    };
    for (size_t i = 0; i < COUNT(filters); i++) {
        shell(scratch_keep(string_format("%s <'" DOCS "example.yaml' >k.yaml", filters[i])));
        struct outcome outcome =
            kshim("check '" SAMPLES "llama-decode.kst' --config k.yaml --json");
        assert_int_equal(outcome.status, 0);
        assert_json(row_named(json_parse(outcome.out), "gates", "products"), "{'verdict': 'pass'}");
    }
}

static void the_examples_rule_is_a_norm(UNUSED_STATE)
{
    static const float x[] = {3, -4, 6, 8}, weight[] = {1, 2};
    static float y[4];
    struct config_file *file = rules_load(file_read(DOCS "example.yaml", NULL));
    assert_true(file->reference_count == 1 && file->sample == 4 && file->saving.as_npy);
    const struct expected *out = plan_run(
        launch_bind(KERNEL("norm<float>", PTR(y), PTR(x), I32(2), PTR(weight), F32(3.5F)), NULL), 0,
        4, 0);
    assert_near(out[0].value, 0.75);
    assert_near(out[1].value, -2);
}

static const char *const mistakes[][2] = {
    {"\nrule: []", "2: the file has no key \"rule\": expected one of: rules templates"},
    {"- a", "1: expected the file, as lines of"},
    {"checks: {}\nchecks: {}", "2: expected the key \"checks\" only once"},
    {"checks: {}\n---\nsave: {}", "3: expected one YAML document"},
    {"checks:\n\trerun: no", "2: expected valid YAML"},
    {"checks:\n\trerun: no", "indent with spaces"},
    {"checks: {\n rerun: no\nsave: 1", "from line 1"},
    {"save:\n folder:\u00a0f\n limit: 1", "no-break space"},
    {"save:\n layer: *.mlp", "put quotes round a pattern"},
    {"save:\n layer: *mlp", "put quotes round a pattern"},
    {"\n\n# caf\xe9\n", "3: expected text in UTF-8 or UTF-16"},
    {"checks:\n rerun: maybe", "2: expected true or false, but found \"maybe\""},
    {"checks:\n rows: 0", "2: expected a share of at least 0.01%"},
    {"checks:\n rows: 25", "2: expected a share such as"},
    {"\nsave: {limit: 1}", "2: expected the key \"folder\""},
    {"save:\n folder: f\n format: csv", "3: expected safetensors or npy"},
    {"save:\n folder: f\n limit: 0", "3: expected a limit of 1 or more"},
    {"references:\n- kernel: k\n  file: k.cpp", "3: expected a file that ends in .cu"},
    {"references:\n- kernel: k\n  file: k.cu\n  output: q8_0", "4: expected a type such as"},
    {"references:\n- op: sum\n  file: k.cu\n  arguments: [x, q]", "4: \"q\" has no meaning"},
    {"references:\n- op: sum\n  file: k.cu\n  arguments: type(1)", "4: expected a tensor's name"},
    {"rules:\n- kernel: k\n  ops: []", "2: expected the key \"layout\""},
    {"rules:\n- kernel: k\n  ops: []\n  layout: [8, 0.5]", "4: expected a parameter's size"},
    {"rules:\n- kernel: k\n  ops: []\n  layout: [8, []]", "4: expected a parameter's size"},
    {"rules:\n- kernel: {T}\n  ops: []\n  layout: 8", "2: expected a single value"},
    {RULE, "2: expected the key \"ops\""},
    {RULE "  ops: [{op: summ}]", "7: there is no op \"summ\": expected one of: elementwise"},
    {RULE "  ops: [{op: sum, y: x}]", "7: this op has no key \"y\": expected one of"},
    {RULE "  ops: [{op: rms_norm, x: x, out: x}]", "7: expected the key \"epsilon\""},
    {RULE "  ops: [{op: sum, x: z, out: x}]", "7: \"z\" has no meaning here: expected"},
    {RULE "  ops: [{op: sum, x: result, out: x}]", "7: \"result\" has no meaning"},
    {RULE "  ops: [{op: sum, x: x, out: z}]", "7: expected an op whose out is one of the tensors"},
    {RULE "    y: {at: 0, type: fp32}\n" SUMS, "7: expected the key \"shape\""},
    {RULE "    y: {at: 0, type: fp32, shape: [1, 2], strides: [1]}\n" SUMS, "7: expected 2 values"},
    {RULE "    y: {at: 0, type: fp32, shape: [min(1, 2)]}\n" SUMS, "one needs quotes"},
    {RULE SUMS "  when: i32(p2)", "8: \"p2\" has no meaning"},
    {RULE SUMS "  when: first.p0", "8: \"first.p0\" has no meaning"},
    {RULE SUMS "  when: axis", "8: \"axis\" has no meaning"},
    {RULE SUMS "  when: x > 0", "8: expected a number, but x is a tensor"},
    {RULE SUMS "  when: exp(1)", "8: expected plain arithmetic"},
    {RULE SUMS "  when: a\n  let: {a: b, b: a + 1}", "9: expected names that do not lead back"},
    {RULE SUMS "  let: {if: 1}", "8: expected a name of letters"},
    {RULE SUMS "  let: {x: 1}", "5: expected a name that is not under let too"},
    {RULE SUMS "  like: t", "8: there is no template \"t\": expected"},
    {RULE SUMS "  after: j", "2: expected the key \"after_layout\""},
    {RULE SUMS "  <<: {when: 1}", "8: expected no \"<<\""},
    {"\nrules: &r [*r]", "2: expected a rule"},
    {"\nrules: [&r {kernel: *r, layout: *r, ops: *r, let: *r, tensors: *r}]",
     "2: expected a single"},
    {RULE SUMS "  let: &l {a: *l}", "8: expected a single value"},
};

static void mistakes_name_the_file_and_the_line(UNUSED_STATE)
{
    for (size_t i = 0; i < COUNT(mistakes); i++) {
        const char *error = text_error(mistakes[i][0]), *wanted = mistakes[i][1];
        assert_memory_equal(error, "k.yaml:", 7);
        assert_contains(error,
                        *wanted <= '9' ? scratch_keep(string_format("k.yaml:%s", wanted)) : wanted);
    }
}

static void lines_are_counted_in_crlf_and_utf16(UNUSED_STATE)
{
    shell("printf '\\357\\273\\277checks:\\r\\n\\r\\n  rerun: 2\\r\\n' | tee crlf |"
          " iconv -f UTF-8 -t UTF-16LE >wide");
    assert_contains(path_error("crlf"), "crlf:3: expected true or false, but found \"2\"");
    assert_contains(path_error("wide"), "wide:3: expected true or false, but found \"2\"");
}

static void what_is_no_yaml_file_is_named(UNUSED_STATE)
{
    assert_int_equal(mkfifo("pipe", 0600), 0);
    shell("truncate -s 17M large");
    assert_string_equal(path_error("none"), "none: No such file or directory");
    assert_contains(path_error("."), ".: expected a YAML file");
    assert_contains(path_error("pipe"), "pipe: expected a YAML file");
    assert_contains(path_error("large"), "large: expected a YAML file of up to 16 MB");
    assert_contains(path_error(SAMPLES "llama-decode.kst"), "expected text in UTF-8");
}

static void huge_and_deep_files_end_in_a_message(UNUSED_STATE)
{
    static const char *const cases[][4] = {
        {"rules: ", "[", "", "1: expected at most 64 levels"},
        {"", "- ", "", "1: expected at most 64 levels"},
        {"gates: [", "&a# 1, ", "]", "1: expected at most 4096 anchors"},
        {"gates: [&a 1", ", *a", "]", "1: expected at most 65536 aliases"},
        {"", "%TAG !a#! b\n", "", "65: expected at most 64 directives"},
        {"gates: [", "1,2,3,4,5,6,", "]", "1: expected at most a million values"},
        {"rules: [", "{}, ", "]", "1: expected a list of at most 4096"},
        {RULE SUMS "  let: {", "a#: 1, ", "}", "8: expected at most 256 keys"},
        {RULE SUMS "  when: ", "(", "1", "8: expected fewer brackets"},
        {RULE SUMS "  when: ", "1 if 1 else ", "1", "8: expected fewer brackets"},
        {RULE SUMS "  when: ", "1+", "1", "8: expected a shorter expression"},
        {RULE SUMS "  when: ", "not ", "1", "8: expected a shorter expression"},
        {RULE SUMS "  when: ", "9", "", "8: expected"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_contains(text_error(repeated(cases[i][0], cases[i][1], 100000, cases[i][2])),
                        cases[i][3]);
}

static void stray_brackets_and_doubling_names_end_in_a_message(UNUSED_STATE)
{
    assert_contains(text_error(repeated(repeated("", "]", 400000, ""), "[", 400000, "")),
                    "1: expected valid YAML");
    char *rule =
        string_format("rules: [&r {kernel: k, layout: [8], when: a0, ops: [{op: sum, x: x, "
                      "out: x}], tensors: {x: {at: ptr(p0), type: fp32, shape: [4]}}, let: {");
    for (int i = 0; i < 16; i++)
        rule = string_format("%sa%d: a%d + a%d, ", (char *)scratch_keep(rule), i, i + 1, i + 1);
    const char *first = repeated(scratch_keep(rule), "", 0, "a16: 1}}");
    assert_string_equal(text_error(repeated(first, ", *r", 2, "]")), "");
    assert_contains(text_error(repeated(first, ", *r", 4000, "]")), "at most 4 million terms");
}

static void aliases_cannot_fill_the_memory(UNUSED_STATE)
{
    const char *sum = repeated("templates: [&t {name: t, when: [&e ", "n+", 90, "n");
    const char *template = repeated(sum, ", *e", 60, "]}");
    assert_contains(text_error(repeated(template, ", *t", 4000, "]")), "up to 128 MB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RULES_TEST(every_built_in_file_loads),
        RULES_TEST(settings_have_their_defaults),
        RULES_TEST(paths_are_from_the_files_folder),
        RULES_TEST(the_example_reads_however_it_is_saved),
        RULES_TEST(the_examples_rule_is_a_norm),
        RULES_TEST(mistakes_name_the_file_and_the_line),
        RULES_TEST(lines_are_counted_in_crlf_and_utf16),
        RULES_TEST(what_is_no_yaml_file_is_named),
        RULES_TEST(huge_and_deep_files_end_in_a_message),
        RULES_TEST(stray_brackets_and_doubling_names_end_in_a_message),
        RULES_TEST(aliases_cannot_fill_the_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
