/* A stand-in for libcuda.so.1, so that hooks, traces and undo are tested with no GPU. Device memory
 * is host memory, and kernels are C functions. This is what it offers beyond the driver API.
 *
 * Work runs as late as CUDA allows: only when something waits for its stream or asks about it. So
 * a missing synchronize gives wrong results every time. */
#ifndef KSHIM_TESTS_STANDIN_STANDIN_H
#define KSHIM_TESTS_STANDIN_STANDIN_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(default)

#define STANDIN_MAX_PARAMS 6
#define STANDIN_MAX_ATTRIBUTES 4
#define STANDIN_L2_BYTES (128 << 10)

/* The clock is simulated. A kernel is cold when it is the program's first after kshim_flush. */
#define STANDIN_HOT_NS 2000
#define STANDIN_COLD_NS 5000
#define STANDIN_GAP_NS 500    /* before each launch */
#define STANDIN_EARLY_NS 800  /* less, for a dependent launch right behind another kernel */
#define STANDIN_EVENT_NS 1500 /* that recording an event takes */

/* Asked for this version, cuGetProcAddress gives a cuLaunchKernel of another signature. */
#define STANDIN_FUTURE_VERSION 99000

struct standin_launch {
    _Alignas(8) unsigned char params[3584];
    unsigned grid[3], block[3], shared_bytes;
    CUlaunchAttribute attributes[STANDIN_MAX_ATTRIBUTES];
    unsigned attribute_count;
    void *global; /* the module's __device__ variable */
};

struct standin_kernel {
    const char *name;
    /* Returns false to stay running: it is called again once other streams have had their turn. */
    bool (*run)(const struct standin_launch *launch);
    size_t param_sizes[STANDIN_MAX_PARAMS]; /* each is aligned to its size, up to 8 */
};

struct standin_code {
    const struct standin_kernel *kernels; /* ends with a null name */
    const char *global;
    size_t global_bytes;
};

/* What modules and libraries hold when they are loaded from now on. */
void standin_define(const struct standin_code *code);

/* Its cuLaunchKernel, which no look-up gives while the shim is loaded. */
__typeof__(cuLaunchKernel) *standin_launch_function(void);

void standin_set_capacity(size_t device_bytes);

/* The calling thread's next launch runs `delay` inside the driver, before it queues anything. */
void standin_delay_next_launch(void (*delay)(void));

/* The calling thread's launch after the next `passes` is rejected, as out of memory. */
void standin_fail_launch(unsigned passes);

/* For a kernel as it runs: it takes this much longer, or it faults and ends the context. */
void standin_spend(uint64_t ns);
void standin_fault(void);

/* A GPU that is hard to time on. */
struct standin_behaviour {
    unsigned flushes_needed; /* times the size of L2 that it takes to make it cold, if not 2 */
    unsigned clock_changes;  /* the clock is another at each of so many readings, then settles */
    bool discards_kernels;   /* a launch returns at once, with no lock taken, and runs nothing */
    bool hides_edges;        /* those of a graph cannot be read */
    bool is_contended;       /* by other processes: no stream is seen to finish */
    unsigned reset_us;       /* for which a reset goes on once the context has gone */
};

void standin_behave(struct standin_behaviour behaviour);

struct standin_counters {
    /* Violations. A correct program causes none, with or without the shim. */
    uint64_t capture_violations; /* a wait, query, allocation or kshim kernel during a capture */
    uint64_t bad_accesses;       /* to freed, unmapped or inaccessible memory */
    uint64_t stale_handles;      /* a stream, event or function that no longer exists */
    uint64_t shared_restores;    /* kshim wrote to managed, pinned, exported or imported memory */
    uint64_t split_edges;        /* a programmatic edge was taken out of a graph */

    uint64_t per_thread_launches;
    uint64_t failed_allocations;
    uint64_t events; /* made, less those that were destroyed one by one */
    uint64_t device_bytes, pinned_bytes;
    uint64_t peak_device_bytes, peak_pinned_bytes;
};

struct standin_counters standin_counters(void);

/* How the stand-in CUPTI watches the driver. */

enum standin_work {
    STANDIN_KERNEL,
    STANDIN_UPLOAD,
    STANDIN_DOWNLOAD,
    STANDIN_COPY,
    STANDIN_MEMSET,
};

struct standin_activity {
    enum standin_work kind;
    const char *name;
    uint64_t start_ns, end_ns, bytes, graph_node;
    uint32_t correlation, stream;
};

struct standin_observer {
    void (*call)(const char *symbol, uint32_t correlation);
    void (*module)(const void *cubin, size_t bytes);
    void (*activity)(const struct standin_activity *activity); /* under the driver's lock */
};

void standin_observe(const struct standin_observer *observer);

#pragma GCC visibility pop

#endif
