#include "shim/program/stacks.h"

#include "shim/driver/loader.h"
#include "shim/program/recorder.h"
#include "shim/program/table.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#define LIBUNWIND "libunwind.so.8"
#define MAX_STACKS 65536

struct interned {
    uint64_t key;
    trace_id id;
};

struct resolution {
    void *const *addresses;
    struct trace_frame *frames;
    uint32_t depth;
};

static int (*_Atomic unwind)(void **addresses, int size);
static PROCESS_STATE struct table stacks, modules;

/* libunwind also defines _Unwind_*, which would break C++ exceptions from the global scope. */
bool stacks_load(void)
{
    void *library = loader_open(LIBUNWIND);
    unwind = library ? loader_symbol(library, "unw_backtrace") : NULL;
    return unwind;
}

static void build_id_read(struct trace_module *out, const struct dl_phdr_info *module,
                          const ElfW(Phdr) * notes)
{
    const char *start = address_pointer(module->dlpi_addr + notes->p_vaddr);
    size_t round = notes->p_align == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= notes->p_memsz;) {
        ElfW(Nhdr) note;
        memcpy(&note, start + at, sizeof note);
        size_t body = (at + sizeof note + note.n_namesz + round) & ~round;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= TRACE_MAX_BUILD_ID &&
            body + note.n_descsz <= notes->p_memsz) {
            out->build_id_size = note.n_descsz;
            memcpy(out->build_id, start + body, note.n_descsz);
        }
        at = (body + note.n_descsz + round) & ~round;
    }
}

static trace_id module_intern(const struct dl_phdr_info *module)
{
    uint64_t key = key_join(key_of_text(module->dlpi_name), module->dlpi_addr);
    struct interned *entry = table_get(&modules, key, sizeof *entry);
    if (!entry || entry->id)
        return entry ? entry->id : 0;

    char path[PATH_MAX];
    const char *name = *module->dlpi_name ? module->dlpi_name : "/proc/self/exe";
    struct trace_record record = {.tag = TRACE_MODULE};
    record.module.id = entry->id = (trace_id)table_count(&modules);
    record.module.path = recorder_string(realpath(name, path) ? path : name);
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_NOTE)
            build_id_read(&record.module, module, &module->dlpi_phdr[i]);
    recorder_add(&record);
    return entry->id;
}

/* dladdr would take the loader's main lock, which a constructor that calls CUDA may hold. */
static int module_visit(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    struct resolution *resolution = data;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        for (uint32_t level = 0; level < resolution->depth; level++) {
            uint64_t offset = (uintptr_t)resolution->addresses[level] - module->dlpi_addr;
            trace_id id = offset - segment->p_vaddr < segment->p_memsz ? module_intern(module) : 0;
            if (id)
                resolution->frames[level] = (struct trace_frame){id, offset};
        }
    }
    return 0;
}

static void stack_record(trace_id id, void *const *addresses, uint32_t depth)
{
    struct trace_frame frames[TRACE_MAX_FRAMES];
    for (uint32_t level = 0; level < depth; level++)
        frames[level] = (struct trace_frame){.offset = (uintptr_t)addresses[level]};
    dl_iterate_phdr(module_visit, &(struct resolution){addresses, frames, depth});
    RECORD(TRACE_STACK, stack, .id = id, .depth = depth, .frames = frames);
}

trace_id stacks_capture(void)
{
    void *addresses[TRACE_MAX_FRAMES];
    int found = unwind ? unwind(addresses, TRACE_MAX_FRAMES) : 0;
    uint32_t depth = 0;
    for (int level = 0; level < found; level++) {
        if (loader_is_ours(addresses[level]))
            continue;
        addresses[depth++] = addresses[level];
    }
    if (!depth)
        return 0;

    uint64_t key = XXH3_64bits(addresses, depth * sizeof *addresses);
    struct interned *entry = table_get_within(&stacks, key, sizeof *entry, MAX_STACKS);
    if (entry && !entry->id) {
        entry->id = (trace_id)table_count(&stacks);
        stack_record(entry->id, addresses, depth);
    }
    return entry ? entry->id : 0;
}
