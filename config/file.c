#include "config/file.h"

#include "config/builtin.h"
#include "config/verify.h"

#include <stdlib.h>
#include <string.h>

#define MAX_SAMPLE 10000
#define USUAL_BLAMED_STEPS 3
#define MAX_BLAMED_STEPS 1000

/* Backwards, since each file goes in front of those before it. A unit test verifies these rules. */
static void builtins_read(struct config_file *file)
{
    if (!(file->builtins = calloc(builtin_file_count + 1, sizeof *file->builtins))) {
        document_fail(&file->document, NULL, "out of memory");
        return;
    }
    for (size_t i = builtin_file_count; i--;) {
        const struct builtin_file *builtin = &builtin_files[i];
        if (document_parse(&file->builtins[i], builtin->name, builtin->text, strlen(builtin->text)))
            rulebook_read(&file->book, &file->builtins[i], true);
    }
    for (size_t i = 0; i < builtin_file_count; i++)
        if (!document_is_sound(&file->builtins[i]))
            document_fail(&file->document, NULL, "%s", file->builtins[i].error);
}

static void checks_read(struct config_file *file, const yaml_node_t *map)
{
    struct document *document = &file->document;
    map_check(document, map, "checks", "rerun rows builtin_rules");
    file->rerun = node_switch(document, map_find(document, map, "rerun"), true);
    const yaml_node_t *rows = map_find(document, map, "rows");
    double share = node_share(document, rows, 1);
    if (share * MAX_SAMPLE < 1)
        document_fail(document, rows, "expected a share of at least 0.01%%");
    else
        file->sample = (uint32_t)(1 / share + 1e-9);
    if (!node_switch(document, map_find(document, map, "builtin_rules"), true))
        file->book.rules = NULL;
}

static void saving_read(struct saving *saving, struct document *document, const yaml_node_t *map)
{
    if (!map_check(document, map, "save", "folder failing kernel layer format limit"))
        return;
    saving->folder = node_path(document, map_require(document, map, "folder"));
    saving->selection = selection_read(document, map);
    saving->failing = node_switch(document, map_find(document, map, "failing"),
                                  selection_is_empty(&saving->selection));
    const yaml_node_t *limit = map_find(document, map, "limit");
    if ((saving->limit = node_number(document, limit, 8)) < 1)
        document_fail(document, limit, "expected a limit of 1 or more");
    const yaml_node_t *node = map_find(document, map, "format");
    const char *format = node_text(document, node);
    saving->as_npy = format && strcmp(format + (*format == '.'), "npy") == 0;
    if (format && !saving->as_npy && strcmp(format + (*format == '.'), "safetensors") != 0)
        document_fail(document, node, "expected safetensors or npy, but found \"%.60s\"", format);
}

static void blaming_read(struct blaming *blaming, struct document *document, const yaml_node_t *map)
{
    map_check(document, map, "blame", "output steps");
    const yaml_node_t *output = map_find(document, map, "output");
    if (output && output->type != YAML_MAPPING_NODE)
        blaming->output.layers = text_list_read(document, output);
    else if (map_check(document, output, "the output", "kernel layer"))
        blaming->output = selection_read(document, output);
    blaming->steps = node_whole(document, map_find(document, map, "steps"), USUAL_BLAMED_STEPS, 1,
                                MAX_BLAMED_STEPS);
}

static void references_read(struct config_file *file, const yaml_node_t *list)
{
    struct document *document = &file->document;
    file->references = document_alloc(document, list_count(list), sizeof *file->references);
    while (document_is_sound(document) && file->reference_count < list_count(list)) {
        struct reference *reference = &file->references[file->reference_count];
        reference_read(reference, document, list_item(document, list, file->reference_count++));
        reference_verify(document, reference);
    }
}

bool config_file_open(struct config_file *file, const char *path)
{
    struct document *document = &file->document;
    *file = (struct config_file){.document.path = "the built-in rules"};
    if (path && !document_open(document, path))
        return false;
    const yaml_node_t *root = document_root(document);
    map_check(
        document, root, "the file",
        "rules templates references candidates checks timing ab save blame what_ifs gates eval");
    builtins_read(file);
    checks_read(file, map_find(document, root, "checks"));
    rulebook_read(&file->book, document, false);
    for (const struct rule *rule = file->book.rules; rule && !rule->is_builtin; rule = rule->next)
        rule_verify(&file->book, rule);
    references_read(file, map_find(document, root, "references"));
    candidates_read(&file->candidates, document, map_find(document, root, "candidates"));
    file->timing = timing_read(document, map_find(document, root, "timing"));
    file->ab = ab_settings_read(document, map_find(document, root, "ab"));
    saving_read(&file->saving, document, map_find(document, root, "save"));
    blaming_read(&file->blaming, document, map_find(document, root, "blame"));
    file->what_ifs =
        what_if_list_read(document, map_find(document, root, "what_ifs"), file->reference_count);
    file->eval = map_find(document, root, "eval");
    file->gates = map_find(document, root, "gates");
    return document_is_sound(document);
}

void config_file_close(struct config_file *file)
{
    for (size_t i = 0; file->builtins && i < builtin_file_count; i++)
        document_close(&file->builtins[i]);
    free(file->builtins);
    file->builtins = NULL;
    candidates_close(&file->candidates);
    document_close(&file->document);
}
