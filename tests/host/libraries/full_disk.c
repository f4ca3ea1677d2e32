/* A disk with room for FULL_DISK_BYTES of traces. As on a real one, the last write is cut short. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

static size_t used;

static int descriptor_is_trace(int descriptor)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".kst");
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t write(int descriptor, const void *data, size_t size)
{
    const char *room = getenv("FULL_DISK_BYTES");
    if (room && descriptor_is_trace(descriptor)) {
        size = MIN(size, strtoul(room, NULL, 10) - used);
        used += size;
        if (!size) {
            errno = ENOSPC;
            return -1;
        }
    }
    return syscall(SYS_write, descriptor, data, size);
}
