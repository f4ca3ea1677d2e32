#include "analyzer/ledger.h"

#include <stdlib.h>

struct posting {
    ledger accounts;
    struct index index;
    struct latest {
        uint32_t key, account;
    } * latest; /* by site */
};

/* Never 0. */
static uint32_t step_key(const struct step *step)
{
    return 4 * step->group + 1 + step->selected + step->counted;
}

static void posting_find(struct posting *posting, uint32_t site, const struct step *step)
{
    const uint32_t key[] = {site, step_key(step)};
    uint32_t number = index_add(&posting->index, key, sizeof key);
    if (number == posting->accounts.count)
        *VECTOR_PUSH(posting->accounts) = (struct account){.site = site, .step = step};
    posting->latest[site] = (struct latest){key[1], number};
}

static inline struct account *posting_account(struct posting *posting, uint32_t site,
                                              const struct step *step)
{
    if (posting->latest[site].key != step_key(step))
        posting_find(posting, site, step);
    return &posting->accounts.items[posting->latest[site].account];
}

ledger ledger_make(const struct recording *recording)
{
    struct posting posting = {.latest =
                                  memory_zeroed(recording->sites.count, sizeof *posting.latest)};
    VECTOR_EACH (launch, recording->launches) {
        const struct step *step = &recording->steps.items[launch->step];
        if (step->is_context)
            continue;
        struct account *account = posting_account(&posting, launch->site, step);
        account->launches++;
        account->untimed_launches += !launch->timed;
    }
    VECTOR_EACH (interval, recording->intervals) {
        const struct step *step = &recording->steps.items[interval->step];
        if (!step->timed)
            continue;
        struct account *account = posting_account(&posting, interval->site, step);
        account->time_ns += interval->share_ns;
        account->idle_ns += interval->idle_ns;
        account->joints += interval->more != 0;
        if (interval->launch == NO_LAUNCH)
            account->unhooked++;
        else if (recording->process.stamped &&
                 !recording->launches.items[interval->launch].in_graph)
            account->eager_ns += interval->share_ns;
    }
    free(posting.latest);
    index_free(&posting.index);
    return posting.accounts;
}
