/* A benchmark, as its trace shows it: regions that run the same launches are one contender's. */
#ifndef KSHIM_ANALYZER_AUDIT_CONTENDERS_H
#define KSHIM_ANALYZER_AUDIT_CONTENDERS_H

#include "analyzer/audit/regions.h"

/* Memory that a contender reads, or may, and has not itself written first. */
struct input {
    uint64_t address, bytes;
    bool is_exact; /* else `bytes` is an upper bound */
};

struct flush {
    uint64_t bytes; /* 0 for none */
    bool is_exact;
};

struct contender {
    size_t number; /* in the report, from 1 */
    enum timer timer;
    VECTOR(const struct region *) regions;
    position_list shapes;        /* sorted, each once */
    VECTOR(struct input) inputs; /* by address */
    uint64_t elapsed_ns;         /* the median */
    uint64_t busy_ns;            /* likewise, on the GPU; 0 if it has no times */
    struct flush flush;          /* likewise; set by flushes_measure */
};

struct bench {
    struct history history;
    region_list regions;
    VECTOR(struct contender) contenders; /* in the order of their first regions */
    size_t estimates;                    /* regions that were left out as a harness's trial runs */
};

/* For a bench whose history is loaded. Sets each act's `is_timed`. */
void contenders_find(struct bench *bench, size_t first_number);
void bench_free(struct bench *bench);

static inline const struct region *contender_first(const struct contender *contender)
{
    return contender->regions.items[0];
}

static inline const struct region *contender_last(const struct contender *contender)
{
    return contender->regions.items[contender->regions.count - 1];
}

/* The launches of one run: the start of its first region's work, and not to be freed. */
static inline position_list contender_run(const struct contender *contender)
{
    return (position_list){contender_first(contender)->work.items,
                           contender_first(contender)->period, 0};
}

/* A new list of the shapes of some work: sorted, each once. */
position_list shapes_of(const struct history *history, const position_list *work);
bool shapes_hold(const position_list *shapes, uint32_t shape);
bool shapes_hold_all(const position_list *shapes, const position_list *some);

bool contender_reads(const struct contender *contender, uint64_t address);
bool contender_feeds(const struct contender *contender, const struct act *act); /* the same input */
bool contenders_share_input(const struct contender *one, const struct contender *other);

/* Those that began near enough to it to be weighed against it. That includes itself. */
struct neighbours {
    const struct contender *items;
    size_t count;
};

struct neighbours contender_neighbours(const struct bench *bench,
                                       const struct contender *contender);

/* The untimed acts before a region are those after this one. */
uint32_t region_gap_start(const struct bench *bench, const struct region *region);
/* And those after it are before this one. */
uint32_t region_gap_end(const struct bench *bench, const struct region *region);

#endif
