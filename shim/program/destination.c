#include "shim/program/destination.h"

#include "shim/driver/base.h"
#include "shim/program/config.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_FILE_BYTES (64ULL << 20)
#define DEFAULT_KEEP_BYTES (1ULL << 30)
#define SAMPLING_QUEUE_BYTES (24U << 20)

static PROCESS_STATE struct {
    pthread_mutex_t mutex;
    char path[PATH_MAX];
    _Atomic int manifest_error;
} destination;

const char *destination_rank(void)
{
    static const char *const variables[] = {"RANK",     "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                            "PMI_RANK", "MV2_COMM_WORLD_RANK",  "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT(variables); i++) {
        const char *rank = getenv(variables[i]);
        if (rank && *rank && !rank[strspn(rank, "0123456789")])
            return rank;
    }
    return NULL;
}

bool destination_expand(char path[PATH_MAX], const char *pattern)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return path_expand(path, pattern, &(struct path_values){host, destination_rank(), getpid()});
}

void destination_path(char path[PATH_MAX])
{
    pthread_mutex_lock(&destination.mutex);
    memcpy(path, destination.path, PATH_MAX);
    pthread_mutex_unlock(&destination.mutex);
}

static void path_publish(const char *path)
{
    pthread_mutex_lock(&destination.mutex);
    snprintf(destination.path, PATH_MAX, "%s", path);
    pthread_mutex_unlock(&destination.mutex);
}

static int manifest_append(const char *path)
{
    int file = open(config.manifest, O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK);
    int error = file < 0 || write(file, path, strlen(path) + 1) < 0 ? errno : 0;
    if (file >= 0)
        close(file);
    return error;
}

static void file_created(const char *path)
{
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        path = resolved;
    path_publish(path);
    if (*config.manifest)
        destination.manifest_error = manifest_append(path);
}

static void file_failed(const char *path, int error)
{
    path_publish("");
    errno = error;
    if (error == ENOBUFS || error == ETIMEDOUT)
        say("cannot write %s: the disk does not keep up; the trace ends here", path);
    else if (error == ESTALE)
        say("cannot write %s: something else changed or replaced it; the trace ends here", path);
    else
        say("cannot write %s: %m; the trace ends here", path);
}

/* A --full trace stays whole, in one file, unless the user says otherwise. A cap needs at least two
 * files, as the newest cannot be deleted. */
static struct rotation rotation_choose(void)
{
    struct rotation rotation = {config.rotate_bytes, config.rotate_ns, config.keep_bytes};
    if (!rotation.keep_bytes && !config_is_full())
        rotation.keep_bytes = MAX(DEFAULT_KEEP_BYTES, 2 * rotation.file_bytes);
    if (rotation.keep_bytes && !rotation.file_bytes)
        rotation.file_bytes = MIN(DEFAULT_FILE_BYTES, rotation.keep_bytes / 4 + 1);
    if (rotation.keep_bytes)
        rotation.file_bytes = MIN(rotation.file_bytes, rotation.keep_bytes / 2 + 1);
    return rotation;
}

/* Those that lead to the last slash. One that cannot be made shows when the file is created. */
static void folders_create(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

/* Returns why there is no such path, or null. */
static const char *wanted_find(char path[PATH_MAX], bool *named_by_user)
{
    struct stat status;
    if (!destination_expand(path, config.output))
        return "its name is too long";
    if (path_makes_folders(config.output))
        folders_create(path);
    size_t length = strlen(path);
    bool exists = stat(path, &status) == 0, has_slash = !length || path[length - 1] == '/';
    *named_by_user = !has_slash && !(exists && S_ISDIR(status.st_mode));
    if (*named_by_user)
        return !exists || S_ISREG(status.st_mode) ? NULL : "it is neither a file nor a folder";
    length += (size_t)snprintf(path + length, PATH_MAX - length, "%skshim.%.64s.%d" TRACE_EXTENSION,
                               has_slash ? "" : "/", program_invocation_short_name, getpid());
    return length < PATH_MAX ? NULL : "its name is too long";
}

static struct trace_writer *writer_open(const char *wanted, bool named_by_user,
                                        const struct trace_writer_options *options)
{
    char path[PATH_MAX];
    struct trace_writer *writer = NULL;
    unsigned attempt = 0;
    do {
        errno = ENAMETOOLONG;
        if (path_of_attempt(path, wanted, named_by_user ? getpid() : 0, attempt))
            writer = trace_writer_open(path, options);
    } while (!writer && errno == EEXIST && ++attempt < PATH_ATTEMPTS);
    if (!writer)
        say("cannot create %s: %m; nothing is traced", path);
    else if ((errno = destination.manifest_error))
        say("cannot list %s in %s: %m", path, config.manifest);
    else if (named_by_user && attempt && !*config.manifest)
        say("%s exists: writing %s instead", wanted, path);
    return writer;
}

struct trace_writer *destination_open(struct trace_writer_options callbacks)
{
    char wanted[PATH_MAX];
    bool named_by_user;
    const char *problem = wanted_find(wanted, &named_by_user);
    if (problem) {
        say("cannot create %.512s: %s; nothing is traced", wanted, problem);
        return NULL;
    }
    struct trace_writer_options options = callbacks;
    options.failed = file_failed;
    options.created = file_created;
    options.rotation = rotation_choose();
    options.queue_bytes = config_is_full() ? 0 : SAMPLING_QUEUE_BYTES;
    return writer_open(wanted, named_by_user, &options);
}
