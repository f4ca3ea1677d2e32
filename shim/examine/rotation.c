#include "shim/examine/rotation.h"

#include "shim/examine/binding.h"
#include "shim/program/config.h"
#include "shim/program/steps.h"
#include "shim/program/table.h"

#include <sys/param.h>

#define CURSORS 256
#define RUN_SHARE 4    /* of the longest pause */
#define CHECK_SHARE 16 /* of it, that is left for the last check in a graph */

/* A place in a step counts its library calls, its other kernels, and all of its graphs' nodes. */
static PROCESS_STATE struct {
    uint64_t cursors[CURSORS]; /* where the next run begins, by a hash of the step's group */
    struct rotation_step {
        uint64_t *cursor; /* null outside a step */
        uint64_t place;
        uint64_t graph_place, graph_launch; /* of the first node of the graph in hand */
        uint64_t until_ns;
        bool has_taken, is_over;
        bool is_bound; /* the last one taken may be the first half of an op */
        bool is_in_call;
    } step;
} rotation;

void rotation_begin(void)
{
    const struct step_group *group = steps_group();
    rotation.step = (struct rotation_step){
        .cursor = &rotation.cursors[key_join(0, group ? group->key : 0) % CURSORS]};
}

void rotation_end(void)
{
    if (rotation.step.cursor && !rotation.step.is_over)
        *rotation.step.cursor = 0;
    rotation.step = (struct rotation_step){0};
}

static uint64_t run_end_ns(void)
{
    return clock_ns() + config.max_pause_ns / RUN_SHARE;
}

/* The time runs from the second, as the first has to wait for all that the program had queued. */
static bool place_take(uint64_t place, const struct launch *launch)
{
    struct rotation_step *step = &rotation.step;
    if (!step->cursor || step->is_over || place < *step->cursor)
        return false;
    if (step->until_ns && !step->is_bound && clock_ns() > step->until_ns) {
        step->is_over = true;
        *step->cursor = place;
        return false;
    }
    if (step->has_taken && !step->until_ns)
        step->until_ns = run_end_ns();
    step->has_taken = true;
    step->is_bound = !step->is_bound && launch && binding_may_lead(launch);
    return true;
}

bool rotation_takes_call(void)
{
    return place_take(rotation.step.place++, NULL);
}

bool rotation_takes_launch(const struct launch *launch)
{
    return launch->kind == TRACE_KERNEL && !launch->call &&
           place_take(rotation.step.place++, launch);
}

bool rotation_enters(const struct graph *graph)
{
    struct rotation_step *step = &rotation.step;
    if (!step->cursor || step->is_over || !graph->count)
        return false;
    step->graph_place = step->place;
    step->graph_launch = graph_node_at(graph, 0)->launch.id;
    step->place += graph->count;
    return step->place > *step->cursor;
}

bool rotation_takes_node(const struct launch *launch, uint64_t deadline_ns)
{
    struct rotation_step *step = &rotation.step;
    uint64_t place = step->graph_place + launch->id - step->graph_launch;
    /* What came later would be refused for lack of time, and passed over at every turn. */
    uint64_t last_ns = deadline_ns - config.max_pause_ns / CHECK_SHARE;
    if (step->has_taken)
        step->until_ns = MIN(step->until_ns ? step->until_ns : run_end_ns(), last_ns);
    if (!launch->call)
        return place_take(place, launch);
    if (launch->opens_call)
        step->is_in_call = place_take(place, NULL);
    bool takes = step->is_in_call;
    step->is_in_call &= !launch->closes_call;
    return takes;
}
