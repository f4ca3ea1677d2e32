#include "shim/examine/twin_code.h"

#include "shim/driver/compiler.h"
#include "shim/examine/function_name.h"
#include "shim/examine/setup.h"
#include "shim/program/recorder.h"
#include "shim/program/table.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILE_BYTES (256 << 20)
#define MAX_LOG_LINES 20
#define LOG_BYTES 2048
#define WARP 32

const char TWIN_CODE_PENDING[] = "its twin was still being compiled";
static const char UNUSABLE[] = "its twin did not compile or load";

struct code {
    char *image; /* null if it is of no use */
    char *symbol;
    struct twin_function function; /* less what depends on a context */
};

struct loaded {
    uint64_t key;
    bool tried;
    struct twin_function function;
};

static PROCESS_STATE struct code *_Atomic codes;
static PROCESS_STATE struct table loads;

/* The candidates come after the references. */
static size_t code_index(const struct reference *reference)
{
    return reference->name ? setup.reference_count + (size_t)(reference - setup.candidates.items)
                           : (size_t)(reference - setup.references);
}

static void candidate_record(const struct reference *candidate, const char *fault)
{
    RECORD(TRACE_CANDIDATE, candidate, .index = (uint32_t)(candidate - setup.candidates.items),
           .name = recorder_string(candidate->name), .file = recorder_string(candidate->file),
           .least_effect = setup.ab.least_effect, .fault = recorder_string(fault));
}

static void failure_note(const struct reference *reference, const char *reason, char *log)
{
    if (reference->name)
        candidate_record(reference, reason);
    recorder_note("the %s %s is not used: %s", reference->name ? "candidate" : "twin",
                  reference->file, reason);
    char *rest = NULL, *line = log ? strtok_r(log, "\r\n", &rest) : NULL;
    for (int i = 0; line && i < MAX_LOG_LINES; i++, line = strtok_r(NULL, "\r\n", &rest))
        recorder_note("  %s", line);
}

/* It ends with a NUL, which is not counted. */
static const char *file_read(const char *path, char **bytes, size_t *size)
{
    struct stat status;
    if (stat(path, &status))
        return strerror(errno);
    if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES)
        return "it is not a file of up to 256 MB";
    *size = (size_t)status.st_size;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return strerror(errno);
    bool whole = (*bytes = calloc(*size + 1, 1)) && fread(*bytes, 1, *size, file) == *size;
    fclose(file);
    return whole ? NULL : "it could not be read whole";
}

static bool span_fits(uint64_t offset, uint64_t bytes, size_t size)
{
    return offset <= size && bytes <= size - offset;
}

/* The driver is not told the size, and would read past the end of a file that was cut short. */
static bool cubin_is_whole(const char *bytes, size_t size)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;
    if (size < sizeof header || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return false;
    memcpy(&header, bytes, sizeof header);
    bool whole = span_fits(header.e_shoff, header.e_shnum * sizeof section, size) &&
                 span_fits(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), size);
    for (size_t i = 0; whole && i < header.e_shnum; i++) {
        memcpy(&section, bytes + header.e_shoff + i * sizeof section, sizeof section);
        whole =
            section.sh_type != SHT_PROGBITS || span_fits(section.sh_offset, section.sh_size, size);
    }
    return whole;
}

/* Triton keeps NAME.json beside NAME.cubin and NAME.ptx. JSON is YAML too. */
static void metadata_read(struct code *code, struct document *json, const char *file)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s.json", (int)(strrchr(file, '.') - file), file);
    if (access(path, F_OK) || !document_open(json, path))
        return;
    const yaml_node_t *root = document_root(json);
    const char *name = node_text(json, map_require(json, root, "name"));
    double warps = node_number(json, map_require(json, root, "num_warps"), 0);
    double shared = node_number(json, map_require(json, root, "shared"), 0);
    if (!name || warps < 1 || warps > WARP || shared < 0 || shared > INT_MAX)
        document_fail(json, root, "expected the metadata that Triton keeps with a kernel");
    else if (node_number(json, map_find(json, root, "num_ctas"), 1) != 1 ||
             node_number(json, map_find(json, root, "global_scratch_size"), 0) != 0 ||
             node_number(json, map_find(json, root, "profile_scratch_size"), 0) != 0)
        document_fail(json, root, "expected a kernel with no cluster and no scratch memory");
    else if ((code->symbol = strdup(name)))
        code->function = (struct twin_function){.scratch_pointers =
                                                    !!map_find(json, root, "global_scratch_size") +
                                                    !!map_find(json, root, "profile_scratch_size"),
                                                .threads = WARP * (unsigned)warps,
                                                .shared = (unsigned)shared};
}

/* It is compiled for the first GPU. */
static const char *source_compile(struct code *code, const struct reference *reference, char **log)
{
    const struct device first = {.ordinal = 0};
    struct compilation compilation = {
        .path = reference->file,
        .source = code->image,
        .instance =
            reference->function && strchr(reference->function, '<') ? reference->function : NULL,
        .options = reference->options.items,
        .option_count = reference->options.count,
        .major = device_attribute(&first, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
        .minor = device_attribute(&first, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)};
    const char *reason = compiler_run(&compilation);
    free(code->image);
    *code = (struct code){.image = compilation.cubin, .symbol = compilation.symbol};
    *log = compilation.log;
    return reason;
}

static void code_prepare(struct code *code, const struct reference *reference)
{
    struct document json = {0};
    size_t size = 0;
    char *log = NULL;
    const char *reason = file_read(reference->file, &code->image, &size);
    if (!reason && reference->form == CODE_SOURCE)
        reason = source_compile(code, reference, &log);
    else if (!reason && code->image && reference->form == CODE_CUBIN &&
             !cubin_is_whole(code->image, size))
        reason = "it is not a whole cubin";
    else if (!reason)
        metadata_read(code, &json, reference->file);
    if (reason || !document_is_sound(&json)) {
        failure_note(reference, reason ? reason : json.error, log);
        free(code->image);
        code->image = NULL;
    }
    document_close(&json);
    free(log);
}

void twin_code_prepare(void)
{
    size_t count = setup.reference_count + setup.candidates.count;
    struct code *prepared = count ? calloc(count, sizeof *prepared) : NULL;
    for (size_t i = 0; i < setup.candidates.count; i++)
        candidate_record(&setup.candidates.items[i], NULL);
    for (size_t i = 0; prepared && i < count; i++)
        code_prepare(&prepared[i], i < setup.reference_count
                                       ? &setup.references[i]
                                       : &setup.candidates.items[i - setup.reference_count]);
    codes = prepared;
}

static bool symbol_answers(const char *symbol, const char *wanted)
{
    char *function = wanted ? function_name(symbol) : NULL;
    bool answers = !wanted || (function && pattern_match_kernel(wanted, symbol, function, NULL));
    free(function);
    return answers;
}

/* The one kernel that answers to `wanted`, which may be null. */
static const char *function_find(CUfunction *handle, CUmodule module, const char *wanted)
{
    unsigned count = 0, found = 0;
    const char *symbol = NULL, *each;
    CUfunction *all =
        cu.ModuleGetFunctionCount(&count, module) ? NULL : calloc((size_t)count + 1, sizeof *all);
    if (!all || cu.ModuleEnumerateFunctions(all, count, module))
        count = 0;
    for (unsigned i = 0; i < count; i++) {
        if (!cu.FuncGetName(&each, all[i]) && symbol_answers(each, wanted)) {
            symbol = each;
            found++;
        }
    }
    free(all);
    if (found != 1)
        return found ? "several of its kernels fit: name one under function"
                     : "it has no such kernel";
    CUresult result = cu.ModuleGetFunction(handle, module, symbol);
    return result ? driver_error(result) : NULL;
}

static void code_load(struct twin_function *function, const struct code *code,
                      const struct reference *reference)
{
    char log[LOG_BYTES] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, address_pointer(sizeof log - 1)};
    CUmodule module;
    *function = code->function;
    CUresult result = cu.ModuleLoadDataEx(&module, code->image, COUNT(options), options, values);
    const char *reason = result ? driver_error(result)
                                : function_find(&function->handle, module,
                                                code->symbol ? code->symbol : reference->function);
    const struct kernel *kernel = reason ? NULL : kernels_find(function->handle);
    if (kernel && kernel->layout_known)
        function->kernel = kernel;
    else
        failure_note(reference, reason ? reason : "the driver would not describe its parameters",
                     log);
}

const char *twin_code_load(struct twin_function *function, const struct device *device,
                           const struct reference *reference)
{
    size_t index = code_index(reference);
    const struct code *all = codes;
    if (!all)
        return TWIN_CODE_PENDING;
    struct loaded *loaded = table_get(&loads, key_join(device->context_id, index), sizeof *loaded);
    if (!loaded || !all[index].image)
        return UNUSABLE;
    if (!loaded->tried)
        code_load(&loaded->function, &all[index], reference);
    loaded->tried = true;
    *function = loaded->function;
    return function->kernel ? NULL : UNUSABLE;
}
