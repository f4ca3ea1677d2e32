/* A kernel that waits for a peer is never waited for without a deadline, or replayed alone. */
#include "tests/host/test.h"

#define BRIEF CACHE "KSHIM_MAX_PAUSE=400ms "

static void assert_peers_met(const char *command)
{
    const struct run *run = run_both(command);
    assert_int_equal(result_of(run, "x"), 2);
    assert_refused(run, "await_flag", "peer");
    assert_refused(run, "raise_flag", "peer");
    assert_counted(trace_of(run), 2);
}

TEST(the_peer_is_on_another_stream)
{
    assert_peers_met(BRIEF "linked peers");
}

TEST(the_waiting_stream_has_been_destroyed)
{
    assert_peers_met(BRIEF "linked peers destroyed");
}

TEST(the_program_allocates_before_it_launches_the_peer)
{
    assert_peers_met(BRIEF "linked peers allocates");
}

TEST(the_peer_comes_from_another_thread)
{
    assert_peers_met(BRIEF "linked peer_thread");
}

TEST(a_collective_is_not_replayed)
{
    assert_refused(run_both(CACHE "linked collective"), "ncclDevKernel_AllReduce", "collective");
}

TEST(other_threads_leave_the_driver_before_memory_is_saved)
{
    const struct run *run = run_both(CACHE "linked slow_launch");
    assert_int_equal(result_of(run, "allocated_meanwhile"), 0);
    assert_int_equal(result_of(run, "y"), 1);
    assert_replayed(run, "increment");
}

TEST(other_streams_are_drained_before_memory_is_saved)
{
    static const char *const commands[] = {CACHE "linked two_streams",
                                           CACHE "linked two_streams destroyed"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        const struct run *run = run_both(commands[i]);
        assert_int_equal(result_of(run, "x"), 1);
        assert_replayed(run, "increment");
    }
}
