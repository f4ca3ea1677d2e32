#include "shim/program/images.h"

#include "shim/program/cubins.h"
#include "shim/program/fatbins.h"
#include "shim/program/table.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_NAMESAKES 16 /* libraries from which a kernel of one name was taken */

/* Not yet read. */
struct image {
    uint64_t key; /* its handle */
    const void *bytes;
};

/* From a library's module, or from a kernel's name and a number, to the library. */
struct link {
    uint64_t key;
    const void *library;
};

struct search {
    uintptr_t address;
    size_t left;
};

static PROCESS_STATE struct {
    pthread_mutex_t mutex;
    struct table unread, links;
} images;

static int segment_find(struct dl_phdr_info *file, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    for (const ElfW(Phdr) *each = file->dlpi_phdr; each < file->dlpi_phdr + file->dlpi_phnum;
         each++) {
        uintptr_t offset = search->address - file->dlpi_addr - each->p_vaddr;
        if (each->p_type == PT_LOAD && !(each->p_flags & PF_W) && offset < each->p_filesz)
            search->left = each->p_filesz - offset;
    }
    return search->left != 0;
}

/* How much of a loaded file's constant data follows the address; 0 if it is in none. */
static size_t constant_bytes(const void *address)
{
    struct search search = {(uintptr_t)address, 0};
    dl_iterate_phdr(segment_find, &search);
    return search.left;
}

static void image_read(const void *bytes, size_t size)
{
    uint64_t majors = 0;
    int major;
    for (CUdevice ordinal = 0;
         !cu.DeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal);
         ordinal++)
        majors |= 1ULL << major % 64;
    fatbin_each(bytes, size, majors, cubins_add);
}

void images_loaded(const void *handle, const void *image)
{
    const void *bytes = fatbin_unwrap(image);
    images_unloaded(handle); /* a context's modules go with it, and their handles are reused */
    if (bytes && !constant_bytes(bytes)) {
        fatbins_prepare();
        image_read(bytes, SIZE_MAX);
        return;
    }
    pthread_mutex_lock(&images.mutex);
    struct image *kept = table_get(&images.unread, (uintptr_t)handle, sizeof *kept);
    if (kept)
        kept->bytes = bytes;
    pthread_mutex_unlock(&images.mutex);
}

void images_loaded_file(const char *path)
{
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return;
    size_t size = fstat(file, &status) ? 0 : (size_t)status.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (bytes == MAP_FAILED)
        return;
    fatbins_prepare();
    image_read(bytes, size);
    munmap(bytes, size);
}

static bool image_is_unread(const void *handle)
{
    return table_find(&images.unread, (uintptr_t)handle);
}

void images_see_module(CUlibrary library, CUmodule module)
{
    pthread_mutex_lock(&images.mutex);
    struct link *link =
        image_is_unread(library) ? table_get(&images.links, (uintptr_t)module, sizeof *link) : NULL;
    if (link)
        link->library = library;
    pthread_mutex_unlock(&images.mutex);
}

void images_see_kernel(CUlibrary library, const char *name)
{
    uint64_t name_key = key_of_text(name);
    pthread_mutex_lock(&images.mutex);
    for (uint64_t i = 0; i < MAX_NAMESAKES && image_is_unread(library); i++) {
        struct link *link = table_get(&images.links, key_join(name_key, i), sizeof *link);
        if (link && !image_is_unread(link->library))
            link->library = library;
        if (!link || link->library == library)
            break;
    }
    pthread_mutex_unlock(&images.mutex);
}

static const void *image_take(const void *handle)
{
    pthread_mutex_lock(&images.mutex);
    const struct image *image = table_find(&images.unread, (uintptr_t)handle);
    const void *bytes = image ? image->bytes : NULL;
    if (image)
        table_remove(&images.unread, (uintptr_t)handle);
    pthread_mutex_unlock(&images.mutex);
    return bytes;
}

void images_unloaded(const void *handle)
{
    image_take(handle);
}

/* The file may have been closed since. */
static void handle_read(const void *handle)
{
    const void *bytes = image_take(handle);
    if (bytes)
        image_read(bytes, constant_bytes(bytes));
}

static bool link_read(uint64_t key)
{
    pthread_mutex_lock(&images.mutex);
    const struct link *link = table_find(&images.links, key);
    const void *library = link ? link->library : NULL;
    pthread_mutex_unlock(&images.mutex);
    handle_read(library);
    return library;
}

/* The driver will not say which library a function is from, and a graph's nodes hold functions. */
void images_read(CUmodule module, CUkernel kernel, uint64_t name_key)
{
    CUlibrary library;
    handle_read(module);
    link_read((uintptr_t)module);
    if (kernel && cu.KernelGetLibrary && !cu.KernelGetLibrary(&library, kernel))
        handle_read(library);
    for (uint64_t i = 0; link_read(key_join(name_key, i));)
        i++;
}
