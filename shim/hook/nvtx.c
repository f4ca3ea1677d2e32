/* NVTX is compiled into the program, so it has no symbols to wrap. At its first call it loads the
 * library that a variable names, and lets that fill in its table of functions. */
#include "shim/program/ranges.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define INJECTION_VARIABLE "NVTX_INJECTION64_PATH"

struct replacement {
    unsigned index;
    NvtxFunctionPointer function;
};

static void errno_restore(const int *saved)
{
    errno = *saved;
}

#define KEEP_ERRNO __attribute__((cleanup(errno_restore))) const int host_errno = errno

/* UTF-8, whatever the program's locale. */
static const char *text_narrow(char out[RANGE_TEXT_BYTES], const wchar_t *text)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    size_t size = 0;
    for (; text && *text && size + 4 < RANGE_TEXT_BYTES; text++) {
        uint32_t point = (uint32_t)*text <= 0x10ffff ? (uint32_t)*text : 0xfffd;
        unsigned more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        out[size++] = (char)(leads[more] | point >> 6 * more);
        while (more--)
            out[size++] = (char)(0x80 | (point >> 6 * more & 0x3f));
    }
    out[size] = '\0';
    return out;
}

/* These mark their own calls, which are no layers of the program's. A domain's handle is its name.
 */
static bool domain_is_a_library(nvtxDomainHandle_t domain)
{
    static const char *const libraries[] = {"cuBLAS", "cuDNN",    "cuFFT", "cuFile", "cuSOLVER",
                                            "CCCL",   "cuSPARSE", "NCCL",  "NVSHMEM"};
    for (size_t i = 0; domain && i < COUNT(libraries); i++)
        if (strncasecmp((const char *)domain, libraries[i], strlen(libraries[i])) == 0)
            return true;
    return false;
}

static const char *event_text(char buffer[RANGE_TEXT_BYTES], nvtxDomainHandle_t domain,
                              const nvtxEventAttributes_t *event)
{
    if (!event || event->size < offsetof(nvtxEventAttributes_t, message) + sizeof event->message ||
        domain_is_a_library(domain))
        return NULL;
    switch (event->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return event->message.ascii;
    case NVTX_MESSAGE_TYPE_UNICODE:
        return text_narrow(buffer, event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return (const char *)event->message.registered;
    default:
        return NULL;
    }
}

/* Pushes and pops answer as they do with no tool. */
static int push_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    KEEP_ERRNO;
    char buffer[RANGE_TEXT_BYTES];
    ranges_push(domain, event_text(buffer, domain, event));
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int pop_in(nvtxDomainHandle_t domain)
{
    KEEP_ERRNO;
    ranges_pop(domain);
    return NVTX_NO_PUSH_POP_TRACKING;
}

static nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    KEEP_ERRNO;
    char buffer[RANGE_TEXT_BYTES];
    return ranges_start(event_text(buffer, domain, event));
}

static void end(nvtxRangeId_t id)
{
    KEEP_ERRNO;
    ranges_end(id);
}

static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    (void)domain;
    end(id);
}

static int pop(void)
{
    return pop_in(NULL);
}

#define EVENT(type, field, text)                                                                   \
    (&(nvtxEventAttributes_t){.size = sizeof(nvtxEventAttributes_t),                               \
                              .messageType = NVTX_MESSAGE_TYPE_##type,                             \
                              .message.field = (text)})

/* The three ways to give a range in the default domain its text. */
#define OPENERS(result, verb)                                                                      \
    static result verb##_event(const nvtxEventAttributes_t *event)                                 \
    {                                                                                              \
        return verb##_in(NULL, event);                                                             \
    }                                                                                              \
    static result verb##_narrow(const char *text)                                                  \
    {                                                                                              \
        return verb##_in(NULL, EVENT(ASCII, ascii, text));                                         \
    }                                                                                              \
    static result verb##_wide(const wchar_t *text)                                                 \
    {                                                                                              \
        return verb##_in(NULL, EVENT(UNICODE, unicode, text));                                     \
    }

OPENERS(int, push)
OPENERS(nvtxRangeId_t, start)

static const char *keep_narrow(const char *text)
{
    KEEP_ERRNO;
    return text ? ranges_keep_text(text) : NULL;
}

static const char *keep_wide(const wchar_t *text)
{
    char buffer[RANGE_TEXT_BYTES];
    return keep_narrow(text_narrow(buffer, text));
}

static const char *register_narrow(nvtxDomainHandle_t domain, const char *text)
{
    (void)domain;
    return keep_narrow(text);
}

static const char *register_wide(nvtxDomainHandle_t domain, const wchar_t *text)
{
    (void)domain;
    return keep_wide(text);
}

// clang-format off
#define REPLACE(id, function) {NVTX_CBID_##id, (NvtxFunctionPointer)(function)}
static const struct replacement core[] = {
    REPLACE(CORE_RangePushEx, push_event),   REPLACE(CORE_RangeStartEx, start_event),
    REPLACE(CORE_RangePushA, push_narrow),   REPLACE(CORE_RangeStartA, start_narrow),
    REPLACE(CORE_RangePushW, push_wide),     REPLACE(CORE_RangeStartW, start_wide),
    REPLACE(CORE_RangePop, pop),             REPLACE(CORE_RangeEnd, end),
};
static const struct replacement domains[] = {
    REPLACE(CORE2_DomainRangePushEx, push_in), REPLACE(CORE2_DomainRangeStartEx, start_in),
    REPLACE(CORE2_DomainRangePop, pop_in),     REPLACE(CORE2_DomainRangeEnd, end_in),
    REPLACE(CORE2_DomainCreateA, keep_narrow), REPLACE(CORE2_DomainRegisterStringA, register_narrow),
    REPLACE(CORE2_DomainCreateW, keep_wide),   REPLACE(CORE2_DomainRegisterStringW, register_wide),
};
// clang-format on

static void table_fill(const NvtxExportTableCallbacks *callbacks, NvtxCallbackModule module,
                       const struct replacement *replacements, size_t count)
{
    NvtxFunctionTable table = NULL;
    unsigned size = 0;
    if (!callbacks->GetModuleFunctionTable(module, &table, &size) || !table)
        return;
    for (size_t i = 0; i < count; i++)
        if (replacements[i].index < size && table[replacements[i].index])
            *table[replacements[i].index] = replacements[i].function;
}

EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table);

/* Each library that uses NVTX has a table of its own, and calls this once. */
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table)
{
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    if (!callbacks)
        return 0;
    table_fill(callbacks, NVTX_CB_MODULE_CORE, core, COUNT(core));
    table_fill(callbacks, NVTX_CB_MODULE_CORE2, domains, COUNT(domains));
    return 1;
}

/* Another tool's value is left in place. The path is absolute, as the program may change folder. */
__attribute__((constructor)) static void nvtx_announce(void)
{
    KEEP_ERRNO;
    Dl_info self;
    char path[PATH_MAX];
    if (dladdr(core, &self) && self.dli_fname && realpath(self.dli_fname, path))
        setenv(INJECTION_VARIABLE, path, 0);
}
