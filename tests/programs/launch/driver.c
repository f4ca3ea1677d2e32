/* Every way that the driver API launches a kernel. Usage: launch_driver [PATH] */
#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#include "tests/programs/launch/tally.h"

#define REQUIRE(call) require_success(call, #call)
#define SCRATCH_BYTES ((size_t)256)

__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        "tally_image: .incbin \"" TALLY_IMAGE_PATH "\"\n"
        ".popsection");
extern const char tally_image[] __attribute__((visibility("hidden")));

/* The parameters of tally_add, and the array of pointers to them that the driver takes. */
struct arguments {
    CUdeviceptr tally;
    unsigned amount;
    unsigned char cluster;
    void *pointers[3];
};

static CUfunction add_function, together_function;
static CUkernel add_kernel;
static CUdeviceptr tally, scratch;
static CUstream stream;
static struct tally expected;
static bool hopper;

static void require_success(CUresult result, const char *call)
{
    const char *text = "unknown error";
    if (result == CUDA_SUCCESS)
        return;
    cuGetErrorString(result, &text);
    fprintf(stderr, "%s: %s (%d)\n", call, text, result);
    exit(EXIT_FAILURE);
}

static void **arguments_set(struct arguments *arguments, unsigned amount, unsigned char cluster)
{
    *arguments = (struct arguments){
        tally, amount, cluster, {&arguments->tally, &arguments->amount, &arguments->cluster}};
    return arguments->pointers;
}

static void add(CUfunction function, CUstream on, unsigned amount)
{
    struct arguments arguments;
    REQUIRE(cuLaunchKernel(function, TALLY_BLOCKS, 1, 1, TALLY_THREADS, 1, 1, 0, on,
                           arguments_set(&arguments, amount, 1), NULL));
    tally_expect(&expected, amount);
}

static void add_with(CUlaunchAttribute *attribute, unsigned amount, unsigned char cluster)
{
    struct arguments arguments;
    CUlaunchConfig config = {TALLY_BLOCKS,     1, 1, TALLY_THREADS, 1, 1, 0, stream, attribute,
                             attribute ? 1 : 0};
    void **parameters = arguments_set(&arguments, amount, cluster);
    REQUIRE(cuLaunchKernelEx(&config, add_function, parameters, NULL));
    tally_expect(&expected, amount);
}

static void path_streams(void)
{
    add(add_function, stream, 1);
    add(add_function, NULL, 2);
    add(add_function, CU_STREAM_PER_THREAD, 3);
}

static void path_kernel_handle(void)
{
    add((CUfunction)add_kernel, stream, 4);
}

static void path_extra(void)
{
    struct arguments arguments;
    size_t size = offsetof(struct arguments, cluster) + sizeof arguments.cluster;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    arguments_set(&arguments, 5, 1);
    REQUIRE(cuLaunchKernel(add_function, TALLY_BLOCKS, 1, 1, TALLY_THREADS, 1, 1, 0, stream, NULL,
                           extra));
    tally_expect(&expected, arguments.amount);
}

static void path_attributes(void)
{
    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                 .value.clusterDim = {2, 1, 1}};
    CUlaunchAttribute dependent = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    add_with(NULL, 6, 1);
    if (!hopper)
        return;
    add_with(&cluster, 7, 2);
    add_with(&dependent, 8, 1);
}

static void path_cooperative(void)
{
    struct arguments arguments;
    REQUIRE(cuLaunchCooperativeKernel(together_function, TALLY_BLOCKS, 1, 1, TALLY_THREADS, 1, 1, 0,
                                      stream, arguments_set(&arguments, 9, 1)));
    tally_expect(&expected, arguments.amount);
}

/* Expects the graph to be launched once. */
static CUgraph graph_capture(unsigned amount)
{
    CUgraph graph;
    REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    add(add_function, stream, amount);
    REQUIRE(cuMemsetD32Async(scratch, 0, SCRATCH_BYTES / 4, stream));
    path_extra();
    REQUIRE(cuMemcpyDtoDAsync(scratch + SCRATCH_BYTES, scratch, SCRATCH_BYTES, stream));
    path_kernel_handle();
    REQUIRE(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUDA_KERNEL_NODE_PARAMS node_parameters(struct arguments *arguments, unsigned amount)
{
    return (CUDA_KERNEL_NODE_PARAMS){
        .func = add_function,
        .gridDimX = TALLY_BLOCKS,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = TALLY_THREADS,
        .blockDimY = 1,
        .blockDimZ = 1,
        .kernelParams = arguments_set(arguments, amount, 1),
    };
}

static CUgraphNode node_add(CUgraph graph, const CUgraphNode *after, unsigned amount)
{
    CUgraphNode node;
    struct arguments arguments;
    CUDA_KERNEL_NODE_PARAMS parameters = node_parameters(&arguments, amount);
    REQUIRE(cuGraphAddKernelNode(&node, graph, after, after ? 1 : 0, &parameters));
    return node;
}

static CUgraph graph_create(void)
{
    CUgraph graph;
    REQUIRE(cuGraphCreate(&graph, 0));
    return graph;
}

/* Both handles are freed at once, so later graphs are likely to get the same ones. */
static void graph_run_once(CUgraph graph)
{
    CUgraphExec executable;
    REQUIRE(cuGraphInstantiate(&executable, graph, 0));
    REQUIRE(cuGraphDestroy(graph));
    REQUIRE(cuGraphLaunch(executable, stream));
    REQUIRE(cuGraphExecDestroy(executable));
}

static void path_graph_captured(void)
{
    graph_run_once(graph_capture(10));
}

static void path_graph_nodes(void)
{
    CUgraph graph = graph_create();
    CUgraphNode root = node_add(graph, NULL, 11);
    tally_expect(&expected, 11);
    for (unsigned amount = 12; amount < 15; amount++) {
        node_add(graph, &root, amount);
        tally_expect(&expected, amount);
    }
    graph_run_once(graph);
}

static void path_graph_child(void)
{
    CUgraph graph = graph_create(), child = graph_capture(15);
    CUgraphNode node, root = node_add(graph, NULL, 16);
    tally_expect(&expected, 16);
    REQUIRE(cuGraphAddChildGraphNode(&node, graph, &root, 1, child));
    REQUIRE(cuGraphDestroy(child));
    graph_run_once(graph);
}

static void path_graph_updated(void)
{
    static CUgraphExec executable;
    static unsigned amount = 100;
    CUgraphExecUpdateResultInfo result;
    CUgraph graph = graph_capture(amount++);
    if (executable)
        REQUIRE(cuGraphExecUpdate(executable, graph, &result));
    else
        REQUIRE(cuGraphInstantiate(&executable, graph, 0));
    REQUIRE(cuGraphDestroy(graph));
    REQUIRE(cuGraphLaunch(executable, stream));
}

/* One node gets new parameters every round, and the other is switched off in every second one. */
static void path_graph_edited(void)
{
    static CUgraphExec executable;
    static CUgraphNode first, second;
    static unsigned amount = 1000;
    struct arguments arguments;
    if (!executable) {
        CUgraph graph = graph_create();
        first = node_add(graph, NULL, 0);
        second = node_add(graph, &first, 17);
        REQUIRE(cuGraphInstantiate(&executable, graph, 0));
    }
    CUDA_KERNEL_NODE_PARAMS parameters = node_parameters(&arguments, ++amount);
    REQUIRE(cuGraphExecKernelNodeSetParams(executable, first, &parameters));
    REQUIRE(cuGraphNodeSetEnabled(executable, second, amount % 2));
    REQUIRE(cuGraphLaunch(executable, NULL));
    tally_expect(&expected, amount);
    if (amount % 2)
        tally_expect(&expected, 17);
}

static void gpu_open(void)
{
    CUdevice device;
    CUcontext context;
    int major;
    REQUIRE(cuInit(0));
    REQUIRE(cuDeviceGet(&device, 0));
    REQUIRE(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    hopper = major >= 9;
    REQUIRE(cuDevicePrimaryCtxRetain(&context, device));
    REQUIRE(cuCtxSetCurrent(context));
    REQUIRE(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    REQUIRE(cuMemAlloc(&scratch, 2 * SCRATCH_BYTES));
    REQUIRE(cuMemAlloc(&tally, sizeof(struct tally)));
    REQUIRE(cuMemsetD8(tally, 0, sizeof(struct tally)));
    REQUIRE(cuCtxSynchronize());
}

static void kernels_load(void)
{
    CUmodule module;
    CUlibrary library;
    REQUIRE(cuModuleLoadData(&module, tally_image));
    REQUIRE(cuModuleGetFunction(&add_function, module, "tally_add"));
    REQUIRE(cuModuleGetFunction(&together_function, module, "tally_add_together"));
    REQUIRE(cuLibraryLoadData(&library, tally_image, NULL, NULL, 0, NULL, NULL, 0));
    REQUIRE(cuLibraryGetKernel(&add_kernel, library, "tally_add"));
}

int main(int argc, char **argv)
{
    static const struct path paths[] = {
        {"streams", path_streams},
        {"kernel-handle", path_kernel_handle},
        {"extra", path_extra},
        {"attributes", path_attributes},
        {"cooperative", path_cooperative},
        {"graph-captured", path_graph_captured},
        {"graph-nodes", path_graph_nodes},
        {"graph-child", path_graph_child},
        {"graph-updated", path_graph_updated},
        {"graph-edited", path_graph_edited},
    };
    struct tally found;
    gpu_open();
    kernels_load();
    for (int round = 0; round < TALLY_ROUNDS; round++) {
        paths_run(paths, sizeof paths / sizeof *paths, argc > 1 ? argv[1] : NULL);
        REQUIRE(cuCtxSynchronize());
    }
    REQUIRE(cuMemcpyDtoH(&found, tally, sizeof found));
    return tally_report(&found, &expected);
}
