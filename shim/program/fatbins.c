#include "shim/program/fatbins.h"

#include "shim/driver/loader.h"

#include <elf.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zstd.h>

/* Strings, so that they can be tried on text of any length. */
#define WRAPPER_MAGIC "\xb1\x43\x62\x46"
#define FATBIN_MAGIC "\x50\xed\x55\xba"

#define KIND_CUBIN 2
#define FLAG_LZ4 0x2000
#define FLAG_ZSTD 0x8000
#define MAX_CUBIN_BYTES (256u << 20)

struct wrapper {
    uint32_t magic, version;
    const void *fatbin;
};

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t body_bytes;
};

/* NVIDIA does not publish this; the tests hold it against what nvcc writes. */
struct entry_header {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t body_bytes;
    uint32_t packed_bytes, unused[2];
    uint32_t architecture; /* 86 for sm_86 */
    uint64_t name, flags, reserved, unpacked_bytes;
};

static int (*_Atomic lz4_unpack)(const char *from, char *to, int bytes, int room);

static void lz4_open(void)
{
    void *library = loader_open("liblz4.so.1");
    lz4_unpack = library ? loader_symbol(library, "LZ4_decompress_safe") : NULL;
}

void fatbins_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, lz4_open);
}

static bool image_is(const void *image, const char *magic)
{
    return strncmp(image, magic, strlen(magic)) == 0;
}

const void *fatbin_unwrap(const void *image)
{
    struct wrapper wrapper = {.fatbin = image};
    if (image_is(image, WRAPPER_MAGIC))
        memcpy(&wrapper, image, sizeof wrapper);
    return wrapper.fatbin;
}

static bool entry_unpack(char *cubin, const struct entry_header *entry, const char *body)
{
    if (entry->flags & FLAG_ZSTD)
        return ZSTD_decompress(cubin, entry->unpacked_bytes, body, entry->packed_bytes) ==
               entry->unpacked_bytes;
    return lz4_unpack && lz4_unpack(body, cubin, (int)entry->packed_bytes,
                                    (int)entry->unpacked_bytes) == (int)entry->unpacked_bytes;
}

static void entry_visit(const struct entry_header *entry, const char *body, cubin_visit *visit)
{
    if (!(entry->flags & (FLAG_LZ4 | FLAG_ZSTD))) {
        visit(body, entry->body_bytes);
        return;
    }
    bool is_sound = entry->packed_bytes <= MIN(entry->body_bytes, MAX_CUBIN_BYTES) &&
                    entry->unpacked_bytes && entry->unpacked_bytes <= MAX_CUBIN_BYTES;
    char *cubin = is_sound ? malloc(entry->unpacked_bytes) : NULL;
    if (cubin && entry_unpack(cubin, entry, body))
        visit(cubin, entry->unpacked_bytes);
    free(cubin);
}

static void entries_visit(const char *at, uint64_t left, uint64_t majors, cubin_visit *visit)
{
    struct entry_header entry;
    while (left >= sizeof entry) {
        memcpy(&entry, at, sizeof entry);
        if (entry.header_bytes < sizeof entry || entry.header_bytes > left ||
            entry.body_bytes > left - entry.header_bytes)
            return;
        uint32_t major = entry.architecture / 10;
        if (entry.kind == KIND_CUBIN && major < 64 && majors >> major & 1)
            entry_visit(&entry, at + entry.header_bytes, visit);
        at += entry.header_bytes + entry.body_bytes;
        left -= entry.header_bytes + entry.body_bytes;
    }
}

/* As far as its last section with bytes, or the table of them, within `limit`. */
static size_t cubin_size(const char *cubin, size_t limit)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;
    memcpy(&header, cubin, sizeof header);
    if (header.e_shoff > limit || header.e_shnum * sizeof section > limit - header.e_shoff)
        return 0;
    size_t size = header.e_shoff + header.e_shnum * sizeof section;
    for (size_t i = 0; i < header.e_shnum; i++) {
        memcpy(&section, cubin + header.e_shoff + i * sizeof section, sizeof section);
        if (section.sh_type != SHT_NOBITS)
            size = MAX(size, section.sh_offset + section.sh_size);
    }
    return MIN(size, limit);
}

void fatbin_each(const void *image, size_t size, uint64_t majors, cubin_visit *visit)
{
    struct fatbin_header header;
    if (size < sizeof(Elf64_Ehdr))
        return;
    if (image_is(image, ELFMAG))
        visit(image, cubin_size(image, size));
    if (!image_is(image, FATBIN_MAGIC))
        return;
    memcpy(&header, image, sizeof header);
    if (header.header_bytes <= size && header.body_bytes <= size - header.header_bytes)
        entries_visit((const char *)image + header.header_bytes, header.body_bytes, majors, visit);
}
