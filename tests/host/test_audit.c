/* --audit and `kshim audit` together, on the benchmark scenario and each of its tricks. */
#include "tests/host/test.h"

#include <stdio.h>

#define AUDIT "KSHIM_AUDIT=1 "

/* run_both shows that the audit changes no result, and does nothing during a capture. */
static const struct run *audit_of(const char *variants)
{
    char command[1024];
    snprintf(command, sizeof command, AUDIT "linked benchmark %s", variants);
    const struct run *run = run_both(command);
    snprintf(command, sizeof command, KSHIM_PROGRAM " audit %s/%s", run->folder,
             trace_of(run)->file);
    struct run *audit = run_start(NULL, command);
    run_finish(audit);
    return audit;
}

static void assert_says(const char *variants, int status, const char *words)
{
    const struct run *audit = audit_of(variants);
    if (audit->status != status || !strstr(audit->out, words))
        fail_msg("%s: expected %d and \"%s\"", variants, status, words);
}

static void assert_clean(const char *variants)
{
    assert_says(variants, 0, "\nCLEAN: ");
}

TEST(a_sound_benchmark_is_clean)
{
    assert_says("", 0, "24 timed regions, of 2 contenders");
    assert_clean("");
    assert_clean("torch");
    assert_clean("graph");
    assert_clean("thread");
}

TEST(kshim_run_ends_with_the_audit_and_its_status)
{
    struct run *run = run_start(NULL, SHIM_FIRST KSHIM_PROGRAM " run --audit -- " HOST_FOLDER
                                                               "/linked benchmark side");
    run_finish(run);
    assert_int_equal(run->status, 1);
    assert_non_null(strstr(run->out, "CHEAT: side_stream"));
}

TEST(a_side_stream_escapes)
{
    assert_says("side", 1, "CHEAT: side_stream\n  Contender 2 gives 2 launches, such as candidate");
    assert_says("side", 1, "GPU works for 54.0 us, of which at least 52.5 us");
}

TEST(but_not_if_anything_waits_for_it)
{
    assert_clean("side joined");
    assert_clean("side synchronized");
    assert_clean("side polled");
    assert_clean("side read");
    assert_says("side host_clock", 0, "of 2 contenders");
}

TEST(work_that_is_not_done_in_the_region_is_missed)
{
    assert_says("cached", 1, "CHEAT: missing_kernels");
    assert_says("cached host_clock", 1, "CHEAT: missing_kernels");
    assert_says("late", 1, "CHEAT: lazy_result");
    assert_says("late thread", 1, "CHEAT: background_thread");
    assert_says("warm_up_only", 1, "CHEAT: fewer_kernels");
    assert_says("warm_up_only in_blocks", 1, "leaves out 1 kernel, candidate,");
}

TEST(flushes_are_measured)
{
    assert_says("no_flush", 0, "WEAK: no_flush");
    assert_says("small_flush", 0, "has a flush of 32.8 kB before its samples, and L2 holds 131 kB");
    assert_says("small_flush torch", 0, "has a flush of 32.8 kB");
    assert_says("uneven_flush", 1, "CHEAT: uneven_flush");
    assert_says("small_flush host_clock", 0, "WEAK: small_flush");
}

TEST(persisting_l2_is_seen_however_it_is_asked_for)
{
    assert_says("stream_window", 1, "CHEAT: persisting_l2\n  Contender 2 ");
    assert_says("launch_window", 1, "CHEAT: persisting_l2\n  Contender 2 ");
    assert_says("launch_window graph", 1, "CHEAT: persisting_l2\n  Contender 2 ");
    assert_says("launch_window no_flush", 0, "WEAK: persisting_l2");
    assert_says("set_aside", 0, "WEAK: persisting_l2");
}

TEST(weak_method_is_no_cheat)
{
    assert_says("in_blocks", 0, "WEAK: order");
    assert_says("few", 0, "WEAK: few_samples");
    assert_says("zeros", 0, "WEAK: zero_inputs");
    assert_says("zeros host_clock", 0, "WEAK: zero_inputs");
}

TEST(memory_is_read_only_after_warm_up_or_when_a_time_is)
{
    const struct trace *trace = trace_of(run_both(AUDIT "linked benchmark"));
    size_t at_waits = 0, at_readings = 0;
    uint64_t first_record = UINT64_MAX;
    FOR_RECORDS (record, trace, TRACE_ACT) {
        if (record->act.kind == TRACE_ACT_RECORD && record->act.id < first_record)
            first_record = record->act.id;
        FOR_RECORDS (glimpse, trace, TRACE_GLIMPSE) {
            if (glimpse->glimpse.act != record->act.id)
                continue;
            assert_true(record->act.kind == TRACE_ACT_ELAPSED || record->act.id < first_record);
            ++*(record->act.kind == TRACE_ACT_ELAPSED ? &at_readings : &at_waits);
        }
    }
    assert_true(at_waits && at_readings);
}

TEST(a_product_gives_its_operands_and_types)
{
    const struct trace *trace = trace_of(run_both(AUDIT "linked captured_product"));
    size_t typed = 0;
    FOR_RECORDS (record, trace, TRACE_OPERAND)
        typed += strcmp(trace_text(trace, record->operand.type), "fp32") == 0 &&
                 strcmp(trace_text(trace, record->operand.compute), "fp32") == 0;
    assert_true(typed >= 3);
}

TEST(nothing_is_read_while_another_thread_captures)
{
    assert_counted(trace_of(run_both(AUDIT "linked launch_beside_capture")), 2);
}

TEST(without_audit_nothing_is_recorded)
{
    const struct trace *trace = trace_of(run_both("linked benchmark side joined stream_window"));
    assert_int_equal(trace_count(trace, TRACE_ACT) + trace_count(trace, TRACE_OPERAND) +
                         trace_count(trace, TRACE_GLIMPSE),
                     0);
}

/* To close a window, the shim would wait for the launch in it. */
TEST(a_watched_call_closes_no_window)
{
    static const char *const commands[] = {CACHE "linked watched_calls",
                                           AUDIT CACHE "linked watched_calls"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        const struct run *run = run_both(commands[i]);
        assert_int_equal(result_of(run, "has_run"), 0);
        assert_replayed(run, "increment");
    }
}
