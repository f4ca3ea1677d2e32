#include "shim/program/cubins.h"

#include "shim/program/table.h"

#include <elf.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A kernel's .nv.info.<name> section is a list of attributes: a format byte, an id byte, and 16
 * bits that hold the value or, in the sized format, the length of what follows. */
#define INFO_PREFIX ".nv.info."
#define INFO_FORMAT_SIZED 0x04
#define INFO_EXTERNS 0x0f /* the symbol indices of the functions that it imports */

struct elf {
    const char *bytes;
    size_t size;
    Elf64_Ehdr header;
    Elf64_Shdr symbols;
    size_t symbol_count;
};

struct definitions {
    uint64_t key;
    struct definition *first;
};

static PROCESS_STATE struct {
    pthread_mutex_t mutex;
    struct table cubins, by_kernel;
} known;

static bool elf_read(void *out, const struct elf *elf, uint64_t at, size_t size)
{
    if (at > elf->size || size > elf->size - at)
        return false;
    memcpy(out, elf->bytes + at, size);
    return true;
}

static Elf64_Shdr elf_section(const struct elf *elf, size_t index)
{
    Elf64_Shdr section = {0};
    if (index < elf->header.e_shnum)
        elf_read(&section, elf, elf->header.e_shoff + index * sizeof section, sizeof section);
    return section;
}

static Elf64_Sym elf_symbol(const struct elf *elf, size_t index)
{
    Elf64_Sym symbol = {0};
    if (index < elf->symbol_count)
        elf_read(&symbol, elf, elf->symbols.sh_offset + index * sizeof symbol, sizeof symbol);
    return symbol;
}

static const char *elf_string(const struct elf *elf, size_t section, uint32_t offset)
{
    uint64_t at = elf_section(elf, section).sh_offset + offset;
    return at < elf->size && memchr(elf->bytes + at, 0, elf->size - at) ? elf->bytes + at : "";
}

static const char *elf_symbol_name(const struct elf *elf, Elf64_Sym symbol)
{
    return elf_string(elf, elf->symbols.sh_link, symbol.st_name);
}

static const char *elf_section_name(const struct elf *elf, Elf64_Shdr section)
{
    return elf_string(elf, elf->header.e_shstrndx, section.sh_name);
}

static bool elf_open(struct elf *elf)
{
    if (!elf->bytes || !elf_read(&elf->header, elf, 0, sizeof elf->header) ||
        memcmp(elf->header.e_ident, ELFMAG, SELFMAG) != 0 ||
        elf->header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    for (size_t i = 0; i < elf->header.e_shnum && !elf->symbol_count; i++) {
        elf->symbols = elf_section(elf, i);
        if (elf->symbols.sh_type == SHT_SYMTAB && elf->symbols.sh_size <= elf->size)
            elf->symbol_count = elf->symbols.sh_size / sizeof(Elf64_Sym);
    }
    return elf->symbol_count;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The symbol's name if it is a variable. The compiler keeps string literals there too. */
static const char *global_name(const struct elf *elf, size_t index)
{
    Elf64_Sym symbol = elf_symbol(elf, index);
    if (!symbol.st_size || ELF64_ST_TYPE(symbol.st_info) == STT_SECTION ||
        !starts_with(elf_section_name(elf, elf_section(elf, symbol.st_shndx)), ".nv.global"))
        return NULL;
    const char *name = elf_symbol_name(elf, symbol);
    return starts_with(name, "$str") || starts_with(name, "__unnamed_") ? NULL : name;
}

/* Cubins with the same variables are one entry, so loading a module again costs nothing. */
static const struct cubin *cubin_intern(const struct elf *elf)
{
    uint64_t key = 0;
    size_t count = 0, text_bytes = 0;
    for (size_t i = 0; i < elf->symbol_count; i++) {
        const char *name = global_name(elf, i);
        if (name) {
            key = key_join(key, key_of_text(name));
            count++;
            text_bytes += strlen(name) + 1;
        }
    }
    struct cubin *cubin =
        table_get(&known.cubins, key, sizeof *cubin + count * sizeof(char *) + text_bytes);
    if (!cubin || cubin->global_count)
        return cubin;
    char *text = (char *)&cubin->globals[count];
    for (size_t i = 0; i < elf->symbol_count; i++) {
        const char *name = global_name(elf, i);
        if (name) {
            cubin->globals[cubin->global_count++] = text;
            text = stpcpy(text, name) + 1;
        }
    }
    return cubin;
}

/* A failed assertion ends the context in the program's own run, so it is never replayed. */
static bool info_has_effects(const struct elf *elf, Elf64_Shdr info)
{
    struct {
        uint8_t format, id;
        uint16_t length;
    } attribute;
    for (uint64_t at = info.sh_offset;
         at - info.sh_offset < info.sh_size && elf_read(&attribute, elf, at, sizeof attribute);) {
        at += sizeof attribute;
        uint64_t end = at + (attribute.format == INFO_FORMAT_SIZED ? attribute.length : 0);
        uint32_t index;
        for (; attribute.id == INFO_EXTERNS && at < end && elf_read(&index, elf, at, sizeof index);
             at += sizeof index)
            if (strcmp(elf_symbol_name(elf, elf_symbol(elf, index)), "__assertfail") != 0)
                return true;
        at = end;
    }
    return false;
}

static void definition_add(const char *kernel, const struct cubin *cubin, bool has_effects)
{
    struct definitions *list = table_get(&known.by_kernel, key_of_text(kernel), sizeof *list);
    if (!list)
        return;
    for (const struct definition *each = list->first; each; each = each->next)
        if (each->cubin == cubin && each->has_effects == has_effects)
            return;
    struct definition *definition = malloc(sizeof *definition);
    if (definition) {
        *definition = (struct definition){list->first, cubin, has_effects};
        list->first = definition;
    }
}

void cubins_add(const void *image, size_t size)
{
    struct elf elf = {.bytes = image, .size = size};
    if (!elf_open(&elf))
        return;
    pthread_mutex_lock(&known.mutex);
    const struct cubin *cubin = cubin_intern(&elf);
    for (size_t i = 0; cubin && i < elf.header.e_shnum; i++) {
        Elf64_Shdr section = elf_section(&elf, i);
        const char *name = elf_section_name(&elf, section);
        if (starts_with(name, INFO_PREFIX))
            definition_add(name + strlen(INFO_PREFIX), cubin, info_has_effects(&elf, section));
    }
    pthread_mutex_unlock(&known.mutex);
}

const struct definition *cubins_find(uint64_t name_key)
{
    pthread_mutex_lock(&known.mutex);
    const struct definitions *list = table_find(&known.by_kernel, name_key);
    const struct definition *first = list ? list->first : NULL;
    pthread_mutex_unlock(&known.mutex);
    return first;
}
