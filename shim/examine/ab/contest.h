/* One candidate against the program's own work on one shape: first alone, then in timed pairs, and
 * then, if it may be the faster, on other inputs. The program must be paused. */
#ifndef KSHIM_SHIM_EXAMINE_AB_CONTEST_H
#define KSHIM_SHIM_EXAMINE_AB_CONTEST_H

#include "shim/examine/ab/answer.h"
#include "shim/examine/ab/inputs.h"

struct contest {
    struct answer answer;      /* found already */
    struct inputs inputs;      /* kept already */
    struct launch rival;       /* the candidate's */
    struct trace_trial record; /* its outcome is TRACE_BEGUN while all goes well */
    uint64_t ran_ns;           /* the candidate's first run, by the host's clock */
    double share;              /* of the program's time that it took, cold if that was timed */
    CUresult fault;            /* of the GPU, if it crashed, hung or did lasting damage */
    bool may_be_faster;
};

/* Each of these may end the contest. Saved memory is left in any state. */
void contest_rehearse(struct contest *contest);
void contest_time(struct contest *contest);
void contest_recheck(struct contest *contest);

/* Last of all, whatever the outcome: takes memory back to how it was before the work. */
CUresult contest_clear(struct contest *contest);

/* Ends the contest if the candidate's speed depends on having seen its inputs. Returns why that
 * could not be tried, or null. */
const char *contest_time_unseen(struct contest *contest);

/* For all of those. The first outcome stands. */
void contest_end(struct contest *contest, enum trace_outcome outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Ends the contest if this is an error, as a crash or a hang if it is one. Returns whether it goes
 * on. */
bool contest_survives(struct contest *contest, CUresult result);

/* The same for one of the candidate's runs, on the real inputs. */
bool contest_grade(struct contest *contest, const struct grade *grade);

static inline bool contest_is_on(const struct contest *contest)
{
    return contest->record.outcome == TRACE_BEGUN;
}

#endif
