/* The writer as a guest in a program that does what it likes. */
#include "tests/unit/support.h"

#include "traces/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define THREADS 4
#define LAUNCHES_PER_THREAD 125000

static struct trace_writer *_Atomic writer;
static atomic_int failures, failure;
static sem_t in_tick, leave_tick;
static atomic_bool signals_blocked;

static void on_failure(int error)
{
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

static void writer_begin(void (*tick)(void))
{
    failures = failure = 0;
    sem_init(&in_tick, 0, 0);
    sem_init(&leave_tick, 0, 0);
    writer = trace_writer_open("t.kst",
                               &(struct trace_writer_options){.tick = tick, .failed = on_failure});
    assert_non_null(writer);
    if (tick)
        sem_wait(&in_tick);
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
    for (int i = 0; i < 1000 && trace_read_all("t.kst").of_tag[TRACE_LAUNCH] < count; i++)
        usleep(10000);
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
    for (int i = 0; i < 1000 && !failures; i++)
        usleep(10000);
    assert_int_equal(failures, 1);
    launches_add(1);
    writer_end(ENOENT);
    assert_int_equal(access("t.kst", F_OK), -1);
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
        TEST(a_file_put_in_its_place_is_left_alone),
        TEST(a_file_size_limit_raises_no_signal),
        TEST(half_a_million_launches_wait_out_a_stall),
        TEST(more_than_that_is_dropped_and_counted),
        TEST(definitions_are_bounded_too),
        TEST(oversized_records_are_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
