#include "shim/program/openers.h"

#include "shim/program/allocations.h"
#include "shim/program/table.h"

#include <string.h>

#define MAX_OPENERS 4096
#define RECENT_TURNS 4

static PROCESS_STATE struct {
    struct table all;
    uint64_t turn;
} openers;

/* The first word that holds `wanted` or, if that is 0, points at the program's memory. */
static void kernel_word_choose(struct opener_test *test, const struct launch *launch,
                               uint64_t wanted)
{
    for (uint32_t i = 0; launch->kernel && i < launch->kernel->parameter_count; i++) {
        struct parameter parameter = launch->kernel->parameters[i];
        for (uint32_t at = 0;
             parameter.offset % sizeof wanted == 0 && at + sizeof wanted <= parameter.bytes;
             at += sizeof wanted) {
            uint64_t word = launch->words[(parameter.offset + at) / sizeof word];
            if (wanted ? word == wanted : allocations_find(word) != NULL) {
                *test = (struct opener_test){test->handle, word, i, at, parameter.offset + at, 0};
                return;
            }
        }
    }
}

static void product_word_choose(struct opener_test *test, const struct arrival *arrival)
{
    uint64_t first;
    memcpy(&first, arrival->glance.params[0], sizeof first);
    test->word = arrival->cue.has_weights ? arrival->sighting->operand : first;
    test->parameter = test->word != first;
}

/* As steps are cut: by a weight, else by the code that follows a wait, else by a launch's memory.
 */
struct opener_test opener_test_of(const struct arrival *arrival)
{
    const struct tensor *weight = arrival->sighting->tensors[0];
    struct opener_test test = {.handle = arrival->nodes ? NULL : arrival->glance.handle,
                               .needs_wait = !weight && arrival->glance.after_wait};
    if (test.needs_wait || arrival->nodes)
        return test;
    if (arrival->launch)
        kernel_word_choose(&test, arrival->launch, weight ? weight->address : 0);
    else
        product_word_choose(&test, arrival);
    return test;
}

/* A handle may come to stand for another kernel, with other parameters. */
static uint64_t opener_key(const struct opener_test *test, const struct arrival *arrival)
{
    const uint64_t traits[] = {arrival->cue.name, (uintptr_t)arrival->sighting->tensors[0],
                               arrival->launch ? (uintptr_t)arrival->launch->kernel : 0,
                               arrival->nodes, arrival->nodes ? arrival->cue.blocks : 0};
    return XXH3_64bits_withSeed(traits, sizeof traits, XXH3_64bits(test, sizeof *test));
}

struct opener *openers_learn(const struct arrival *arrival)
{
    struct opener_test test = opener_test_of(arrival);
    struct opener *opener =
        table_get_within(&openers.all, opener_key(&test, arrival), sizeof *opener, MAX_OPENERS);
    struct landmark *landmark = landmarks_get(arrival->glance.handle);
    if (!opener || !landmark)
        return NULL;
    if (!opener->last_turn) {
        opener->test = test;
        opener->cue = arrival->cue;
        opener->sighting = *arrival->sighting;
    }
    opener->last_turn = ++openers.turn;
    landmark_attach(landmark, opener);
    return opener;
}

/* One that has opened no step of late was a mistake of warm-up. Any other stays, untrusted, so that
 * the steps which it does open are followed and not missed. */
void opener_misfired(struct opener *opener, struct landmark *landmark)
{
    opener->trust = -1;
    if (openers.turn - opener->last_turn > RECENT_TURNS)
        landmark_detach(landmark, opener);
}

void opener_confirm(struct opener *opener)
{
    if (opener->trust < OPENER_TRUSTED)
        opener->trust++;
}
