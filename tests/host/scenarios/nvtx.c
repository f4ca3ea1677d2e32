/* Ranges of each sort, through the toolkit's own NVTX headers. */
#include "tests/host/scenarios/gpu.h"

#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

static CUdeviceptr x;

static void work(void)
{
    launch("increment", x, WORDS, NULL);
}

static nvtxEventAttributes_t event_registered(nvtxDomainHandle_t domain, const char *text)
{
    return (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered = nvtxDomainRegisterStringA(domain, text)};
}

static void *other_main(void *range)
{
    CHECK(cuCtxSetCurrent(context));
    work();
    nvtxRangePop();
    nvtxRangeEnd(*(const nvtxRangeId_t *)range);
    return NULL;
}

static void ranges_on_threads(void)
{
    pthread_t other;
    nvtxRangeId_t range = nvtxRangeStartA("started");
    work();
    CHECK(pthread_create(&other, NULL, other_main, &range));
    CHECK(pthread_join(other, NULL));
    work();
}

static void ranges_in_domains(void)
{
    nvtxDomainHandle_t own = nvtxDomainCreateA("server"), library = nvtxDomainCreateA("NCCL");
    nvtxEventAttributes_t layer = event_registered(own, "registered");
    nvtxEventAttributes_t call = event_registered(library, "ncclAllReduce");
    nvtxDomainRangePushEx(own, &layer);
    nvtxRangePushW(L"w\u00e9\u20ac");
    nvtxDomainRangePushEx(library, &call);
    work();
    nvtxDomainRangePop(own);
    work();
    nvtxDomainRangePop(library);
    nvtxRangePop();
}

static void ranges_in_a_graph(void)
{
    CUgraph graph;
    CUgraphExec exec;
    CUstream stream = stream_new();
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    nvtxRangePushA("captured");
    launch("increment", x, WORDS, stream);
    nvtxRangePop();
    launch("increment", x, WORDS, stream);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    nvtxRangePushA("replay");
    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cuGraphExecDestroy(exec));
    CHECK(cuGraphDestroy(graph));
}

SCENARIO(nvtx)
{
    result("push", nvtxRangePushA("early"));
    gpu_start();
    x = buffer_new(BYTES);
    ranges_on_threads();
    errno = EDOM;
    result("pop", nvtxRangePop());
    result("errno", errno);
    nvtxRangePop();
    ranges_in_domains();
    ranges_in_a_graph();
    show("x", x, WORDS);
}

SCENARIO(nvtx_never_ended)
{
    gpu_start();
    x = buffer_new(BYTES);
    for (int i = 0; i < 5000; i++)
        nvtxRangeStartA("r");
    nvtxRangePushA("last");
    work();
    show("x", x, WORDS);
}
