#include "shim/program/landmarks.h"

#include "shim/program/table.h"

#include <stdlib.h>
#include <string.h>

#define SLOT_BITS 14
#define SLOTS (1u << SLOT_BITS)

/* A handle keeps its slot until all are cleared, so a reader that races a change is at worst
 * misled about where one step begins. */
static PROCESS_STATE struct {
    struct landmark *_Atomic slots;
    size_t used;
} landmarks;

/* The handle's slot, or the empty one that it would take. */
static struct landmark *slot_of(struct landmark *slots, const void *handle)
{
    size_t at = key_spread((uintptr_t)handle, SLOT_BITS);
    while (slots[at].handle && slots[at].handle != handle)
        at = (at + 1) % SLOTS;
    return &slots[at];
}

struct landmark *landmarks_find(const void *handle)
{
    struct landmark *slots = landmarks.slots;
    struct landmark *landmark = slots && handle ? slot_of(slots, handle) : NULL;
    return landmark && landmark->handle == handle ? landmark : NULL;
}

static const char *word_locate(const struct opener_test *test, const struct glance *glance)
{
    if (glance->params) {
        const char *parameter = glance->params[test->parameter];
        return parameter ? parameter + test->offset_in_parameter : NULL;
    }
    size_t bytes;
    const char *buffer = glance->extra ? launch_extra_buffer(glance->extra, &bytes) : NULL;
    return buffer && bytes >= test->offset + sizeof test->word ? buffer + test->offset : NULL;
}

uint64_t opener_test_read(const struct opener_test *test, const struct glance *glance)
{
    uint64_t word = 0;
    const char *place = word_locate(test, glance);
    if (place)
        memcpy(&word, place, sizeof word);
    return word;
}

bool opener_test_holds(const struct opener_test *test, const struct glance *glance)
{
    if (test->needs_wait && !glance->after_wait)
        return false;
    return !test->word ||
           (test->handle == glance->handle && opener_test_read(test, glance) == test->word);
}

struct opener *landmark_match(const struct landmark *landmark, const struct glance *glance)
{
    for (size_t i = 0; landmark && i < LANDMARK_OPENERS; i++) {
        struct opener *opener = landmark->openers[i];
        if (opener && opener_test_holds(&opener->test, glance))
            return opener;
    }
    return NULL;
}

static void landmark_clear(struct landmark *landmark)
{
    landmark->is_known = false;
    for (size_t i = 0; i < LANDMARK_OPENERS; i++)
        landmark->openers[i] = NULL;
}

void landmarks_forget(const void *handle)
{
    struct landmark *landmark = landmarks_find(handle);
    if (landmark)
        landmark_clear(landmark);
}

void landmarks_forget_all(void)
{
    for (struct landmark *landmark = landmarks.slots; landmarks.used; landmark++) {
        if (!landmark->handle)
            continue;
        landmark_clear(landmark);
        landmark->handle = NULL;
        landmarks.used--;
    }
}

struct landmark *landmarks_get(const void *handle)
{
    if (!landmarks.slots)
        landmarks.slots = calloc(SLOTS, sizeof(struct landmark));
    if (!landmarks.slots || !handle)
        return NULL;
    if (landmarks.used == SLOTS / 2)
        landmarks_forget_all();
    struct landmark *landmark = slot_of(landmarks.slots, handle);
    if (!landmark->handle) {
        landmark->handle = handle;
        landmarks.used++;
    }
    return landmark;
}

/* It takes a free place, or that of the one that has gone longest without opening a step. */
void landmark_attach(struct landmark *landmark, struct opener *opener)
{
    size_t place = 0;
    uint64_t oldest = UINT64_MAX;
    for (size_t i = 0; i < LANDMARK_OPENERS; i++) {
        const struct opener *held = landmark->openers[i];
        if (held == opener)
            return;
        uint64_t turn = held ? held->last_turn : 0;
        if (turn < oldest) {
            oldest = turn;
            place = i;
        }
    }
    landmark->openers[opener->test.handle ? place : 0] = opener;
}

void landmark_detach(struct landmark *landmark, const struct opener *opener)
{
    for (size_t i = 0; i < LANDMARK_OPENERS; i++)
        if (landmark->openers[i] == opener)
            landmark->openers[i] = NULL;
}
