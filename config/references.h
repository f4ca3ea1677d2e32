/* Twins, as the YAML file gives them. */
#ifndef KSHIM_CONFIG_REFERENCES_H
#define KSHIM_CONFIG_REFERENCES_H

#include "config/rules.h"

enum code_form {
    CODE_SOURCE,
    CODE_PTX,
    CODE_CUBIN
};

/* Launches by their kernel and layer. What is empty takes any. */
struct selection {
    struct text_list kernels, layers;
};

struct reference {
    const char *file, *function; /* the second may be null */
    enum code_form form;
    struct text_list options;
    struct selection selection;
    struct expression_list grid, block;
    const struct expression *shared, *when;

    bool has_op;
    enum op op;
    struct expression_list arguments;

    /* With the same parameters. */
    enum element_type output;
    double tolerance;
};

static inline bool selection_is_empty(const struct selection *selection)
{
    return !selection->kernels.count && !selection->layers.count;
}

struct selection selection_read(struct document *document, const yaml_node_t *map);

/* `layer` may be null, and `captures` too. */
bool selection_holds(const struct selection *selection, const char *symbol, const char *function,
                     const char *layer, struct captures *captures);

void reference_read(struct reference *reference, struct document *document, const yaml_node_t *map);

#endif
