/* The weights that one thread's forward pass has used so far. They tell when the next pass begins,
 * and which of a launch's weights it is really there for. */
#ifndef KSHIM_SHIM_PROGRAM_PASS_H
#define KSHIM_SHIM_PROGRAM_PASS_H

#include "shim/program/names.h"
#include "shim/program/table.h"

/* Zeroed, it has used nothing. */
struct pass {
    struct table uses;
    uint64_t serial;
    uint64_t step; /* the index of the step that it runs in */
    uint64_t layers_used;
    uint64_t drought; /* launches since the last weight */
    trace_id last_layer;
    const struct tensor *last_tensor; /* of that layer */
    bool in_block;                    /* that layer is */
    struct tensor *opener;            /* the first weight */
    const struct kernel *opening_kernel;
    bool opener_is_operand;

    /* Of its products with a weight. */
    uint64_t tokens, first_product;    /* the first one's rows, and its place among the layers */
    uint64_t first_operand;            /* the address of its weight */
    const struct tensor *stack_opener; /* the first one's weight in the last stack of blocks */
    uint64_t stack_tokens;
    struct tensor *head; /* the last one's weight, unless that is in a block */
    uint64_t head_tokens;
};

void pass_restart(struct pass *pass);

/* For a pass of which only the opening was seen, and which is somewhere past that. */
void pass_rejoin(struct pass *pass, const struct sighting *opening);

/* Whether work with these weights belongs to a new pass. */
bool pass_is_over(const struct pass *pass, const struct sighting *sighting);

struct naming pass_see(struct pass *pass, const struct sighting *sighting, uint64_t step);

/* Whether it is one of the last two layers used. */
bool pass_just_used(const struct pass *pass, const struct tensor *tensor);

#endif
