/* Every way that the CUDA runtime launches a kernel. Usage: launch_runtime [PATH] */
#include <pthread.h>

#include "tests/programs/launch/kernels.cu"
#include "tests/programs/require.h"

static struct tally *tally, expected;
static cudaStream_t stream;
static bool hopper;

static void add(cudaStream_t on, unsigned amount)
{
    tally_add<<<TALLY_BLOCKS, TALLY_THREADS, 0, on>>>(tally, amount, 1);
    REQUIRE(cudaGetLastError());
    tally_expect(&expected, amount);
}

static void add_with(cudaLaunchAttribute *attribute, unsigned amount, unsigned char cluster)
{
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(TALLY_BLOCKS);
    config.blockDim = dim3(TALLY_THREADS);
    config.stream = stream;
    config.attrs = attribute;
    config.numAttrs = attribute ? 1 : 0;
    REQUIRE(cudaLaunchKernelEx(&config, tally_add, tally, amount, cluster));
    tally_expect(&expected, amount);
}

static void path_streams(void)
{
    add(stream, 1);
    add(NULL, 2);
    add(cudaStreamLegacy, 3);
    add(cudaStreamPerThread, 4);
}

static void *thread_main(void *)
{
    add(cudaStreamPerThread, 5);
    REQUIRE(cudaStreamSynchronize(cudaStreamPerThread));
    return NULL;
}

static void path_thread(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, thread_main, NULL) || pthread_join(thread, NULL)) {
        fputs("cannot run a thread\n", stderr);
        exit(EXIT_FAILURE);
    }
}

static void path_attributes(void)
{
    add_with(NULL, 6, 1);
    if (!hopper)
        return;
    cudaLaunchAttribute cluster = {}, dependent = {};
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim.x = 2;
    cluster.val.clusterDim.y = cluster.val.clusterDim.z = 1;
    add_with(&cluster, 7, 2);
    dependent.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    dependent.val.programmaticStreamSerializationAllowed = 1;
    add_with(&dependent, 8, 1);
}

static void path_cooperative(void)
{
    unsigned amount = 9;
    void *parameters[] = {&tally, &amount};
    REQUIRE(cudaLaunchCooperativeKernel((const void *)tally_add_together, dim3(TALLY_BLOCKS),
                                        dim3(TALLY_THREADS), parameters, 0, stream));
    tally_expect(&expected, amount);
}

/* Each capture is launched once, so the tally that capturing expects is right. After the first,
 * the executable graph is updated in place with an amount that changes every round. */
static void path_graph(void)
{
    static cudaGraphExec_t executable;
    static unsigned amount = 100;
    cudaGraph_t graph;
    cudaGraphExecUpdateResultInfo result;
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add(stream, amount++);
    path_attributes();
    REQUIRE(cudaStreamEndCapture(stream, &graph));
    if (executable)
        REQUIRE(cudaGraphExecUpdate(executable, graph, &result));
    else
        REQUIRE(cudaGraphInstantiate(&executable, graph, 0));
    REQUIRE(cudaGraphDestroy(graph));
    REQUIRE(cudaGraphLaunch(executable, stream));
}

int main(int argc, char **argv)
{
    static const struct path paths[] = {
        {"streams", path_streams},         {"thread", path_thread}, {"attributes", path_attributes},
        {"cooperative", path_cooperative}, {"graph", path_graph},
    };
    struct tally found;
    int major;
    require_gpu();
    REQUIRE(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    hopper = major >= 9;
    tally = (struct tally *)device_zeros(sizeof *tally);
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int round = 0; round < TALLY_ROUNDS; round++) {
        paths_run(paths, sizeof paths / sizeof *paths, argc > 1 ? argv[1] : NULL);
        REQUIRE(cudaDeviceSynchronize());
    }
    REQUIRE(cudaMemcpy(&found, tally, sizeof found, cudaMemcpyDeviceToHost));
    return tally_report(&found, &expected);
}
