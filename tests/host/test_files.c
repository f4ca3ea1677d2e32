/* Where a trace goes, how it rotates, and what it costs the program when it cannot be written. */
#include "tests/host/test.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FULL_DISK SHIM " " HOST_FOLDER "/libfull_disk.so"
#define AWAIT(condition)                                                                           \
    for (unsigned polls = 0; !(condition);)                                                        \
    assert_true(run_may_continue(&polls))

struct files {
    size_t count, bytes, complete;
    uint64_t kernels; /* recorded, counted or dropped */
};

/* It lasts until the next call. */
static const char *path_in(const struct run *run, const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", run->folder, name);
    return path;
}

static struct stat status_of(const struct run *run, const char *name)
{
    struct stat status = {0};
    stat(path_in(run, name), &status);
    return status;
}

static uint64_t kernels_launched(const struct run *run)
{
    uint64_t count = 0;
    int file = open(path_in(run, "progress"), O_RDONLY);
    if (file < 0)
        return 0;
    ssize_t size = read(file, &count, sizeof count);
    close(file);
    return size == sizeof count ? count : 0;
}

static uint64_t kernels_accounted(const struct trace *trace)
{
    uint64_t counted = 0, dropped = 0;
    FOR_RECORDS (record, trace, TRACE_COST)
        counted = record->cost.counted_kernels;
    FOR_RECORDS (record, trace, TRACE_DROPS)
        dropped = record->drops.kernels;
    return trace_kernels(trace, "increment") + counted + dropped;
}

static struct files files_read(const struct run *run, const char *pattern)
{
    glob_t found = {0};
    glob(path_in(run, pattern), 0, NULL, &found);
    struct files files = {.count = found.gl_pathc};
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct trace trace = {0};
        struct stat status;
        assert_int_equal(stat(found.gl_pathv[i], &status), 0);
        assert_int_equal(status.st_mode & 0777, 0600);
        trace_load(&trace, found.gl_pathv[i]);
        files.bytes += (size_t)status.st_size;
        files.complete += trace.state == TRACE_COMPLETE;
        files.kernels += kernels_accounted(&trace);
        trace_unload(&trace);
    }
    globfree(&found);
    return files;
}

static struct run *server_start(const char *shim, int full, const char *command)
{
    char line[512];
    snprintf(line, sizeof line, "KSHIM_FULL=%d KSHIM_OUTPUT=t.kst %s", full, command);
    struct run *run = run_start(shim, line);
    AWAIT(kernels_launched(run));
    return run;
}

/* It must still be serving, and must have got every result right. */
static void server_stop(struct run *run)
{
    uint64_t before = kernels_launched(run);
    AWAIT(kernels_launched(run) > before + 800);
    assert_int_equal(mkdir(path_in(run, "stop"), 0700), 0);
    run_finish(run);
    assert_int_equal(run->status, 0);
    assert_string_equal(run->out, "missing 0\nstray_bytes 0\n");
}

TEST(sigkill_loses_at_most_the_last_second)
{
    for (int full = 0; full < 2; full++) {
        struct run *run = server_start(SHIM, full, "KSHIM_ROTATE_AGE=300ms linked endless");
        AWAIT(kernels_launched(run) > 4000);
        uint64_t a_second_before = kernels_launched(run);
        sleep(1);
        kill(run->pid, SIGKILL);
        run_finish(run);
        assert_in_range(files_read(run, "*.kst").kernels, a_second_before,
                        kernels_launched(run) + 8);
    }
}

TEST(a_full_disk_costs_one_line)
{
    for (int full = 0; full < 2; full++) {
        struct run *run = server_start(FULL_DISK, full, "FULL_DISK_BYTES=1000 linked endless");
        AWAIT(status_of(run, "err").st_size);
        server_stop(run);
        assert_one_line(run, "t.kst: No space left on device");
        assert_int_equal(status_of(run, "t.kst").st_size, 1000);
        assert_int_equal(run->traces[0].state, TRACE_CUT);
    }
}

TEST(a_disk_that_is_full_from_the_start_costs_one_line)
{
    const struct run *run = run_both_with(FULL_DISK, "FULL_DISK_BYTES=0 linked simple");
    assert_one_line(run, "No space left on device; nothing is traced");
    assert_int_equal(run->trace_count, 0);
}

TEST(a_limit_on_file_sizes_costs_one_line_and_no_signal)
{
    struct run *run = server_start(SHIM, true, "linked endless small_files");
    AWAIT(status_of(run, "err").st_size);
    server_stop(run);
    assert_one_line(run, "t.kst: File too large");
}

TEST(a_deleted_trace_costs_one_line)
{
    for (int full = 0; full < 2; full++) {
        struct run *run = server_start(SHIM, full, "KSHIM_ROTATE_AGE=1h linked endless");
        assert_int_equal(unlink(path_in(run, "t.kst")), 0);
        AWAIT(status_of(run, "err").st_size);
        server_stop(run);
        assert_one_line(run, "t.kst: No such file or directory");
        assert_int_equal(run->trace_count, 0);
    }
}

TEST(that_line_may_meet_a_closed_pipe)
{
    struct run *run = server_start(SHIM, true, "linked endless broken_stderr");
    assert_int_equal(unlink(path_in(run, "t.kst")), 0);
    server_stop(run);
    assert_int_equal(run->trace_count, 0);
}

TEST(an_unwritable_path_costs_one_line)
{
    static const char *const paths[] = {"missing/t.kst", "out/new/", "out/t.kst"};
    for (size_t i = 0; i < 2 * COUNT(paths); i++) {
        char command[128];
        snprintf(command, sizeof command, "KSHIM_FULL=%zu KSHIM_OUTPUT=%s linked simple", i % 2,
                 paths[i / 2]);
        const struct run *run = run_both(command);
        assert_one_line(run, paths[i / 2]);
        assert_one_line(run, "nothing is traced");
    }
}

static struct run *run_in_the_way(const struct run *host, const char *name)
{
    char command[PATH_MAX + 64];
    snprintf(command, sizeof command, "KSHIM_OUTPUT=%s linked simple", path_in(host, name));
    return run_both(command);
}

TEST(a_pipe_is_not_waited_for_and_a_link_is_not_followed)
{
    const struct run *host = run_plain("linked simple");
    assert_int_equal(mkfifo(path_in(host, "pipe"), 0600), 0);
    assert_one_line(run_in_the_way(host, "pipe"), "neither a file nor a folder");
    assert_int_equal(symlink("target", path_in(host, "link")), 0);
    assert_one_line(run_in_the_way(host, "link"), "link exists: writing");
    assert_int_equal(access(path_in(host, "target"), F_OK), -1);
    assert_int_equal(files_read(host, "link.*.kst").complete, 1);
}

TEST(the_path_may_name_the_host_pid_and_rank)
{
    char host[HOST_NAME_MAX + 1] = "", name[256];
    const struct run *run =
        run_both("RANK=../x SLURM_PROCID=12 KSHIM_OUTPUT=%h.%p.%r.%%r.kst linked simple");
    const struct trace *trace = trace_of(run);
    gethostname(host, sizeof host - 1);
    snprintf(name, sizeof name, "%s.%d.12.%%r.kst", host, run->pid);
    assert_string_equal(trace->file, name);
    assert_string_equal(trace_text(trace, trace_next(trace, NULL, TRACE_PROCESS)->process.rank),
                        "12");
}

TEST(the_path_may_be_a_folder)
{
    const struct run *run = run_both("KSHIM_OUTPUT=. linked spawn");
    assert_int_equal(files_read(run, "kshim.linked.*.kst").complete, 2);
    run = run_both("KSHIM_OUTPUT=new/%r/ linked spawn");
    assert_int_equal(files_read(run, "new/0/kshim.linked.*.kst").complete, 2);
    assert_int_equal(status_of(run, "new").st_mode & 0777, 0700);
    assert_string_equal(run->err, "");
}

static uint64_t kernels_reported(const struct run *run, const char *name)
{
    char command[PATH_MAX + 256];
    snprintf(command, sizeof command, KSHIM_PROGRAM " report --json %s", path_in(run, name));
    const char *key = strstr(run_plain(command)->out, "\"launches\":");
    assert_non_null(key);
    return strtoull(strchr(key, ':') + 1, NULL, 10);
}

static void assert_rotates_whole(int full, const char *command)
{
    struct run *run = server_start(SHIM, full, command);
    AWAIT(status_of(run, "t.part3.kst").st_size || status_of(run, "err").st_size);
    server_stop(run);
    struct files files = files_read(run, "t*.kst");
    assert_string_equal(run->err, "");
    assert_int_equal(files.complete, files.count);
    assert_int_equal(files.kernels, kernels_launched(run));
    assert_int_equal(kernels_reported(run, "."), files.kernels);
    assert_int_equal(kernels_reported(run, "t.part2.kst"), files_read(run, "t.part2.kst").kernels);
}

TEST(the_files_of_a_rotation_add_up_to_what_was_launched)
{
    for (int full = 0; full < 2; full++) {
        assert_rotates_whole(full, "KSHIM_ROTATE_AGE=100ms linked endless");
        assert_rotates_whole(full, "KSHIM_ROTATE_SIZE=2K linked endless");
    }
}

TEST(the_host_may_close_reuse_or_use_up_descriptors_while_files_rotate)
{
    if (syscall(SYS_close_range, ~0U, ~0U, 0) != 0)
        skip();
    assert_rotates_whole(true, "KSHIM_ROTATE_AGE=1ms linked endless churns");
    assert_rotates_whole(true, "KSHIM_ROTATE_AGE=1ms linked endless no_descriptors");
}

TEST(kshim_run_reports_on_what_the_cap_left)
{
    struct run *run = server_start(
        NULL, true, SHIM_FIRST KSHIM_PROGRAM " run --keep 40K -- " HOST_FOLDER "/linked endless");
    AWAIT(status_of(run, "t.part1.kst").st_size);
    AWAIT(!status_of(run, "t.kst").st_size);
    assert_int_equal(mkdir(path_in(run, "stop"), 0700), 0);
    run_finish(run);
    assert_int_equal(run->status, 0);
    assert_in_range(files_read(run, "*.kst").bytes, 1, 40 << 10);
    assert_non_null(strstr(run->err, "trace files are gone"));
    assert_null(strstr(run->err, "cannot"));
    assert_non_null(strstr(run->out, "increment"));
}
