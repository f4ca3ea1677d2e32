#include "shim/whatif/change.h"

#include "shim/program/streams.h"
#include "shim/replay/pause.h"
#include "shim/timing/activity.h"
#include "shim/whatif/supplies.h"
#include "shim/whatif/tally.h"

#include <stdlib.h>

static CUresult list_queue(const struct launch_list *list, CUstream stream, uint64_t last_as)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < list->count; i++) {
        uint64_t launch = i + 1 == list->count ? last_as : 0;
        activity_ticket(launch ? TICKET_LAUNCH : TICKET_OWN, launch);
        result = launch_submit(&list->items[i], stream);
    }
    activity_ticket(TICKET_NONE, 0);
    return result;
}

CUresult alteration_queue_before(const struct alteration *alteration, CUstream stream,
                                 uint64_t launch)
{
    return list_queue(&alteration->before, stream, alteration->replaces ? launch : 0);
}

CUresult alteration_queue_after(const struct alteration *alteration, CUstream stream)
{
    return list_queue(&alteration->after, stream, 0);
}

static void change_free(struct change *change)
{
    alteration_free(&change->alteration);
    free(change);
    supplies_return();
}

struct change *change_begin(struct change *change, const struct target *target)
{
    CUresult result =
        alteration_queue_before(&change->alteration, target->stream, target->subject.first_launch);
    streams_submitted(target->stream, target->device->context);
    if (!result)
        return change;
    tally_count_all(&change->planned, driver_error(result));
    change_free(change);
    return NULL;
}

bool change_end(struct change *change, CUstream stream, CUcontext context, bool accepted)
{
    CUresult result = CUDA_SUCCESS;
    if (accepted) {
        result = alteration_queue_after(&change->alteration, stream);
        streams_submitted(stream, context);
        tally_count_all(&change->planned, pause_error(result));
    }
    bool altered = accepted && (!result || change->alteration.replaces);
    change_free(change);
    return altered;
}
