#include "config/what_ifs.h"

#include <string.h>

#define COMMON_KEYS "kernel layer name "
#define TEXT_BYTES 400

/* `use` stands for the last two actions. */
static const struct form {
    const char *key, *keys, *words;
} forms[] = {
    [WHAT_IF_SCALE] = {"scale", COMMON_KEYS "scale", "scale by "},
    [WHAT_IF_SHIFT] = {"shift", COMMON_KEYS "shift", "shift by "},
    [WHAT_IF_NOISE] = {"noise", COMMON_KEYS "noise seed", "add noise of "},
    [WHAT_IF_ROUND] = {"round", COMMON_KEYS "round group", "round to "},
    [WHAT_IF_ROUND_WEIGHTS] = {"round_weights", COMMON_KEYS "round_weights group",
                               "round weights to "},
    [WHAT_IF_DROP] = {"drop", COMMON_KEYS "drop", "drop"},
    [WHAT_IF_REFERENCE] = {"use", COMMON_KEYS "use", "use the "},
};

static const struct form *form_find(struct document *document, const yaml_node_t *map)
{
    const struct form *found = NULL;
    for (const struct form *form = forms; form <= &forms[WHAT_IF_REFERENCE]; form++) {
        if (!map_find(document, map, form->key))
            continue;
        if (found)
            document_fail(document, map, "expected one action in a what-if, but found %s and %s",
                          found->key, form->key);
        found = form;
    }
    if (!found)
        document_fail(document, map,
                      "expected an action: scale, shift, noise, round, round_weights, use or drop");
    return found;
}

/* Unlike a share, it may exceed 100%. */
static double noise_read(struct document *document, const yaml_node_t *node, const char *text)
{
    double value = 0;
    const char *end = number_scan(text, &value);
    bool is_percent = end && strcmp(end + strspn(end, " "), "%") == 0;
    if (!end || (*end && !is_percent) || value < 0)
        document_fail(document, node, "expected a size such as 10%% or 0.1, but found \"%.60s\"",
                      text);
    return is_percent ? value / 100 : value;
}

static enum precision precision_read(struct document *document, const yaml_node_t *node,
                                     const char *text)
{
    for (enum precision each = PRECISION_NONE + 1; each < PRECISION_COUNT; each++)
        if (strcmp(text, precision_traits_of(each).name) == 0)
            return each;
    document_fail(document, node, "expected fp16, bf16, fp8, int8 or int4, but found \"%.60s\"",
                  text);
    return PRECISION_NONE;
}

static void action_read(struct what_if *what_if, struct document *document, const yaml_node_t *node,
                        const char *text)
{
    switch (what_if->action) {
    case WHAT_IF_SCALE:
    case WHAT_IF_SHIFT:
        what_if->amount = node_number(document, node, 0);
        break;
    case WHAT_IF_NOISE:
        what_if->amount = noise_read(document, node, text);
        break;
    case WHAT_IF_ROUND:
    case WHAT_IF_ROUND_WEIGHTS:
        what_if->precision = precision_read(document, node, text);
        break;
    case WHAT_IF_DROP:
        if (!node_switch(document, node, true))
            document_fail(document, node, "expected true: to keep the layer, remove the what-if");
        break;
    default:
        if (strcmp(text, "twin") == 0)
            what_if->action = WHAT_IF_TWIN;
        else if (strcmp(text, "reference") != 0)
            document_fail(document, node, "expected reference or twin, but found \"%.60s\"", text);
    }
}

static void options_read(struct what_if *what_if, struct document *document, const yaml_node_t *map)
{
    const yaml_node_t *group = map_find(document, map, "group");
    what_if->seed = node_whole(document, map_find(document, map, "seed"), 0, 0, UINT32_MAX);
    what_if->group = node_whole(document, group, 0, 1, UINT32_MAX);
    if (group && !precision_traits_of(what_if->precision).largest)
        document_fail(document, group, "expected no group: only fp8, int8 and int4 have scales");
}

/* What does not fit is cut off. */
static void text_add(char text[TEXT_BYTES], const char *before, const char *words)
{
    size_t length = strlen(text);
    if (words)
        snprintf(text + length, TEXT_BYTES - length, "%s%s", before, words);
}

static void patterns_add(char text[TEXT_BYTES], const char *before, struct text_list patterns)
{
    for (size_t i = 0; i < patterns.count; i++)
        text_add(text, i ? ", " : before, patterns.items[i]);
}

static const char *text_make(const struct what_if *what_if, struct document *document,
                             const yaml_node_t *map, const char *words, const char *value)
{
    const struct selection *selection = &what_if->selection;
    const char *name = node_text(document, map_find(document, map, "name"));
    char *text = document_alloc(document, TEXT_BYTES, 1);
    if (!text)
        return NULL;
    text_add(text, name, name ? " (" : NULL);
    text_add(text, words, what_if->action == WHAT_IF_DROP ? "" : value);
    text_add(text, " in groups of ", node_text(document, map_find(document, map, "group")));
    text_add(text, " with seed ", node_text(document, map_find(document, map, "seed")));
    patterns_add(text, ": kernel ", selection->kernels);
    patterns_add(text, selection->kernels.count ? " in layer " : ": layer ", selection->layers);
    text_add(text, "", name ? ")" : NULL);
    return text;
}

static void what_if_read(struct what_if *what_if, struct document *document, const yaml_node_t *map)
{
    const struct form *form =
        map_check(document, map, "a what-if",
                  COMMON_KEYS "scale shift noise round round_weights use drop seed group")
            ? form_find(document, map)
            : NULL;
    if (!form || !map_check(document, map, "this what-if", form->keys))
        return;
    const yaml_node_t *node = map_find(document, map, form->key);
    const char *value = node_text(document, node);
    if (!value)
        return;
    what_if->action = (enum what_if_action)(form - forms);
    action_read(what_if, document, node, value);
    options_read(what_if, document, map);
    what_if->selection = selection_read(document, map);
    if (selection_is_empty(&what_if->selection))
        document_fail(document, map, "expected a layer or a kernel for the what-if");
    what_if->text = text_make(what_if, document, map, form->words, value);
}

struct what_if_list what_if_list_read(struct document *document, const yaml_node_t *list,
                                      bool has_twins)
{
    struct what_if_list read = {0, document_alloc(document, list_count(list), sizeof *read.items)};
    if (list_count(list) > MAX_WHAT_IFS)
        document_fail(document, list, "expected at most %d what-ifs", MAX_WHAT_IFS);
    while (document_is_sound(document) && read.count < list_count(list)) {
        const yaml_node_t *map = list_item(document, list, read.count);
        struct what_if *what_if = &read.items[read.count++];
        what_if_read(what_if, document, map);
        if (!what_if->text)
            document_fail(document, list, "expected a what-if in each entry");
        if (what_if->action == WHAT_IF_TWIN && !has_twins)
            document_fail(document, map, "expected a twin under references for this what-if");
    }
    return read;
}
