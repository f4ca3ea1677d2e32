/* The writer as a guest in a program that does what it likes. */
#include "tests/unit/support.h"

#include "traces/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define THREADS 4
#define LAUNCHES_PER_THREAD 125000

static struct trace_writer *_Atomic writer;
static atomic_int failures, failure;
static sem_t in_tick, leave_tick;
static atomic_bool signals_blocked;

static void on_failure(const char *path, int error)
{
    (void)path;
    failure = error;
    failures++;
}

/* Holds the writer's thread, as a stalled disk would. */
static void tick_stall(void)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    signals_blocked = sigismember(&mask, SIGINT) && sigismember(&mask, SIGXFSZ);
    sem_post(&in_tick);
    sem_wait(&leave_tick);
    sem_post(&leave_tick);
    trace_writer_add(writer, &(struct trace_record){TRACE_TOTALS, .totals = {0}});
}

static void writer_begin_with(struct trace_writer_options options)
{
    failures = failure = 0;
    sem_init(&in_tick, 0, 0);
    sem_init(&leave_tick, 0, 0);
    options.failed = on_failure;
    writer = trace_writer_open("t.kst", &options);
    assert_non_null(writer);
    if (options.tick)
        sem_wait(&in_tick);
}

static void writer_begin(void (*tick)(void))
{
    writer_begin_with((struct trace_writer_options){.tick = tick});
}

static void writer_end(int expected_failure)
{
    sem_post(&leave_tick);
    trace_writer_finish(writer);
    trace_writer_free(writer);
    assert_int_equal(failure, expected_failure);
    assert_int_equal(failures, expected_failure != 0);
}

static void launches_add(uint64_t count)
{
    for (uint64_t id = 1; id <= count; id++) {
        trace_writer_add(writer, &(struct trace_record){TRACE_LAUNCH, .launch = {.id = id}});
        trace_writer_add(writer, &(struct trace_record){TRACE_TIME, .time = {id, id, id + 1}});
    }
}

static void launches_await(size_t count)
{
    AWAIT(trace_read_all("t.kst").of_tag[TRACE_LAUNCH] >= count);
    assert_int_equal(trace_read_all("t.kst").of_tag[TRACE_LAUNCH], count);
}

static void records_reach_a_private_file_before_the_end(UNUSED_STATE)
{
    struct stat status;
    mode_t mask = umask(0277);
    writer_begin(NULL);
    umask(mask);
    assert_int_equal(stat("t.kst", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_int_equal(trace_read_all("t.kst").state, TRACE_CUT);
    launches_add(3);
    launches_await(3);
    trace_writer_finish(writer);
    launches_add(1);
    writer_end(0);
    assert_int_equal(trace_read_all("t.kst").state, TRACE_COMPLETE);
    assert_int_equal(trace_read_all("t.kst").of_tag[TRACE_LAUNCH], 3);
}

static void open_refuses_taken_and_impossible_paths(UNUSED_STATE)
{
    file_write("taken", "mine", 4);
    assert_null(trace_writer_open("taken", NULL));
    assert_int_equal(errno, EEXIST);
    assert_string_equal(file_read("taken", NULL), "mine");
    assert_null(trace_writer_open("missing/t.kst", NULL));
    assert_int_equal(errno, ENOENT);
    assert_null(trace_writer_open(memset(scratch_keep(calloc(5000, 1)), 'x', 4999), NULL));
    assert_int_equal(errno, ENAMETOOLONG);
}

static void the_program_may_move_and_reuse_descriptors(UNUSED_STATE)
{
    int lowest = open("own", O_WRONLY | O_CREAT, 0600);
    close(lowest);
    writer_begin(NULL);
    assert_int_equal(open("own", O_WRONLY), lowest);
    assert_int_equal(mkdir("elsewhere", 0700) || chdir("elsewhere"), 0);
    launches_add(2);
    writer_end(0);
    assert_int_equal(close(lowest), 0);
    assert_string_equal(file_read("../own", NULL), "");
    assert_int_equal(trace_read_all("../t.kst").of_tag[TRACE_LAUNCH], 2);
}

static void a_deleted_trace_fails_once_and_stays_deleted(UNUSED_STATE)
{
    writer_begin(NULL);
    unlink("t.kst");
    launches_add(1);
    AWAIT(failures);
    assert_int_equal(failures, 1);
    launches_add(1);
    writer_end(ENOENT);
    assert_int_equal(access("t.kst", F_OK), -1);
}

static atomic_uint launches_seen, flushes;

static void see_launch(const struct trace_record *record)
{
    launches_seen += record->tag == TRACE_LAUNCH;
}

static void count_flush(void)
{
    flushes++;
}

static void watchers_outlast_the_file(UNUSED_STATE)
{
    writer_begin_with((struct trace_writer_options){.see = see_launch, .flushed = count_flush});
    unlink("t.kst");
    launches_add(1);
    AWAIT(failures);
    unsigned before = flushes;
    launches_add(2);
    AWAIT(flushes > before + 1);
    assert_int_equal(launches_seen, 3);
    writer_end(ENOENT);
}

static void a_link_or_a_pipe_in_its_place_is_not_written_to(UNUSED_STATE)
{
    for (int is_pipe = 0; is_pipe < 2; is_pipe++) {
        writer_begin(NULL);
        assert_int_equal(rename("t.kst", "moved"), 0);
        assert_int_equal(is_pipe ? mkfifo("t.kst", 0600) : symlink("moved", "t.kst"), 0);
        launches_add(1);
        writer_end(ESTALE);
        assert_int_equal(trace_read_all("moved").records, 0);
        unlink("t.kst");
    }
}

static void a_file_put_in_its_place_is_left_alone(UNUSED_STATE)
{
    writer_begin(NULL);
    file_write("other", "twelve bytes", 12);
    assert_int_equal(rename("other", "t.kst"), 0);
    launches_add(1);
    writer_end(ESTALE);
    assert_string_equal(file_read("t.kst", NULL), "twelve bytes");
}

/* SIGXFSZ would kill this process. Nothing may be printed while the limit is low. */
static void a_file_size_limit_raises_no_signal(UNUSED_STATE)
{
    struct rlimit original;
    getrlimit(RLIMIT_FSIZE, &original);
    for (rlim_t size = 0; size < 12; size += 5) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, original.rlim_max});
        struct trace_writer *refused = trace_writer_open("t.kst", NULL);
        int error = errno;
        setrlimit(RLIMIT_FSIZE, &original);
        assert_null(refused);
        assert_int_equal(error, EFBIG);
        assert_int_equal(access("t.kst", F_OK), -1);
    }
    writer_begin(NULL);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){30, original.rlim_max});
    launches_add(1);
    trace_writer_finish(writer);
    setrlimit(RLIMIT_FSIZE, &original);
    writer_end(EFBIG);
    assert_int_equal(trace_read_all("t.kst").state, TRACE_CUT);
}

static void *thread_add(void *unused)
{
    launches_add(LAUNCHES_PER_THREAD);
    return unused;
}

static void half_a_million_launches_wait_out_a_stall(UNUSED_STATE)
{
    pthread_t threads[THREADS];
    writer_begin(tick_stall);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, thread_add, NULL), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    writer_end(0);
    struct reading reading = trace_read_all("t.kst");
    assert_true(signals_blocked);
    assert_int_equal(reading.dropped, 0);
    assert_int_equal(reading.of_tag[TRACE_LAUNCH], 500000);
    assert_int_equal(reading.of_tag[TRACE_TIME], 500000);
    assert_true(reading.of_tag[TRACE_TOTALS] > 0);
}

static void more_than_that_is_dropped_and_counted(UNUSED_STATE)
{
    writer_begin(tick_stall);
    launches_add(1000000);
    trace_writer_add(writer, &(struct trace_record){TRACE_STRING, .string = {1, "kept"}});
    trace_writer_add(writer, &(struct trace_record){TRACE_STEP, .step = {.variant = 1}});
    writer_end(0);
    struct reading reading = trace_read_all("t.kst");
    assert_int_equal(reading.state, TRACE_COMPLETE);
    assert_true(reading.dropped > 0);
    assert_int_equal(reading.of_tag[TRACE_LAUNCH] + reading.of_tag[TRACE_TIME] + reading.dropped,
                     2000000);
    assert_int_equal(reading.of_tag[TRACE_STEP], 1);
}

static size_t resident_bytes(void)
{
    char text[128] = "";
    int file = open("/proc/self/statm", O_RDONLY);
    assert_true(read(file, text, sizeof text - 1) > 0);
    close(file);
    return strtoul(strchr(text, ' '), NULL, 10) * (size_t)getpagesize();
}

static struct trace_drops drops_read(void)
{
    struct trace_drops drops = {0};
    struct trace_reader *reader = trace_reader_open("t.kst");
    for (const struct trace_record *record; (record = trace_reader_next(reader));)
        if (record->tag == TRACE_DROPS)
            drops = record->drops;
    trace_reader_close(reader);
    return drops;
}

static void a_trace_with_no_end_accounts_for_every_launch_and_step(UNUSED_STATE)
{
    const uint64_t steps = 500000;
    writer_begin_with((struct trace_writer_options){.tick = tick_stall, .queue_bytes = 8 << 20});
    size_t before = resident_bytes();
    for (uint64_t i = 1; i <= steps; i++) {
        launches_add(2);
        trace_writer_add(writer, &(struct trace_record){TRACE_LAUNCH, .launch.kind = TRACE_COPY});
        trace_writer_add(writer, &(struct trace_record){TRACE_STEP, .step.index = i});
    }
    trace_writer_add(writer, &(struct trace_record){TRACE_STEP, .step = {1, .examined = true}});
    assert_true(resident_bytes() < before + (8 << 20));
    sem_post(&leave_tick);
    AWAIT(trace_read_all("t.kst").of_tag[TRACE_TOTALS]);

    struct reading reading = trace_read_all("t.kst");
    struct trace_drops drops = drops_read();
    assert_int_equal(reading.state, TRACE_CUT);
    assert_in_range(drops.steps, 1, steps - 1);
    assert_int_equal(reading.of_tag[TRACE_STEP] + drops.steps, steps + 1);
    assert_int_equal(reading.of_tag[TRACE_LAUNCH] + drops.launches, 3 * steps);
    assert_int_equal(reading.of_tag[TRACE_TIME] + drops.times, 2 * steps);
    assert_in_range(drops.launches - drops.kernels, drops.steps - 1, drops.steps + 1);
    assert_int_equal(drops.records, drops.launches + drops.times + drops.steps);
    writer_end(0);
}

/* In a child, which any system call but its exit then kills. */
static void adding_a_record_makes_no_system_call(UNUSED_STATE)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    int status;
    pid_t child = fork();
    if (!child) {
        writer_begin(tick_stall);
        launches_add(1);
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules}))
            _exit(ENOSYS);
        launches_add(10000);
        syscall(SYS_exit_group, 0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == ENOSYS)
        skip();
    assert_int_equal(status, 0);
}

static void a_stalled_disk_does_not_hold_up_the_exit(UNUSED_STATE)
{
    writer_begin(tick_stall);
    launches_add(1);
    trace_writer_finish(writer);
    writer_end(ETIMEDOUT);
}

static void definitions_are_bounded_too(UNUSED_STATE)
{
    const char *text = memset(scratch_keep(calloc(60001, 1)), 'x', 60000);
    writer_begin(tick_stall);
    for (trace_id id = 1; id <= 2500; id++)
        trace_writer_add(writer, &(struct trace_record){TRACE_STRING, .string = {id, text}});
    writer_end(ENOBUFS);
    assert_int_equal(trace_read_all("t.kst").state, TRACE_CUT);
}

static void oversized_records_are_cut(UNUSED_STATE)
{
    static const struct trace_frame frames[TRACE_MAX_FRAMES + 9];
    const char *text = memset(scratch_keep(calloc(70001, 1)), 'x', 70000);
    writer_begin(NULL);
    trace_writer_add(writer, &(struct trace_record){TRACE_STRING, .string = {1, text}});
    trace_writer_add(writer, &(struct trace_record){TRACE_MODULE, .module = {1, 1, 99, {0}}});
    trace_writer_add(writer,
                     &(struct trace_record){TRACE_STACK, .stack = {1, COUNT(frames), frames}});
    trace_writer_add(writer, &(struct trace_record){TRACE_STACK, .stack = {2, 0, NULL}});
    writer_end(0);
    struct trace_reader *reader = trace_reader_open("t.kst");
    assert_int_equal(strlen(trace_reader_next(reader)->string.text), TRACE_MAX_TEXT);
    assert_int_equal(trace_reader_next(reader)->module.build_id_size, TRACE_MAX_BUILD_ID);
    assert_int_equal(trace_reader_next(reader)->stack.depth, TRACE_MAX_FRAMES);
    assert_int_equal(trace_reader_next(reader)->stack.depth, 0);
    trace_reader_close(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(records_reach_a_private_file_before_the_end),
        TEST(open_refuses_taken_and_impossible_paths),
        TEST(the_program_may_move_and_reuse_descriptors),
        TEST(a_deleted_trace_fails_once_and_stays_deleted),
        TEST(watchers_outlast_the_file),
        TEST(a_link_or_a_pipe_in_its_place_is_not_written_to),
        TEST(a_file_put_in_its_place_is_left_alone),
        TEST(a_file_size_limit_raises_no_signal),
        TEST(half_a_million_launches_wait_out_a_stall),
        TEST(more_than_that_is_dropped_and_counted),
        TEST(a_trace_with_no_end_accounts_for_every_launch_and_step),
        TEST(adding_a_record_makes_no_system_call),
        TEST(a_stalled_disk_does_not_hold_up_the_exit),
        TEST(definitions_are_bounded_too),
        TEST(oversized_records_are_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
