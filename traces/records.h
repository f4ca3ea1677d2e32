/* What a trace holds, as the writer takes it and the reader gives it back. docs/trace-format.md
 * has the encoding. The numbers of every enum here are stored in files: add, never renumber. */
#ifndef KSHIM_TRACES_RECORDS_H
#define KSHIM_TRACES_RECORDS_H

#include "traces/audit_records.h"
#include "traces/cost_records.h"
#include "traces/timing_records.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_MAX_FRAMES 128
#define TRACE_MAX_TEXT 65535 /* longer text is cut by the writer */
#define TRACE_MAX_BUILD_ID 32
#define TRACE_ULP_BUCKETS 24

enum trace_tag {
    TRACE_PROCESS = 1,
    TRACE_DEVICE = 2,
    TRACE_STRING = 3,
    TRACE_MODULE = 4,
    TRACE_STACK = 5,
    TRACE_LAUNCH = 6,
    TRACE_TIME = 7,
    TRACE_STEP = 8,
    TRACE_CHECK = 9,
    TRACE_SAMPLE = 10,
    TRACE_SKIP = 11,
    TRACE_MEMORY = 12,
    TRACE_NOTE = 13,
    TRACE_TOTALS = 14,
    TRACE_END = 15,
    TRACE_RANGE = 16,
    TRACE_WEIGHT = 17,
    TRACE_RERUN = 18,
    TRACE_PARAMETER = 19,
    TRACE_BLAME = 20,
    TRACE_SOURCE = 21,
    TRACE_PROBE = 22,
    TRACE_ECHO = 23,
    TRACE_KEPT = 24,
    TRACE_WHAT_IF = 25,
    TRACE_DISCARD = 26,
    TRACE_CLOCKS = 27,
    TRACE_CALIBRATION = 28,
    TRACE_CEILING = 29,
    TRACE_WORK = 30,
    TRACE_SPAN = 31,
    TRACE_SPAN_TIME = 32,
    TRACE_CANDIDATE = 33,
    TRACE_SHAPE = 34,
    TRACE_TRIAL = 35,
    TRACE_PAIR = 36,
    TRACE_ACT = 37,
    TRACE_OPERAND = 38,
    TRACE_GLIMPSE = 39,
    TRACE_COST = 40,
    TRACE_DROPS = 41,
};

#define TRACE_TAG_LIMIT (TRACE_DROPS + 1)

struct trace_process {
    uint64_t pid;
    uint64_t started_unix_ns;
    trace_id program, command, host, kshim_version;
    uint32_t driver_version;
    bool shadow, cold, hot, blame, audit; /* what was asked for */
    bool stamped;  /* the default mode: times are from clock stamps, and of sampled steps only */
    double budget; /* the share of the program's time that sampling may take */
    uint32_t part; /* how many files the process filled before this one */
    trace_id rank; /* as the program's launcher gave it, if it did */
};

struct trace_device {
    uint32_t ordinal;
    trace_id name;
    uint32_t major, minor;
    uint64_t l2_bytes, memory_bytes;
};

/* Any bytes but NUL. The reader's copy is NUL-terminated. */
struct trace_string {
    trace_id id;
    const char *text;
};

struct trace_module {
    trace_id id;
    trace_id path;
    uint32_t build_id_size;
    uint8_t build_id[TRACE_MAX_BUILD_ID];
};

/* A return address less its module's load bias; with no module, the address itself. */
struct trace_frame {
    trace_id module;
    uint64_t offset;
};

struct trace_stack {
    trace_id id;
    uint32_t depth;
    const struct trace_frame *frames; /* innermost first */
};

/* An NVTX range, inside the ranges that were open around it. Equal ones mostly share an id. */
struct trace_range {
    trace_id id, parent;
    trace_id text;
};

/* A matrix of the checkpoint was found in device memory. The last record for a layer stands. */
struct trace_weight {
    trace_id layer;
    trace_id follower; /* the layer of the same block whose matrix lies straight after it */
    bool pointed_at;   /* by some launch; if not, it was found only as a follower */
};

enum trace_launch_kind {
    TRACE_KERNEL = 0,
    TRACE_UPLOAD = 1,
    TRACE_DOWNLOAD = 2,
    TRACE_COPY = 3, /* within device memory, or of unknown direction */
    TRACE_MEMSET = 4,
};

enum trace_named_by {
    TRACE_UNNAMED = 0,
    TRACE_NAMED_BY_CHECKPOINT = 1,
    TRACE_NAMED_BY_FIRST_WEIGHT = 2, /* likewise, but it may read on into that weight's followers */
};

/* One kernel, copy or memset that the program gave the GPU. A graph launch writes one per node.
 * Ids rise, with gaps, and are a little out of order when threads race. */
struct trace_launch {
    uint64_t id;
    uint64_t step;
    uint64_t call;  /* the library call that made it, as in trace_check; 0 for none */
    uint64_t bytes; /* of a copy or memset; 0 when not known */
    uint32_t kind;  /* enum trace_launch_kind */
    trace_id name;  /* a kernel's name as the driver gives it, so usually mangled */
    trace_id layer;
    uint32_t named_by; /* enum trace_named_by */
    trace_id stack;
    uint32_t graph; /* the executable graph that it is a node of, from 1; 0 for none */
    uint32_t thread, stream, device;
    uint32_t grid[3], block[3], shared_bytes;
    trace_id range; /* the innermost; for a graph's node, as it was captured */
    bool altered;   /* by a what-if */
    uint32_t shape; /* as in trace_shape, if some candidate is for it; else 0 */
};

/* When a launch ran on the GPU. It may come before or after its launch, or never; one copy may
 * have several. Launch 0 is GPU work that no hook saw, which `kind` and `name` then describe. */
struct trace_time {
    uint64_t launch;
    uint64_t start_ns, end_ns;
    uint32_t kind;
    trace_id name;
    uint32_t more; /* so many of the next ids, of the same graph, were timed as one with `launch` */
};

enum trace_step_detail {
    TRACE_SAMPLED = 0, /* its launches are recorded, with their stacks */
    TRACE_LISTED = 1,  /* they are recorded, but its eager launches mostly have no stacks */
    TRACE_COUNTED =
        2, /* they are only counted, but for the first few of a step that was too long */
};

enum trace_step_kind {
    TRACE_STARTUP = 0, /* step 0: all that comes before the first repetition */
    TRACE_PREFILL = 1,
    TRACE_DECODE = 2,
    TRACE_OTHER = 3,
};

/* Written when the step ends, so a killed process leaves its last step without one. */
struct trace_step {
    uint64_t index;
    uint32_t kind;    /* enum trace_step_kind */
    trace_id variant; /* tells loops of kind TRACE_OTHER apart: the name of their first launch */
    uint64_t tokens;  /* rows that met the first weight matrix; 0 when not known */
    bool warm;        /* warm-up is over for its kind, variant and class of shape */
    bool examined;    /* kshim paused the program in it */
    bool last;        /* ended by the process's exit, so it holds whatever followed the loop */
    uint64_t shape;   /* `tokens`, or else the blocks of its first kernel */
    uint32_t thread;  /* that began it */

    /* All 0 in a trace from before they were added, which `wall_ns` tells. */
    uint32_t detail;   /* enum trace_step_detail */
    uint64_t launches; /* of every kind; in a counted step, those of `thread` alone */
    uint64_t wall_ns;  /* by the host's clock, from its first launch to that of the next step */
    uint64_t rest_ns;  /* the longest part of that between a wait's end and the next launch */
    bool broken;       /* kshim lost track in it, as when paused: it may be several steps */
};

/* One output of a library call, or of a kernel, against its reference. Sums and maxima are over
 * the elements that are finite in both. A kernel's output is m rows of n columns, `batch` times,
 * and k is the length of its sums. */
struct trace_check {
    uint64_t call; /* 0 for a kernel's */
    uint64_t step;
    trace_id layer;
    trace_id function;                              /* "cublasGemmEx", or the rule's name */
    trace_id input_type, output_type, compute_type; /* "bf16", "tf32" */
    trace_id epilogue;                              /* "bias+gelu"; 0 for none */
    uint64_t m, n, k, batch;
    double error_squares, reference_squares; /* relative L2 is the root of their ratio */
    double max_abs, max_ulp;
    /* The first wrong NaN or Inf; else the first element beyond the bound; else that of max_abs. */
    uint64_t worst_batch, worst_row, worst_column;
    uint64_t nans, infs;      /* in the output */
    uint64_t nonfinite_wrong; /* output or reference is not finite, and they differ */
    uint64_t unequal;         /* not the bits of the correctly rounded reference */
    uint64_t beyond_bound;    /* further off than the declared types can explain */

    /* All 0 in a trace from before they were added, which `op` tells. */
    uint64_t launch;       /* a kernel's; 0 for a library call */
    uint64_t first_launch; /* the launch before it, if the two make one op; else 0 */
    trace_id op;           /* "gemm", "rms_norm"; "unknown" for a twin with the same parameters */
    trace_id output;       /* its name in the rule */
    trace_id twin;         /* the file of the twin that stood for the reference; else 0 */
    trace_id sum_type;
    uint64_t compared;        /* elements; fewer than all if rows were sampled or are undefined */
    double tolerance_squares; /* error_squares above this is worse than declared */
    /* The compared elements by their error: bucket i holds those of up to 2^(i-1) ulp that no
     * earlier one does. The last holds all the rest, and wrong NaNs and Infs. */
    uint64_t ulps[TRACE_ULP_BUCKETS];
};

/* It is worse than declared. One with no op is from before there were tolerances and counts. */
static inline bool check_fails(const struct trace_check *check)
{
    if (check->nonfinite_wrong || check->beyond_bound || !isfinite(check->error_squares))
        return true;
    return check->op ? !(check->error_squares <= check->tolerance_squares)
                     : check->error_squares > 0 &&
                           !isfinite(check->error_squares / check->reference_squares);
}

/* It compared something. One that did not neither passes nor fails. */
static inline bool check_is_measured(const struct trace_check *check)
{
    return !check->op || check->compared || check_fails(check);
}

/* The relative L2 error. NaN or infinity if the output has a wrong NaN or Inf. */
static inline double check_error(const struct trace_check *check)
{
    if (check->nonfinite_wrong)
        return check->infs && !check->nans ? INFINITY : NAN;
    if (check->error_squares == 0 && check->reference_squares == 0)
        return 0;
    return __builtin_sqrt(check->error_squares / check->reference_squares);
}

/* What a kernel did when it was run again, which needs no reference. */
struct trace_rerun {
    uint64_t launch;
    uint64_t step;
    trace_id layer;
    uint64_t changed_bytes; /* 0 if it wrote nothing new, and then the next three say little */
    bool differs;           /* two runs from the same state left other bits */
    uint64_t nans, infs;    /* among the changed bytes, by bit pattern: their type is not known */

    /* With a rule. Each has whether it was looked for, the first tensor found at fault, how much of
     * that tensor is, and where that starts. */
    bool unwritten_tested;
    trace_id unwritten_output;
    uint64_t unwritten, unwritten_at; /* elements, and a flat index */
    bool inputs_tested;
    trace_id changed_input;
    uint64_t changed_input_bytes, changed_input_at; /* bytes from the input's address */
    bool overrun_tested;
    trace_id overrun_output;
    uint64_t overrun_bytes, overrun_at; /* bytes from the output's end */
};

/* One parameter of a kernel, at its first launch that was due a check and got none. */
struct trace_parameter {
    trace_id kernel;
    uint32_t index, offset, bytes;
    uint64_t
        pointers;   /* a bit for each of its first 64 words that pointed at the program's memory */
    uint64_t value; /* if it has 8 bytes or fewer and is no pointer */
};

/* A step that was replayed to find how far its errors move its output. It follows the step's
 * sources, probes and echoes. Distances here and there are relative L2 norms. */
struct trace_blame {
    uint64_t step;
    uint64_t first_launch; /* that was recorded */
    uint64_t output;       /* the source whose largest tensor was taken as the output */
    trace_id output_name, output_type;
    uint64_t rows, columns;
    bool is_logits;      /* so probes have `kl` and `agreement` */
    bool reproduced;     /* two replays with nothing altered both gave the program's own output */
    double repeat_moved; /* the most that they differed by, from that or from each other */
    double noise_floor;  /* the most that flipping last bits anywhere moved the output */
    uint64_t replays, took_ns;
};

/* A kernel or library call of such a step, up to the output's, that has a reference. */
struct trace_source {
    uint64_t launch;       /* its last kernel, which also stands for it in other records */
    uint64_t first_launch; /* its first, which may be the same */
    uint64_t step;
    trace_id function;  /* as in trace_check */
    trace_id weight;    /* the layer, if it is a matrix product with a weight; else 0 */
    double local_error; /* of its worst output; NaN if it was not worked out */
    bool fails;         /* it is worse than declared */
    bool altered;       /* by a what-if, whose change counts as part of its error */
    /* The most that flipping last bits, here or later, moved the output; and that as a KL. */
    double noise, noise_kl;
    trace_id reason; /* why it has an error and no probe of it; else 0 */
};

enum trace_probe_kind {
    TRACE_OWN_ERROR = 0, /* its output less the unrounded reference */
    TRACE_SHUFFLED = 1,  /* that with random signs: random error of the same size */
    TRACE_ROUNDED = 2,   /* what rounding its weight to `format` would change in the reference */
};

/* One replay, with `gain` times an error added to a source's outputs. A gain of -1 on its own error
 * puts the reference in its place. A source's probes are written in the order they were made. */
struct trace_probe {
    uint64_t source;
    uint32_t kind; /* enum trace_probe_kind */
    trace_id format;
    double size; /* of the error, before the gain */
    double gain;
    double moved; /* the step's output, noise included; infinite if that stopped being finite */
    /* Means over the rows of logits, with their change first divided by the gain. */
    double kl, agreement;
    bool followed; /* the source's echoes of this kind are of this probe */
};

#define TRACE_ECHO_STEPS 8 /* to a doubling */
#define TRACE_ECHO_ONE 512 /* the level of a distance of 1 */

/* How far a followed probe moved one tensor of a source, its own or a later one. A source that
 * fails is followed through every later source; others through the next few, and then those with a
 * layer. Echoes are written in order of `at`. */
struct trace_echo {
    uint64_t source, at;
    uint32_t tensor; /* among the outputs of `at`, less such as a norm's statistics */
    uint32_t kind;   /* enum trace_probe_kind */
    uint32_t level;  /* 0 if it did not move; else the distance is 2^((level - ONE) / STEPS) */
};

/* A tensor of a source was still in memory when its step ended, and the next step read it, or may
 * have. Source 0 says that the next step has been watched to its end, so the list is whole. */
struct trace_kept {
    uint64_t step; /* the source's */
    uint64_t source;
    uint32_t tensor;
};

/* A what-if of the YAML file, with running totals. The last record for an index stands. */
struct trace_what_if {
    uint32_t index;   /* in the file, from 0 */
    trace_id text;    /* what it does and to what, as "scale by 1.25: layer *.2.self_attn.q_proj" */
    uint64_t applied; /* kernels and library calls that it altered */
    uint64_t refused; /* those that it chose, and could not alter */
    trace_id reason;  /* for the last of those */
};

enum trace_feature {
    TRACE_SHADOW = 0,
    TRACE_CACHE = 1,
    TRACE_RERUNS = 2,
    TRACE_BLAMES = 3, /* a whole step */
    TRACE_SPANS = 4,  /* the cache timing of a layer or a step as one */
};

/* A measurement that was due and was not made, for `count` library calls or launches. */
struct trace_skip {
    uint64_t step;
    uint64_t count;
    uint64_t call;    /* the unchecked call, if it is one; else 0 */
    uint32_t feature; /* enum trace_feature */
    trace_id layer;
    trace_id reason;
    uint64_t launch; /* the kernel that was not checked or run again, if it is one; else 0 */
};

/* The program took, or gave back, memory that a kernel can reach. */
struct trace_memory {
    uint64_t step;
    uint64_t bytes;
    bool freed;
    bool host;
};

/* Something that the reader of a report must know, such as a missing library. */
struct trace_note {
    trace_id text;
};

/* Running totals, written now and then; the last one stands. */
struct trace_totals {
    uint64_t hooked_kernels; /* kernels that the hooks saw, graph nodes included */
    uint64_t cupti_kernels;  /* the program's kernels that CUPTI gave a valid time */
    uint64_t cupti_dropped;  /* records that CUPTI lost, or gave with no valid time */
    bool timed;              /* CUPTI was attached */
    bool cupti_taken;        /* and another profiler has since taken it, or had it first */
};

/* The last record of a complete trace. The writer adds it. */
struct trace_end {
    uint64_t dropped; /* records that the writer had no room for, as in the last trace_drops */
    bool continued;   /* the process went on in its next file */
};

struct trace_record {
    enum trace_tag tag;
    union {
        struct trace_process process;
        struct trace_device device;
        struct trace_string string;
        struct trace_module module;
        struct trace_stack stack;
        struct trace_launch launch;
        struct trace_time time;
        struct trace_step step;
        struct trace_check check;
        struct trace_sample sample;
        struct trace_skip skip;
        struct trace_memory memory;
        struct trace_note note;
        struct trace_totals totals;
        struct trace_end end;
        struct trace_range range;
        struct trace_weight weight;
        struct trace_rerun rerun;
        struct trace_parameter parameter;
        struct trace_blame blame;
        struct trace_source source;
        struct trace_probe probe;
        struct trace_echo echo;
        struct trace_kept kept;
        struct trace_what_if what_if;
        struct trace_discard discard;
        struct trace_clocks clocks;
        struct trace_calibration calibration;
        struct trace_ceiling ceiling;
        struct trace_work work;
        struct trace_span span;
        struct trace_span_time span_time;
        struct trace_candidate candidate;
        struct trace_shape shape;
        struct trace_trial trial;
        struct trace_pair pair;
        struct trace_act act;
        struct trace_operand operand;
        struct trace_glimpse glimpse;
        struct trace_cost cost;
        struct trace_drops drops;
    };
};

#endif
