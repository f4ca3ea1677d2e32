#include "shim/examine/choice.h"

#include "shim/examine/demand.h"
#include "shim/program/config.h"

#define MAX_GROUPS 32 /* a script with no main loop would otherwise be examined throughout */

static PROCESS_STATE bool has_taken;

static bool step_matches(bool is_wanted, unsigned groups, bool takes_startup)
{
    const struct trace_step *step = steps_current();
    const struct step_group *group = steps_group();
    bool due = step->warm && is_wanted;
    switch (config.at.choice) {
    case STEP_ALL:
        return true;
    case STEP_NUMBER:
        return step->index == config.at.number;
    case STEP_KIND:
        return step->kind == config.at.kind && due;
    case STEP_KIND_NUMBER:
        return step->kind == config.at.kind && group && group->ended == config.at.number;
    default:
        return step->index ? due && (step->kind != TRACE_OTHER || groups < MAX_GROUPS)
                           : takes_startup;
    }
}

bool choice_takes_step(bool is_wanted, unsigned groups, bool takes_startup)
{
    if (demand_role() != DEMAND_NONE)
        return demand_role() == DEMAND_WHOLE;
    bool takes = step_matches(is_wanted, groups, takes_startup);
    has_taken |= takes;
    return takes;
}

bool choice_has_taken(void)
{
    return has_taken;
}
