#include "config/references.h"

#include "config/scope.h"

#include <string.h>
#include <sys/param.h>

#define MAX_ARGUMENTS 64
#define LEAST_TOLERANCE 1e-5

struct selection selection_read(struct document *document, const yaml_node_t *map)
{
    return (struct selection){text_list_read(document, map_find(document, map, "kernel")),
                              text_list_read(document, map_find(document, map, "layer"))};
}

bool selection_holds(const struct selection *selection, const char *symbol, const char *function,
                     const char *layer, struct captures *captures)
{
    bool kernel_holds = !selection->kernels.count, layer_holds = !selection->layers.count;
    for (size_t i = 0; !kernel_holds && i < selection->kernels.count; i++)
        kernel_holds =
            pattern_match_kernel(selection->kernels.items[i], symbol, function, captures);
    for (size_t i = 0; layer && !layer_holds && i < selection->layers.count; i++)
        layer_holds = pattern_match(selection->layers.items[i], layer, NULL);
    return kernel_holds && layer_holds;
}

bool code_form_of(enum code_form *form, const char *file)
{
    static const char *const endings[] = {
        [CODE_SOURCE] = ".cu", [CODE_PTX] = ".ptx", [CODE_CUBIN] = ".cubin"};
    const char *ending = file ? strrchr(file, '.') : NULL;
    for (*form = 0; ending && *form <= CODE_CUBIN; (*form)++)
        if (strcmp(ending, endings[*form]) == 0)
            return true;
    return false;
}

void reference_read_output(struct reference *reference, struct document *document,
                           const yaml_node_t *map)
{
    const yaml_node_t *node = map_find(document, map, "output");
    const char *name = node_text(document, node);
    double value = 0, usual = 0;
    reference->output = ELEMENT_TYPE_COUNT;
    if (name) {
        constant_find(name, &value);
        reference->output = constant_type(value);
    }
    bool is_float = type_is_float(reference->output);
    if (name && (!(is_float || type_is_integer(reference->output)) ||
                 !type_traits_of(reference->output).bytes))
        document_fail(document, node,
                      "expected a type such as fp32, bf16 or int32, but found \"%.60s\"", name);
    if (is_float)
        usual = MAX(4 * type_unit(reference->output), LEAST_TOLERANCE);
    reference->has_tolerance = map_find(document, map, "tolerance");
    reference->tolerance = node_share(document, map_find(document, map, "tolerance"), usual);
}

void reference_read_launch(struct reference *reference, struct document *document,
                           const yaml_node_t *map)
{
    const yaml_node_t *node;
    if ((node = map_find(document, map, "function")))
        reference->function = node_text(document, node);
    if ((node = map_find(document, map, "options")))
        reference->options = text_list_read(document, node);
    if ((node = map_find(document, map, "grid")))
        reference->grid = expression_list_read(document, node, 3);
    if ((node = map_find(document, map, "block")))
        reference->block = expression_list_read(document, node, 3);
    if ((node = map_find(document, map, "shared")))
        reference->shared = expression_read(document, node);
    if ((node = map_find(document, map, "when")))
        reference->when = expression_read(document, node);
    if ((node = map_find(document, map, "arguments")))
        reference->arguments = expression_list_read(document, node, MAX_ARGUMENTS);
}

void reference_read(struct reference *reference, struct document *document, const yaml_node_t *map)
{
    reference->has_op = map_find(document, map, "op");
    if (!map_check(
            document, map, reference->has_op ? "a reference for an op" : "a reference with no op",
            reference->has_op
                ? "op file function options kernel layer when grid block shared arguments"
                : "kernel file function options layer when grid block shared output tolerance op"))
        return;
    const yaml_node_t *file = map_require(document, map, "file");
    reference->file = node_path(document, file);
    if (!code_form_of(&reference->form, reference->file) && file)
        document_fail(document, file, "expected a file that ends in .cu, .ptx or .cubin");
    reference->selection = selection_read(document, map);
    reference_read_launch(reference, document, map);
    if (reference->has_op) {
        reference->op = op_read(document, map_find(document, map, "op"));
        map_require(document, map, "arguments");
    } else {
        map_require(document, map, "kernel");
        map_require(document, map, "output");
        reference_read_output(reference, document, map);
    }
}
