#include "analyzer/audit/contenders.h"

#include "analyzer/audit/samples.h"

#include <stdlib.h>
#include <sys/param.h>

#define NEIGHBOURS 16 /* on either side */

static int number_compare(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

position_list shapes_of(const struct history *history, const position_list *work)
{
    position_list shapes = {0};
    VECTOR_EACH (position, *work)
        *VECTOR_PUSH(shapes) = history_act(history, *position)->shape;
    VECTOR_SORT(shapes, number_compare);
    size_t kept = 0;
    VECTOR_EACH (shape, shapes)
        if (!kept || shapes.items[kept - 1] != *shape)
            shapes.items[kept++] = *shape;
    shapes.count = kept;
    return shapes;
}

bool shapes_hold(const position_list *shapes, uint32_t shape)
{
    return shapes->count &&
           bsearch(&shape, shapes->items, shapes->count, sizeof shape, number_compare);
}

bool shapes_hold_all(const position_list *shapes, const position_list *some)
{
    VECTOR_EACH (shape, *some)
        if (!shapes_hold(shapes, *shape))
            return false;
    return true;
}

static int input_compare(const void *left, const void *right)
{
    return COMPARE(((const struct input *)left)->address, ((const struct input *)right)->address);
}

static void inputs_add(struct contender *contender, const struct act *act, struct index *listed,
                       struct index *written)
{
    VECTOR_EACH (operand, act->operands) {
        const uint64_t *address = &operand->address;
        if (operand->role != TRACE_ROLE_OUTPUT &&
            index_find(written, address, sizeof *address) == INDEX_MISSING &&
            index_add(listed, address, sizeof *address) == contender->inputs.count)
            *VECTOR_PUSH(contender->inputs) =
                (struct input){*address, operand->bytes, operand->role == TRACE_ROLE_INPUT};
    }
    VECTOR_EACH (operand, act->operands)
        if (operand->role != TRACE_ROLE_INPUT)
            index_add(written, &operand->address, sizeof operand->address);
}

static void contender_describe(struct history *history, struct contender *contender)
{
    struct index listed = {0};
    number_list times = {0}, busy = {0};
    VECTOR_EACH (region, contender->regions) {
        struct index written = {0};
        VECTOR_EACH (position, (*region)->work) {
            history_act(history, *position)->is_timed = true;
            inputs_add(contender, history_act(history, *position), &listed, &written);
        }
        index_free(&written);
        *VECTOR_PUSH(times) = (*region)->elapsed_ns;
        *VECTOR_PUSH(busy) = history_busy_ns(history, &(*region)->work, 0, UINT64_MAX);
        busy.count -= !busy.items[busy.count - 1];
    }
    VECTOR_SORT(contender->inputs, input_compare);
    position_list run = contender_run(contender);
    contender->shapes = shapes_of(history, &run);
    contender->timer = contender_first(contender)->timer;
    contender->elapsed_ns = numbers_median(&times);
    contender->busy_ns = busy.count ? numbers_median(&busy) : 0;
    free(times.items);
    free(busy.items);
    index_free(&listed);
}

void contenders_find(struct bench *bench, size_t first_number)
{
    bench->regions = regions_find(&bench->history);
    for (size_t i = 0, count = samples_choose(bench); i < count; i++)
        *VECTOR_PUSH(bench->contenders) = (struct contender){.number = first_number + i};
    VECTOR_EACH (region, bench->regions)
        *VECTOR_PUSH(bench->contenders.items[region->contender].regions) = region;
    VECTOR_EACH (contender, bench->contenders)
        contender_describe(&bench->history, contender);
}

void bench_free(struct bench *bench)
{
    VECTOR_EACH (contender, bench->contenders) {
        free(contender->regions.items);
        free(contender->shapes.items);
        free(contender->inputs.items);
    }
    free(bench->contenders.items);
    regions_free(&bench->regions);
    history_free(&bench->history);
}

bool contender_reads(const struct contender *contender, uint64_t address)
{
    struct input key = {.address = address};
    return contender->inputs.count && bsearch(&key, contender->inputs.items,
                                              contender->inputs.count, sizeof key, input_compare);
}

bool contender_feeds(const struct contender *contender, const struct act *act)
{
    VECTOR_EACH (operand, act->operands)
        if (operand->role != TRACE_ROLE_OUTPUT && contender_reads(contender, operand->address))
            return true;
    return false;
}

bool contenders_share_input(const struct contender *one, const struct contender *other)
{
    VECTOR_EACH (input, one->inputs)
        if (contender_reads(other, input->address))
            return true;
    return false;
}

struct neighbours contender_neighbours(const struct bench *bench, const struct contender *contender)
{
    size_t place = (size_t)(contender - bench->contenders.items), before = MIN(place, NEIGHBOURS);
    return (struct neighbours){contender - before,
                               before + MIN(bench->contenders.count - place, NEIGHBOURS + 1)};
}

uint32_t region_gap_start(const struct bench *bench, const struct region *region)
{
    return region == bench->regions.items ? 0 : MIN(region[-1].end, region->start);
}

uint32_t region_gap_end(const struct bench *bench, const struct region *region)
{
    bool is_last = region + 1 == bench->regions.items + bench->regions.count;
    return is_last ? history_end(&bench->history) : MAX(region[1].start, region->end);
}
