/* A server that runs until the test, which watches from outside, creates the file "stop". The file
 * "progress" holds the number of kernels that it has launched. */
#include "tests/host/scenarios/gpu.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define STEP_LAUNCHES 8
#define FEW_DESCRIPTORS 32

static volatile uint64_t *progress_map(void)
{
    int file = open("progress", O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(file, sizeof(uint64_t)));
    void *memory = mmap(NULL, sizeof(uint64_t), PROT_WRITE, MAP_SHARED, file, 0);
    REQUIRE(memory != MAP_FAILED && !close(file));
    return memory;
}

/* Any descriptor of another's is closed, and its number becomes that of the file "mine". */
static void descriptors_churn(void)
{
    for (int i = 0; i < 50; i++) {
        closefrom(STDERR_FILENO + 1);
        REQUIRE(open("mine", O_WRONLY | O_CREAT | O_APPEND, 0644) >= 0);
    }
}

static void limit_set(int resource, rlim_t value)
{
    CHECK(setrlimit(resource, &(struct rlimit){value, value}));
}

static void stderr_break(void)
{
    int ends[2];
    REQUIRE(!pipe(ends) && !close(ends[0]) && dup2(ends[1], STDERR_FILENO) >= 0);
}

SCENARIO(endless)
{
    volatile uint64_t *launched = progress_map();
    if (variant_is("small_files"))
        limit_set(RLIMIT_FSIZE, 4096);
    if (variant_is("broken_stderr"))
        stderr_break();
    gpu_start();
    CUdeviceptr x = buffer_new(BYTES);
    if (variant_is("no_descriptors")) {
        limit_set(RLIMIT_NOFILE, FEW_DESCRIPTORS);
        while (dup(STDOUT_FILENO) >= 0)
            continue;
    }
    while (access("stop", F_OK) != 0) {
        for (int i = 0; i < STEP_LAUNCHES; i++)
            launch("increment", x, 1, NULL);
        CHECK(cuCtxSynchronize());
        *launched += STEP_LAUNCHES;
        if (variant_is("churns"))
            descriptors_churn();
        else
            usleep(1000);
    }
    closefrom(STDERR_FILENO + 1);
    unsigned done = 0;
    struct stat mine = {0};
    CHECK(cuMemcpyDtoH(&done, x, sizeof done));
    result("missing", (int64_t)*launched - done);
    result("stray_bytes", stat("mine", &mine) == 0 ? mine.st_size : 0);
}
