#include "config/verify.h"

#include "config/scope.h"

#include <string.h>

/* Of operators and names together. It bounds the stack that a rule takes. */
#define MAX_DEPTH 256
#define MAX_STEPS 1000000
/* Of all of a file's rules and twins, each with each of its templates. It bounds the time. */
#define MAX_FILE_STEPS 4000000

struct walk {
    struct document *document;
    struct rule_pair pair;
    const struct reference *reference;
    const yaml_node_t *fallback; /* to blame for what is wrong in another file's template */
    size_t ops_done;
    unsigned depth, steps;
};

enum place {
    IN_NUMBER = 0,
    IN_FORMULA = 1,
    IN_THEN = 2,
    IN_RANKED = 4, /* a list of a tensor that has `rank` */
};

static const yaml_node_t *blamed(const struct walk *walk, const yaml_node_t *node)
{
    const yaml_document_t *yaml = &walk->document->yaml;
    bool is_here = (uintptr_t)node >= (uintptr_t)yaml->nodes.start &&
                   (uintptr_t)node < (uintptr_t)yaml->nodes.top;
    return is_here ? node : walk->fallback;
}

static bool list_captures(struct text_list patterns, const char *name)
{
    for (size_t i = 0; i < patterns.count; i++)
        if (pattern_captures(patterns.items[i], name))
            return true;
    return false;
}

static bool is_captured(const struct walk *walk, const char *name)
{
    const struct rule *rule = walk->pair.rule, *base = walk->pair.base;
    if (!rule)
        return list_captures(walk->reference->selection.kernels, name);
    return list_captures(rule->target.patterns, name) ||
           list_captures(rule->after.patterns, name) ||
           (base && list_captures(base->target.patterns, name));
}

static bool is_launch_name(const struct walk *walk, const char *name)
{
    struct launch_name parsed;
    const struct rule *rule = walk->pair.rule, *base = walk->pair.base;
    if (!launch_name_parse(&parsed, name))
        return false;
    if (!rule || parsed.of_first)
        return !parsed.of_first || (rule && rule->after.has_layout &&
                                    parsed.parameter < (long)rule->after.layout_count);
    const struct rule_target *target =
        base && !rule->target.has_layout ? &base->target : &rule->target;
    return parsed.parameter < (long)target->layout_count;
}

static bool is_result(const struct walk *walk, const char *name, unsigned place)
{
    for (size_t i = 0; i < walk->ops_done; i++)
        if (strcmp(walk->pair.rule->ops[i].out, name) == 0)
            return true;
    return (place & IN_THEN) && strcmp(name, "result") == 0;
}

static bool is_operand(const struct walk *walk, const char *name)
{
    static const char *const common[] = {"out", "m",    "n",     "k",   "batch",
                                         "c",   "bias", "alpha", "beta"};
    if (!walk->reference || !walk->reference->has_op)
        return false;
    const struct op_form *form = &op_forms[walk->reference->op];
    for (size_t i = 0; i < (walk->reference->op == OP_GEMM ? sizeof common / sizeof *common : 5);
         i++)
        if (strcmp(name, common[i]) == 0)
            return true;
    for (int i = 0; i < OP_INPUTS && form->inputs[i]; i++)
        if (strcmp(name, form->inputs[i]) == 0)
            return true;
    for (int i = 0; i < OP_OPTIONS && form->options[i].name; i++)
        if (strcmp(name, form->options[i].name) == 0)
            return true;
    return false;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */
static void expression_walk(struct walk *walk, const struct expression *expression, unsigned place);

static void list_walk(struct walk *walk, struct expression_list list, unsigned place)
{
    for (size_t i = 0; i < list.count; i++)
        expression_walk(walk, list.items[i], place);
}

static void tensor_walk(struct walk *walk, const struct rule_tensor *tensor)
{
    const struct expression *numbers[] = {tensor->at, tensor->type, tensor->rank, tensor->otherwise,
                                          tensor->table_stride};
    const struct expression_list lists[] = {tensor->shape, tensor->strides, tensor->repeat,
                                            tensor->wrap};
    list_walk(walk, (struct expression_list){sizeof numbers / sizeof *numbers, numbers}, IN_NUMBER);
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        list_walk(walk, lists[i], tensor->rank ? IN_RANKED : IN_NUMBER);
    if (!tensor->table)
        return;
    const struct rule_tensor *table = rule_tensor_find(walk->pair, tensor->table->name);
    if (!table || table->table)
        document_fail(walk->document, blamed(walk, tensor->table->node),
                      "expected the name of a tensor that has no lookup of its own");
    else
        tensor_walk(walk, table);
}

static void name_walk(struct walk *walk, const struct expression *expression, unsigned place)
{
    const char *name = expression->name;
    const struct rule_let *let = rule_let_find(walk->pair, name);
    const struct rule_tensor *tensor = rule_tensor_find(walk->pair, name);
    const yaml_node_t *node = blamed(walk, expression->node);
    double value;
    if (let)
        expression_walk(walk, let->value, place);
    else if ((tensor || is_result(walk, name, place)) && !(place & IN_FORMULA))
        document_fail(walk->document, node, "expected a number, but %s is a tensor", name);
    else if (tensor)
        tensor_walk(walk, tensor);
    else if (!is_result(walk, name, place) && !is_operand(walk, name) && !is_captured(walk, name) &&
             !is_launch_name(walk, name) && !constant_find(name, &value) &&
             !((place & IN_RANKED) && strcmp(name, "axis") == 0))
        document_fail(walk->document, node, "\"%.60s\" has no meaning here: expected %s", name,
                      walk->reference
                          ? "one of the op's operands, or a name of the launch's such as grid.x"
                          : "a name from let, tensors or the pattern, a type, or a "
                            "parameter within the layout");
}

static void call_walk(struct walk *walk, const struct expression *call, unsigned place)
{
    const yaml_node_t *node = blamed(walk, call->node);
    double value;
    if (call->kind != EXPRESSION_FUNCTION)
        place &= IN_RANKED;
    else if (!(place & IN_FORMULA) && !function_apply(call->code, (double[3]){0}, &value))
        document_fail(walk->document, node, "expected plain arithmetic: %s is only for formulas",
                      call->name);
    if (call->kind == EXPRESSION_QUERY && call->code >= QUERY_FLOAT && !walk->reference)
        document_fail(walk->document, node, "expected no %s(), which is only for twins",
                      call->name);
    if (call->kind == EXPRESSION_QUERY && call->code > QUERY_FLOAT &&
        call->operands[0]->kind != EXPRESSION_NAME)
        document_fail(walk->document, node, "expected a tensor's name in %s()", call->name);
    for (unsigned i = 0; i < call->count; i++)
        expression_walk(walk, call->operands[i], place);
}

static void expression_walk(struct walk *walk, const struct expression *expression, unsigned place)
{
    if (!expression || !document_is_sound(walk->document))
        return;
    if (++walk->depth > MAX_DEPTH || ++walk->steps > MAX_STEPS)
        document_fail(walk->document, blamed(walk, expression->node),
                      "expected names that do not lead back to themselves, or on without end");
    else if (++walk->document->verifying_steps > MAX_FILE_STEPS)
        document_fail(walk->document, blamed(walk, expression->node),
                      "expected at most 4 million terms in all, with every name written out");
    else if (expression->kind == EXPRESSION_NAME)
        name_walk(walk, expression, place);
    else if (expression->kind != EXPRESSION_NUMBER)
        call_walk(walk, expression, place);
    walk->depth--;
}
/* NOLINTEND(misc-no-recursion) */

/* Returns whether it is compared with a tensor. */
static bool op_walk(struct walk *walk, const struct rule_op *op)
{
    const struct expression *numbers[] = {op->when, op->compute, op->accumulate};
    list_walk(walk, (struct expression_list){sizeof numbers / sizeof *numbers, numbers}, IN_NUMBER);
    list_walk(walk, op->shape, IN_NUMBER);
    for (int i = 0; i < OP_INPUTS; i++)
        expression_walk(walk, op->inputs[i], IN_FORMULA);
    for (int i = 0; i < OP_OPTIONS; i++)
        expression_walk(walk, op->options[i], IN_NUMBER);
    expression_walk(walk, op->then, IN_FORMULA | IN_THEN);
    if (rule_let_find(walk->pair, op->out))
        document_fail(walk->document, op->node, "expected out to be a tensor or a new name");
    const struct rule_tensor *out = rule_tensor_find(walk->pair, op->out);
    if (out)
        tensor_walk(walk, out);
    return out;
}

/* What a template has and the rule does not use may lean on names that this rule lacks. */
static void pair_verify(struct rule_pair pair)
{
    const struct rule *rule = pair.rule;
    struct walk walk = {.document = rule->document, .pair = pair, .fallback = rule->node};
    if (!rule->target.has_layout && !(pair.base && pair.base->target.has_layout))
        document_fail(rule->document, rule->node, "expected a layout, here or in each template");
    list_walk(&walk, rule->conditions, IN_NUMBER);
    if (pair.base)
        list_walk(&walk, pair.base->conditions, IN_NUMBER);
    expression_walk(&walk, rule->compute, IN_NUMBER);
    expression_walk(&walk, rule->accumulate, IN_NUMBER);
    bool compares = false;
    for (; walk.ops_done < rule->op_count; walk.ops_done++)
        compares |= op_walk(&walk, &rule->ops[walk.ops_done]);
    if (!compares)
        document_fail(rule->document,
                      rule->op_count ? rule->ops[rule->op_count - 1].node : rule->node,
                      "expected an op whose out is one of the tensors");
}

void rule_verify(const struct rulebook *book, const struct rule *rule)
{
    const struct rule *base = rule_base_next(book, rule, NULL);
    if (rule->like && !base)
        document_fail(rule->document, map_find(rule->document, rule->node, "like"),
                      "there is no template \"%.60s\": expected the name of one", rule->like);
    do
        pair_verify((struct rule_pair){rule, base});
    while (document_is_sound(rule->document) && base && (base = rule_base_next(book, rule, base)));
}

void reference_verify(struct document *document, const struct reference *reference)
{
    struct walk walk = {.document = document, .reference = reference};
    list_walk(&walk, reference->grid, IN_NUMBER);
    list_walk(&walk, reference->block, IN_NUMBER);
    list_walk(&walk, reference->arguments, IN_NUMBER);
    expression_walk(&walk, reference->shared, IN_NUMBER);
    expression_walk(&walk, reference->when, IN_NUMBER);
}
