/* Undo covers every kind of private memory, touches no other, and gives way to the program. */
#include "tests/host/test.h"

#define MIB (1 << 20)

static const struct run *assert_undone(const char *command)
{
    const struct run *run = run_both(command);
    assert_int_equal(result_of(run, "x"), 1);
    assert_replayed(run, "increment");
    return run;
}

TEST(a_tensor_may_span_mapped_chunks)
{
    assert_undone(CACHE "linked chunks");
}

TEST(stream_ordered_pools_count)
{
    assert_undone(CACHE "linked pool");
}

static void assert_never_restored(const char *command)
{
    const struct run *run = run_both(command);
    assert_int_equal(result_of(run, "x"), 1);
    assert_refused(run, "increment", "managed, host, exported or imported");
    assert_replayed(run, "triple");
}

TEST(managed_memory_is_never_restored)
{
    assert_never_restored(CACHE "linked shared managed");
}

TEST(host_mapped_memory_is_never_restored)
{
    assert_never_restored(CACHE "linked shared pinned");
}

TEST(exported_memory_is_never_restored)
{
    assert_never_restored(CACHE "linked shared exported");
    assert_never_restored(CACHE "linked shared exported_chunk");
}

TEST(imported_memory_is_never_restored)
{
    assert_never_restored(CACHE "linked shared imported");
}

TEST(memory_may_go_in_the_middle_of_a_window)
{
    static const char *const commands[] = {CACHE "linked free_in_window",
                                           CACHE "linked free_in_window async",
                                           CACHE "linked free_in_window unmap"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        const struct run *run = run_both(commands[i]);
        assert_int_equal(result_of(run, "x"), 3);
        assert_replayed(run, "reader");
        assert_replayed(run, "triple");
    }
}

TEST(the_program_can_allocate_what_kshim_held)
{
    const struct run *run = assert_undone(CACHE "linked takes_all_memory");
    assert_true(measure_of(run, "held_by_others", "") >= MIB);
    assert_int_equal(result_of(run, "rest"), 0);
    assert_int_not_equal(result_of(run, "more"), 0);
    assert_int_equal(measure_of(run, "failed_allocations", ""), 2);
}

TEST(what_kshim_held_is_reported_as_free)
{
    const struct run *run = assert_undone(CACHE "linked takes_all_memory asks");
    assert_true(measure_of(run, "held_by_others", "") >= MIB);
    assert_int_equal(result_of(run, "all_is_available"), 1);
}

TEST(max_memory_is_kept_to)
{
    const struct run *run = run_both(CACHE "KSHIM_MAX_MEMORY=1M linked large");
    assert_int_equal(result_of(run, "x"), 1);
    assert_refused(run, "increment", "KSHIM_MAX_MEMORY");
    int64_t peak =
        measure_of(run, "peak_device_bytes", "") + measure_of(run, "peak_pinned_bytes", "");
    assert_in_range(peak, 2 * MIB, 3 * MIB + MIB / 8);
}

TEST(images_spill_to_the_host_when_the_device_is_full)
{
    assert_true(measure_of(assert_undone(CACHE "linked large"), "peak_pinned_bytes", "") < MIB);
    assert_true(measure_of(assert_undone(CACHE "linked large crowded"), "peak_pinned_bytes", "") >
                2L * MIB);
}
