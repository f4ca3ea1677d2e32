/* How many samples each contender has, and in what order they were taken. */
#include "analyzer/audit/checks.h"

#include "traces/median.h"

static void count_check(struct audit *audit, const struct contender *contender)
{
    size_t samples = contender->regions.count;
    if (samples < MEDIAN_LEAST_COUNT)
        audit_report(
            audit,
            (struct audit_finding){AUDIT_FEW_SAMPLES, SEVERITY_WEAK, contender->number,
                                   .facts = {{"samples", samples}, {"least", MEDIAN_LEAST_COUNT}}},
            "Contender %zu has %zu sample%s. It takes %d to give a median a %.0f%% "
            "confidence interval.",
            contender->number, samples, plural(samples), MEDIAN_LEAST_COUNT,
            100 * MEDIAN_CONFIDENCE);
}

/* The same kernels on other grids are one contender at another size. */
static bool kernels_are_same(const struct history *history, const struct contender *one,
                             const struct contender *other)
{
    position_list a = contender_run(one), b = contender_run(other);
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (history->shapes.items[history_act(history, a.items[i])->shape].kernel !=
            history->shapes.items[history_act(history, b.items[i])->shape].kernel)
            return false;
    return a.count == b.count;
}

static const struct contender *later_rival(const struct bench *bench,
                                           const struct contender *contender)
{
    struct neighbours rivals = contender_neighbours(bench, contender);
    VECTOR_EACH (rival, rivals)
        if (contender_last(contender) < contender_first(rival) && rival->shapes.count &&
            (contenders_share_input(contender, rival) ||
             !kernels_are_same(&bench->history, contender, rival)))
            return rival;
    return NULL;
}

static void order_check(struct audit *audit, const struct bench *bench)
{
    VECTOR_EACH (contender, bench->contenders) {
        const struct contender *rival = contender->shapes.count && contender->regions.count > 1
                                            ? later_rival(bench, contender)
                                            : NULL;
        if (!rival)
            continue;
        audit_report(audit,
                     (struct audit_finding){AUDIT_ORDER, SEVERITY_WEAK, contender->number,
                                            rival->number,
                                            .facts = {{"samples", contender->regions.count},
                                                      {"rival_samples", rival->regions.count}}},
                     "All %zu samples of contender %zu come before the first of contender %zu, so "
                     "a drift in clocks or temperature passes for a difference between them.",
                     contender->regions.count, contender->number, rival->number);
        return;
    }
}

void sampling_check(struct audit *audit, const struct bench *bench)
{
    VECTOR_EACH (contender, bench->contenders)
        if (contender->shapes.count)
            count_check(audit, contender);
    order_check(audit, bench);
    if (bench->contenders.count == 1) {
        audit_admit(audit, AUDIT_ORDER, NULL, "the trace has only one contender");
        audit_admit(audit, AUDIT_UNEVEN_FLUSH, NULL, "the trace has only one contender");
    }
}
