#include "shim/whatif/tally.h"

#include "shim/program/recorder.h"

#include <inttypes.h>

static PROCESS_STATE struct tally {
    struct trace_what_if totals;
    bool has_changed;
} tallies[MAX_WHAT_IFS];

static void tally_write(struct tally *tally)
{
    recorder_add(&(struct trace_record){.tag = TRACE_WHAT_IF, .what_if = tally->totals});
    tally->has_changed = false;
}

void tally_start(void)
{
    size_t count = setup.what_ifs.count;
    if (count)
        recorder_note("%zu what-if%s altering this program: its results are not its own", count,
                      count == 1 ? " is" : "s are");
    for (uint32_t i = 0; i < count; i++) {
        tallies[i].totals = (struct trace_what_if){
            .index = i, .text = recorder_string(setup.what_ifs.items[i].text)};
        tally_write(&tallies[i]);
    }
}

void tally_count(size_t index, const char *refusal)
{
    struct tally *tally = &tallies[index];
    uint64_t *total = refusal ? &tally->totals.refused : &tally->totals.applied;
    if (refusal)
        tally->totals.reason = recorder_string(refusal);
    tally->has_changed = true;
    if (++*total == 1)
        tally_write(tally);
}

void tally_count_all(const struct picks *picks, const char *refusal)
{
    FOR_PICKS (index, picks)
        tally_count(index, refusal);
}

void tally_flush(void)
{
    for (size_t i = 0; i < setup.what_ifs.count; i++)
        if (tallies[i].has_changed)
            tally_write(&tallies[i]);
}

void tally_finish(void)
{
    tally_flush();
    for (size_t i = 0; i < setup.what_ifs.count; i++) {
        const struct trace_what_if *totals = &tallies[i].totals;
        const char *reason = recorder_text(totals->reason);
        if (!totals->applied)
            recorder_note("the what-if \"%s\" touched no launch: %s", setup.what_ifs.items[i].text,
                          reason ? reason : "its patterns chose none");
        else if (reason)
            recorder_note("the what-if \"%s\" was refused for %" PRIu64 " of %" PRIu64
                          " launches: %s",
                          setup.what_ifs.items[i].text, totals->refused,
                          totals->refused + totals->applied, reason);
    }
}
