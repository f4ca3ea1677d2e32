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

    /* With the same parameters, or for a candidate. */
    enum element_type output; /* ELEMENT_TYPE_COUNT if a candidate has none */
    double tolerance;
    bool has_tolerance; /* the file gives it */

    /* For a candidate. */
    const char *name;
    size_t entry; /* of the file's list. Those of one entry are for the same launches */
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

/* Parts of that. The last leaves as it is whatever the map does not give. */
bool code_form_of(enum code_form *form, const char *file);
void reference_read_output(struct reference *reference, struct document *document,
                           const yaml_node_t *map);
void reference_read_launch(struct reference *reference, struct document *document,
                           const yaml_node_t *map);

#endif
