#include "config/rules.h"

#include <stdio.h>
#include <string.h>

#define MAX_RULES 4096 /* and as many templates */
#define MAX_CONDITIONS 64
#define MAX_PARAMETER_BYTES 32768

static const char TEMPLATE_KEYS[] = "name kernel layout when let tensors";
static const char RULE_KEYS[] =
    "name kernel layout when let tensors ops compute accumulate like after after_layout";

struct text_list text_list_read(struct document *document, const yaml_node_t *node)
{
    struct text_list list = {0};
    size_t count = list_count(node);
    if (node && !count)
        document_fail(document, node, "expected a list with something in it");
    else if (count && (list.items = document_alloc(document, count, sizeof *list.items)))
        for (; list.count < count; list.count++)
            list.items[list.count] = node_text(document, list_item(document, node, list.count));
    return list;
}

static struct size_list sizes_read(struct document *document, const yaml_node_t *node)
{
    static const char expected[] = "expected a parameter's size in bytes, such as 8";
    struct size_list sizes = {0, document_alloc(document, list_count(node), sizeof *sizes.items)};
    if (!list_count(node))
        document_fail(document, node, expected);
    while (sizes.items && sizes.count < list_count(node) && document_is_sound(document)) {
        const yaml_node_t *item = list_item(document, node, sizes.count);
        double bytes = node_number(document, item, 0);
        if (bytes >= 1 && bytes <= MAX_PARAMETER_BYTES && bytes == (uint32_t)bytes)
            sizes.items[sizes.count++] = (uint32_t)bytes;
        else
            document_fail(document, item, expected);
    }
    return sizes;
}

static struct rule_target target_read(struct document *document, const yaml_node_t *patterns,
                                      const yaml_node_t *layout)
{
    struct rule_target target = {text_list_read(document, patterns), .has_layout = layout};
    target.layout = document_alloc(document, list_count(layout), sizeof *target.layout);
    for (; target.layout && target.layout_count < list_count(layout); target.layout_count++)
        target.layout[target.layout_count] =
            sizes_read(document, list_item(document, layout, target.layout_count));
    return target;
}

static const char *name_read(struct document *document, const yaml_node_t *node)
{
    const char *name = node_text(document, node);
    if (name && !expression_is_name(name))
        document_fail(
            document, node,
            "expected a name of letters, digits and _ that has no meaning of its own, but "
            "found \"%.60s\"",
            name);
    return name;
}

static const struct expression *key_read(struct document *document, const yaml_node_t *map,
                                         const char *key)
{
    return expression_read(document, map_find(document, map, key));
}

/* One of two keys that say the same in elements or in bytes. */
static const yaml_node_t *stride_find(struct document *document, const yaml_node_t *map,
                                      const char *key, const char *byte_key, bool *in_bytes)
{
    const yaml_node_t *elements = map_find(document, map, key);
    const yaml_node_t *bytes = map_find(document, map, byte_key);
    if (elements && bytes)
        document_fail(document, bytes, "expected %s or %s, but not both", key, byte_key);
    *in_bytes = bytes;
    return bytes ? bytes : elements;
}

static void lookup_read(struct rule_tensor *tensor, struct document *document,
                        const yaml_node_t *map)
{
    if (!map_check(document, map, "a lookup", "table stride byte_stride"))
        return;
    name_read(document, map_require(document, map, "table"));
    tensor->table = key_read(document, map, "table");
    const yaml_node_t *stride =
        stride_find(document, map, "stride", "byte_stride", &tensor->table_stride_in_bytes);
    tensor->table_stride =
        expression_read(document, stride ? stride : map_require(document, map, "stride"));
}

static struct expression_list axes_read(const struct rule_tensor *tensor, struct document *document,
                                        const yaml_node_t *node)
{
    struct expression_list list = expression_list_read(document, node, VIEW_RANK);
    size_t wanted = tensor->rank ? 1 : tensor->shape.count;
    if (node && wanted && list.count != wanted)
        document_fail(document, node,
                      tensor->rank ? "expected %zu expression, as rank is given"
                                   : "expected %zu values, one for each axis",
                      wanted);
    return list;
}

static void tensor_read(struct rule_tensor *tensor, struct document *document,
                        const yaml_node_t *map)
{
    if (!map_check(document, map, "a tensor",
                   "at type shape strides byte_strides repeat wrap rank lookup otherwise"))
        return;
    tensor->at = expression_read(document, map_require(document, map, "at"));
    tensor->type = expression_read(document, map_require(document, map, "type"));
    tensor->rank = key_read(document, map, "rank");
    tensor->otherwise = key_read(document, map, "otherwise");
    tensor->shape = axes_read(tensor, document, map_require(document, map, "shape"));
    tensor->strides =
        axes_read(tensor, document,
                  stride_find(document, map, "strides", "byte_strides", &tensor->strides_in_bytes));
    tensor->repeat = axes_read(tensor, document, map_find(document, map, "repeat"));
    tensor->wrap = axes_read(tensor, document, map_find(document, map, "wrap"));
    lookup_read(tensor, document, map_find(document, map, "lookup"));
}

static void word_append(char *words, size_t size, const char *word)
{
    size_t used = strlen(words);
    snprintf(words + used, size - used, "%s%s", used ? " " : "", word);
}

enum op op_read(struct document *document, const yaml_node_t *node)
{
    const char *name = node_text(document, node);
    char names[256] = "";
    for (enum op op = 0; name && op < OP_ADOPT; op++) {
        if (strcmp(name, op_forms[op].name) == 0)
            return op;
        word_append(names, sizeof names, op_forms[op].name);
    }
    if (name)
        document_fail(document, node, "there is no op \"%.60s\": expected one of: %s", name, names);
    return OP_ELEMENTWISE;
}

static void operands_read(struct rule_op *op, struct document *document, const yaml_node_t *map)
{
    static const struct op_form formula_form = {.inputs = {"formula"}, .required_inputs = 1};
    const struct op_form *form = op->op == OP_ELEMENTWISE ? &formula_form : &op_forms[op->op];
    char keys[512] = "op out then shape when compute accumulate";
    for (int i = 0; i < OP_INPUTS && form->inputs[i]; i++)
        word_append(keys, sizeof keys, form->inputs[i]);
    for (int i = 0; i < OP_OPTIONS && form->options[i].name; i++)
        word_append(keys, sizeof keys, form->options[i].name);
    map_check(document, map, "this op", keys);

    for (int i = 0; i < OP_INPUTS && form->inputs[i]; i++)
        op->inputs[i] = expression_read(
            document,
            (i < form->required_inputs ? map_require : map_find)(document, map, form->inputs[i]));
    for (int i = 0; i < OP_OPTIONS && form->options[i].name; i++)
        op->options[i] =
            expression_read(document, (form->options[i].required ? map_require : map_find)(
                                          document, map, form->options[i].name));
}

static void rule_op_read(struct rule_op *op, struct document *document, const yaml_node_t *map)
{
    if (!map_check(document, map, "an op", NULL))
        return;
    op->node = map;
    op->op = op_read(document, map_require(document, map, "op"));
    operands_read(op, document, map);
    op->out = name_read(document, map_require(document, map, "out"));
    op->then = key_read(document, map, "then");
    op->when = key_read(document, map, "when");
    op->compute = key_read(document, map, "compute");
    op->accumulate = key_read(document, map, "accumulate");
    op->shape = expression_list_read(document, map_find(document, map, "shape"), VIEW_RANK);
}

static void parts_read(struct rule *rule, struct document *document, const yaml_node_t *map)
{
    const yaml_node_t *lets = map_find(document, map, "let"), *ops = map_find(document, map, "ops");
    const yaml_node_t *tensors = map_find(document, map, "tensors");
    map_check(document, lets, "names for expressions", NULL);
    map_check(document, tensors, "tensors by name", NULL);
    rule->lets = document_alloc(document, map_count(lets), sizeof *rule->lets);
    rule->tensors = document_alloc(document, map_count(tensors), sizeof *rule->tensors);
    rule->ops = document_alloc(document, list_count(ops), sizeof *rule->ops);
    if (!document_is_sound(document))
        return;
    for (size_t i = 0; i < map_count(lets); i++)
        rule->lets[rule->let_count++] =
            (struct rule_let){name_read(document, map_key(document, lets, i)),
                              expression_read(document, map_value(document, lets, i))};
    for (size_t i = 0; i < map_count(tensors); i++) {
        struct rule_tensor *tensor = &rule->tensors[rule->tensor_count++];
        tensor->name = name_read(document, map_key(document, tensors, i));
        if (map_find(document, lets, tensor->name))
            document_fail(document, map_key(document, tensors, i),
                          "expected a name that is not under let too");
        tensor_read(tensor, document, map_value(document, tensors, i));
    }
    for (size_t i = 0; i < list_count(ops); i++)
        rule_op_read(&rule->ops[rule->op_count++], document, list_item(document, ops, i));
}

static void rule_read(struct rule *rule, struct document *document, const yaml_node_t *map,
                      bool is_template)
{
    if (!map_check(document, map, is_template ? "a template" : "a rule",
                   is_template ? TEMPLATE_KEYS : RULE_KEYS))
        return;
    rule->document = document;
    rule->node = map;
    rule->like = node_text(document, map_find(document, map, "like"));
    rule->name = node_text(document, (is_template ? map_require : map_find)(document, map, "name"));
    if (!is_template) {
        map_require(document, map, "kernel");
        if (!rule->like)
            map_require(document, map, "layout");
        map_require(document, map, "ops");
    }
    if (map_find(document, map, "after") || map_find(document, map, "after_layout"))
        rule->after = target_read(document, map_require(document, map, "after"),
                                  map_require(document, map, "after_layout"));
    rule->target =
        target_read(document, map_find(document, map, "kernel"), map_find(document, map, "layout"));
    if (!rule->name && rule->target.patterns.count)
        rule->name = rule->target.patterns.items[0];
    rule->conditions =
        expression_list_read(document, map_find(document, map, "when"), MAX_CONDITIONS);
    rule->compute = key_read(document, map, "compute");
    rule->accumulate = key_read(document, map, "accumulate");
    parts_read(rule, document, map);
}

static void rules_prepend(struct rule **first, struct document *document, const yaml_node_t *list,
                          bool is_template, bool is_builtin)
{
    size_t count = list_count(list);
    if (count > MAX_RULES)
        document_fail(document, list, "expected a list of at most %d", MAX_RULES);
    struct rule *rules = document_alloc(document, count, sizeof *rules);
    for (size_t i = 0; rules && i < count && document_is_sound(document); i++) {
        rule_read(&rules[i], document, list_item(document, list, i), is_template);
        rules[i].is_builtin = is_builtin;
        rules[i].next = i + 1 < count ? &rules[i + 1] : *first;
    }
    if (count && document_is_sound(document))
        *first = rules;
}

void rulebook_read(struct rulebook *book, struct document *document, bool is_builtin)
{
    const yaml_node_t *root = document_root(document);
    rules_prepend(&book->templates, document, map_find(document, root, "templates"), true,
                  is_builtin);
    rules_prepend(&book->rules, document, map_find(document, root, "rules"), false, is_builtin);
}

const struct rule_let *rule_let_find(struct rule_pair pair, const char *name)
{
    for (const struct rule *rule = pair.rule; rule; rule = rule == pair.rule ? pair.base : NULL) {
        for (size_t i = 0; i < rule->let_count; i++)
            if (strcmp(rule->lets[i].name, name) == 0)
                return &rule->lets[i];
        if (rule_tensor_find((struct rule_pair){rule, NULL}, name))
            break;
    }
    return NULL;
}

const struct rule_tensor *rule_tensor_find(struct rule_pair pair, const char *name)
{
    for (const struct rule *rule = pair.rule; rule; rule = rule == pair.rule ? pair.base : NULL)
        for (size_t i = 0; i < rule->tensor_count; i++)
            if (strcmp(rule->tensors[i].name, name) == 0)
                return &rule->tensors[i];
    return NULL;
}

/* A user's template does not join the built-in rules by sharing a name with theirs. */
const struct rule *rule_base_next(const struct rulebook *book, const struct rule *rule,
                                  const struct rule *after)
{
    const struct rule *base = after ? after->next : book->templates;
    while (base && !(rule->like && strcmp(base->name, rule->like) == 0 &&
                     (base->is_builtin || !rule->is_builtin)))
        base = base->next;
    return base;
}
