/* Every record's fields, in the order they are stored. Add to the end of a list; never reorder. */
#include "traces/format.h"

#include <endian.h>
#include <xxhash.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define AT(member) offsetof(struct trace_record, member)

/* clang-format off */
#define FIELD(type, member)       {#member, FIELD_##type, AT(member), AT(member), false, false}
#define FIELD_AFTER(member, base) {#member, FIELD_64, AT(member), AT(base), false, false}
#define FIELD_SPARSE(member)      {#member, FIELD_64, AT(member), AT(member), true, false}
#define FIELD_TOTAL(member)       {#member, FIELD_64, AT(member), AT(member), false, true}
#define LAYOUT(name, section) \
    {#name, SECTION_##section, AT(name) + sizeof(struct trace_##name), \
     name##_fields, COUNT(name##_fields)}

static const struct field process_fields[] = {
    FIELD(64, process.pid), FIELD(64, process.started_unix_ns),
    FIELD(STRING, process.program), FIELD(STRING, process.command), FIELD(STRING, process.host),
    FIELD(STRING, process.kshim_version), FIELD(32, process.driver_version),
    FIELD(BOOL, process.shadow), FIELD(BOOL, process.cold), FIELD(BOOL, process.hot),
    FIELD(BOOL, process.blame), FIELD(BOOL, process.audit),
    FIELD(BOOL, process.stamped), FIELD(64, process.budget), FIELD(32, process.part),
    FIELD(STRING, process.rank),
};

static const struct field device_fields[] = {
    FIELD(32, device.ordinal), FIELD(STRING, device.name),
    FIELD(32, device.major), FIELD(32, device.minor),
    FIELD(64, device.l2_bytes), FIELD(64, device.memory_bytes),
};

static const struct field string_fields[] = {
    FIELD(32, string.id), FIELD(TEXT, string.text),
};

static const struct field module_fields[] = {
    FIELD(32, module.id), FIELD(STRING, module.path), FIELD(BUILD_ID, module.build_id),
};

static const struct field stack_fields[] = {
    FIELD(32, stack.id), FIELD(FRAMES, stack.frames),
};

static const struct field launch_fields[] = {
    FIELD(64, launch.id), FIELD(64, launch.step), FIELD_SPARSE(launch.call),
    FIELD(64, launch.bytes), FIELD(32, launch.kind), FIELD(STRING, launch.name),
    FIELD(STRING, launch.layer), FIELD(32, launch.named_by), FIELD(STACK, launch.stack),
    FIELD(32, launch.graph),
    FIELD(32, launch.thread), FIELD(32, launch.stream), FIELD(32, launch.device),
    FIELD(32, launch.grid[0]), FIELD(32, launch.grid[1]), FIELD(32, launch.grid[2]),
    FIELD(32, launch.block[0]), FIELD(32, launch.block[1]), FIELD(32, launch.block[2]),
    FIELD(32, launch.shared_bytes), FIELD(32, launch.range), FIELD(BOOL, launch.altered),
    FIELD(32, launch.shape),
};

/* The two times come out as the gap since the previous row, and the duration. */
static const struct field time_fields[] = {
    FIELD(64, time.launch),
    FIELD_AFTER(time.start_ns, time.end_ns), FIELD_AFTER(time.end_ns, time.start_ns),
    FIELD(32, time.kind), FIELD(STRING, time.name), FIELD(32, time.more),
};

static const struct field step_fields[] = {
    FIELD(64, step.index), FIELD(32, step.kind), FIELD(STRING, step.variant),
    FIELD(64, step.tokens),
    FIELD(BOOL, step.warm), FIELD(BOOL, step.examined), FIELD(BOOL, step.last),
    FIELD(64, step.shape), FIELD(32, step.thread),
    FIELD(32, step.detail), FIELD(64, step.launches), FIELD(64, step.wall_ns),
    FIELD(64, step.rest_ns), FIELD(BOOL, step.broken),
};

static const struct field check_fields[] = {
    FIELD(64, check.call), FIELD(64, check.step),
    FIELD(STRING, check.layer), FIELD(STRING, check.function),
    FIELD(STRING, check.input_type), FIELD(STRING, check.output_type),
    FIELD(STRING, check.compute_type), FIELD(STRING, check.epilogue),
    FIELD(64, check.m), FIELD(64, check.n), FIELD(64, check.k), FIELD(64, check.batch),
    FIELD(64, check.error_squares), FIELD(64, check.reference_squares),
    FIELD(64, check.max_abs), FIELD(64, check.max_ulp),
    FIELD(64, check.worst_batch), FIELD(64, check.worst_row), FIELD(64, check.worst_column),
    FIELD(64, check.nans), FIELD(64, check.infs), FIELD(64, check.nonfinite_wrong),
    FIELD(64, check.unequal), FIELD(64, check.beyond_bound),
    FIELD(64, check.launch), FIELD(64, check.first_launch),
    FIELD(STRING, check.op), FIELD(STRING, check.output), FIELD(STRING, check.twin),
    FIELD(STRING, check.sum_type), FIELD(64, check.compared), FIELD(64, check.tolerance_squares),
    FIELD(64, check.ulps[0]), FIELD(64, check.ulps[1]), FIELD(64, check.ulps[2]),
    FIELD(64, check.ulps[3]), FIELD(64, check.ulps[4]), FIELD(64, check.ulps[5]),
    FIELD(64, check.ulps[6]), FIELD(64, check.ulps[7]), FIELD(64, check.ulps[8]),
    FIELD(64, check.ulps[9]), FIELD(64, check.ulps[10]), FIELD(64, check.ulps[11]),
    FIELD(64, check.ulps[12]), FIELD(64, check.ulps[13]), FIELD(64, check.ulps[14]),
    FIELD(64, check.ulps[15]), FIELD(64, check.ulps[16]), FIELD(64, check.ulps[17]),
    FIELD(64, check.ulps[18]), FIELD(64, check.ulps[19]), FIELD(64, check.ulps[20]),
    FIELD(64, check.ulps[21]), FIELD(64, check.ulps[22]), FIELD(64, check.ulps[23]),
};

static const struct field rerun_fields[] = {
    FIELD(64, rerun.launch), FIELD(64, rerun.step), FIELD(STRING, rerun.layer),
    FIELD(64, rerun.changed_bytes), FIELD(BOOL, rerun.differs),
    FIELD(64, rerun.nans), FIELD(64, rerun.infs),
    FIELD(BOOL, rerun.unwritten_tested), FIELD(STRING, rerun.unwritten_output),
    FIELD(64, rerun.unwritten), FIELD(64, rerun.unwritten_at),
    FIELD(BOOL, rerun.inputs_tested), FIELD(STRING, rerun.changed_input),
    FIELD(64, rerun.changed_input_bytes), FIELD(64, rerun.changed_input_at),
    FIELD(BOOL, rerun.overrun_tested), FIELD(STRING, rerun.overrun_output),
    FIELD(64, rerun.overrun_bytes), FIELD(64, rerun.overrun_at),
};

static const struct field parameter_fields[] = {
    FIELD(STRING, parameter.kernel), FIELD(32, parameter.index),
    FIELD(32, parameter.offset), FIELD(32, parameter.bytes),
    FIELD(64, parameter.pointers), FIELD(64, parameter.value),
};

static const struct field sample_fields[] = {
    FIELD(64, sample.launch), FIELD(64, sample.duration_ns), FIELD(32, sample.state),
};

static const struct field skip_fields[] = {
    FIELD(64, skip.step), FIELD(64, skip.count), FIELD(64, skip.call), FIELD(32, skip.feature),
    FIELD(STRING, skip.layer), FIELD(STRING, skip.reason), FIELD(64, skip.launch),
};

static const struct field memory_fields[] = {
    FIELD(64, memory.step), FIELD(64, memory.bytes),
    FIELD(BOOL, memory.freed), FIELD(BOOL, memory.host),
};

static const struct field note_fields[] = {
    FIELD(STRING, note.text),
};

static const struct field totals_fields[] = {
    FIELD_TOTAL(totals.hooked_kernels), FIELD_TOTAL(totals.cupti_kernels),
    FIELD_TOTAL(totals.cupti_dropped), FIELD(BOOL, totals.timed), FIELD(BOOL, totals.cupti_taken),
};

static const struct field end_fields[] = {
    FIELD(64, end.dropped), FIELD(BOOL, end.continued),
};

static const struct field range_fields[] = {
    FIELD(32, range.id), FIELD(32, range.parent), FIELD(STRING, range.text),
};

static const struct field weight_fields[] = {
    FIELD(STRING, weight.layer), FIELD(STRING, weight.follower), FIELD(BOOL, weight.pointed_at),
};

static const struct field blame_fields[] = {
    FIELD(64, blame.step), FIELD(64, blame.first_launch), FIELD(64, blame.output),
    FIELD(STRING, blame.output_name), FIELD(STRING, blame.output_type),
    FIELD(64, blame.rows), FIELD(64, blame.columns),
    FIELD(BOOL, blame.is_logits), FIELD(BOOL, blame.reproduced),
    FIELD(64, blame.repeat_moved), FIELD(64, blame.noise_floor),
    FIELD(64, blame.replays), FIELD(64, blame.took_ns),
};

static const struct field source_fields[] = {
    FIELD(64, source.launch), FIELD(64, source.first_launch), FIELD(64, source.step),
    FIELD(STRING, source.function), FIELD(STRING, source.weight), FIELD(64, source.local_error),
    FIELD(BOOL, source.fails), FIELD(BOOL, source.altered),
    FIELD(64, source.noise), FIELD(64, source.noise_kl), FIELD(STRING, source.reason),
};

static const struct field probe_fields[] = {
    FIELD(64, probe.source), FIELD(32, probe.kind), FIELD(STRING, probe.format),
    FIELD(64, probe.size), FIELD(64, probe.gain), FIELD(64, probe.moved),
    FIELD(64, probe.kl), FIELD(64, probe.agreement), FIELD(BOOL, probe.followed),
};

static const struct field echo_fields[] = {
    FIELD(64, echo.source), FIELD(64, echo.at),
    FIELD(32, echo.tensor), FIELD(32, echo.kind), FIELD(32, echo.level),
};

static const struct field kept_fields[] = {
    FIELD(64, kept.step), FIELD(64, kept.source), FIELD(32, kept.tensor),
};

static const struct field what_if_fields[] = {
    FIELD(32, what_if.index), FIELD(STRING, what_if.text),
    FIELD_TOTAL(what_if.applied), FIELD_TOTAL(what_if.refused), FIELD(STRING, what_if.reason),
};

static const struct field discard_fields[] = {
    FIELD(64, discard.runs), FIELD(STRING, discard.reason),
};

static const struct field clocks_fields[] = {
    FIELD(32, clocks.device), FIELD(32, clocks.sm_mhz), FIELD(32, clocks.memory_mhz),
    FIELD(32, clocks.celsius), FIELD(32, clocks.milliwatts), FIELD(32, clocks.milliwatt_limit),
    FIELD(64, clocks.throttles), FIELD(STRING, clocks.driver), FIELD(BOOL, clocks.in_replay),
};

static const struct field calibration_fields[] = {
    FIELD(32, calibration.device), FIELD(64, calibration.hit_ns), FIELD(64, calibration.flushed_ns),
    FIELD(64, calibration.miss_ns), FIELD(64, calibration.flush_bytes),
    FIELD(BOOL, calibration.is_cold), FIELD(64, calibration.persisting_bytes),
    FIELD(64, calibration.timer_ns), FIELD(64, calibration.tick_ns),
    FIELD(64, calibration.interval), FIELD(BOOL, calibration.by_events),
};

static const struct field ceiling_fields[] = {
    FIELD(32, ceiling.device), FIELD(32, ceiling.unit), FIELD(64, ceiling.per_ns),
};

static const struct field work_fields[] = {
    FIELD(64, work.first_launch), FIELD(64, work.last_launch), FIELD(64, work.step),
    FIELD(32, work.device), FIELD(64, work.read_bytes), FIELD(64, work.written_bytes),
    FIELD(64, work.operations), FIELD(32, work.unit), FIELD(BOOL, work.may_do_less),
};

static const struct field span_fields[] = {
    FIELD(32, span.id), FIELD(64, span.step), FIELD(64, span.first_launch),
    FIELD(64, span.last_launch), FIELD(64, span.launches), FIELD(STRING, span.layer),
};

static const struct field span_time_fields[] = {
    FIELD(32, span_time.span), FIELD(32, span_time.state), FIELD(BOOL, span_time.as_graph),
    FIELD(64, span_time.duration_ns),
};

static const struct field candidate_fields[] = {
    FIELD(32, candidate.index), FIELD(STRING, candidate.name), FIELD(STRING, candidate.file),
    FIELD(64, candidate.least_effect), FIELD(STRING, candidate.fault),
};

static const struct field shape_fields[] = {
    FIELD(32, shape.id), FIELD(STRING, shape.function), FIELD(STRING, shape.sizes),
};

static const struct field trial_fields[] = {
    FIELD(32, trial.id), FIELD(32, trial.candidate), FIELD(32, trial.shape), FIELD(64, trial.step),
    FIELD(64, trial.first_launch), FIELD(64, trial.last_launch), FIELD(32, trial.outcome),
    FIELD(STRING, trial.reason), FIELD(64, trial.checked_runs), FIELD(BOOL, trial.poisoned),
    FIELD(BOOL, trial.by_op), FIELD(64, trial.error), FIELD(64, trial.own_error),
    FIELD(32, trial.rechecks), FIELD(STRING, trial.unrechecked),
};

static const struct field pair_fields[] = {
    FIELD(32, pair.trial), FIELD(32, pair.state), FIELD(BOOL, pair.candidate_first),
    FIELD(64, pair.own_ns), FIELD(64, pair.candidate_ns),
};

static const struct field act_fields[] = {
    FIELD(64, act.id), FIELD_AFTER(act.since, act.id), FIELD(64, act.host_ns), FIELD(32, act.kind),
    FIELD(32, act.thread), FIELD(32, act.stream), FIELD(32, act.device),
    FIELD(32, act.stream_kind), FIELD(32, act.footprint), FIELD_SPARSE(act.launch),
    FIELD_SPARSE(act.event), FIELD_SPARSE(act.start_event), FIELD_SPARSE(act.value),
    FIELD(BOOL, act.incidental),
};

static const struct field operand_fields[] = {
    FIELD(32, operand.footprint), FIELD(32, operand.role),
    FIELD(64, operand.address), FIELD(64, operand.bytes),
    FIELD(STRING, operand.type), FIELD(STRING, operand.compute),
};

static const struct field glimpse_fields[] = {
    FIELD(64, glimpse.act), FIELD(64, glimpse.address), FIELD(32, glimpse.bytes),
    FIELD(BOOL, glimpse.zeros), FIELD(BOOL, glimpse.uniform),
};

static const struct field cost_fields[] = {
    FIELD_TOTAL(cost.elapsed_ns), FIELD_TOTAL(cost.paused_ns), FIELD_TOTAL(cost.hook_ns),
    FIELD_TOTAL(cost.stamp_ns), FIELD_TOTAL(cost.first_ns), FIELD_TOTAL(cost.writer_ns),
    FIELD_TOTAL(cost.stamps), FIELD_TOTAL(cost.counted_kernels), FIELD_TOTAL(cost.counted_copies),
    FIELD_TOTAL(cost.counted_memsets), FIELD_TOTAL(cost.lost_steps), FIELD(64, cost.tick_ns),
    FIELD_TOTAL(cost.asked_ns),
};

static const struct field drops_fields[] = {
    FIELD_TOTAL(drops.records), FIELD_TOTAL(drops.launches), FIELD_TOTAL(drops.times),
    FIELD_TOTAL(drops.steps), FIELD_TOTAL(drops.kernels),
};
/* clang-format on */

_Static_assert(COUNT(launch_fields) <= TRACE_MAX_COLUMNS, "launches have the most columns");

static const struct layout layouts[] = {
    [TRACE_PROCESS] = LAYOUT(process, DEFINITIONS),
    [TRACE_DEVICE] = LAYOUT(device, DEFINITIONS),
    [TRACE_STRING] = LAYOUT(string, DEFINITIONS),
    [TRACE_MODULE] = LAYOUT(module, DEFINITIONS),
    [TRACE_STACK] = LAYOUT(stack, DEFINITIONS),
    [TRACE_LAUNCH] = LAYOUT(launch, COLUMNS),
    [TRACE_TIME] = LAYOUT(time, COLUMNS),
    [TRACE_STEP] = LAYOUT(step, SUMMARIES),
    [TRACE_CHECK] = LAYOUT(check, SUMMARIES),
    [TRACE_SAMPLE] = LAYOUT(sample, COLUMNS),
    [TRACE_SKIP] = LAYOUT(skip, SUMMARIES),
    [TRACE_MEMORY] = LAYOUT(memory, COLUMNS),
    [TRACE_NOTE] = LAYOUT(note, SUMMARIES),
    [TRACE_TOTALS] = LAYOUT(totals, SUMMARIES),
    [TRACE_END] = LAYOUT(end, SUMMARIES),
    [TRACE_RANGE] = LAYOUT(range, DEFINITIONS),
    [TRACE_WEIGHT] = LAYOUT(weight, DEFINITIONS),
    [TRACE_RERUN] = LAYOUT(rerun, SUMMARIES),
    [TRACE_PARAMETER] = LAYOUT(parameter, SUMMARIES),
    [TRACE_BLAME] = LAYOUT(blame, SUMMARIES),
    [TRACE_SOURCE] = LAYOUT(source, SUMMARIES),
    [TRACE_PROBE] = LAYOUT(probe, SUMMARIES),
    [TRACE_ECHO] = LAYOUT(echo, COLUMNS),
    [TRACE_KEPT] = LAYOUT(kept, SUMMARIES),
    [TRACE_WHAT_IF] = LAYOUT(what_if, SUMMARIES),
    [TRACE_DISCARD] = LAYOUT(discard, SUMMARIES),
    [TRACE_CLOCKS] = LAYOUT(clocks, SUMMARIES),
    [TRACE_CALIBRATION] = LAYOUT(calibration, SUMMARIES),
    [TRACE_CEILING] = LAYOUT(ceiling, SUMMARIES),
    [TRACE_WORK] = LAYOUT(work, SUMMARIES),
    [TRACE_SPAN] = LAYOUT(span, DEFINITIONS),
    [TRACE_SPAN_TIME] = LAYOUT(span_time, COLUMNS),
    [TRACE_CANDIDATE] = LAYOUT(candidate, SUMMARIES),
    [TRACE_SHAPE] = LAYOUT(shape, DEFINITIONS),
    [TRACE_TRIAL] = LAYOUT(trial, SUMMARIES),
    [TRACE_PAIR] = LAYOUT(pair, COLUMNS),
    [TRACE_ACT] = LAYOUT(act, COLUMNS),
    [TRACE_OPERAND] = LAYOUT(operand, COLUMNS),
    [TRACE_GLIMPSE] = LAYOUT(glimpse, COLUMNS),
    [TRACE_COST] = LAYOUT(cost, SUMMARIES),
    [TRACE_DROPS] = LAYOUT(drops, SUMMARIES),
};

const struct layout *layout_find(uint64_t tag)
{
    return tag < COUNT(layouts) && layouts[tag].name ? &layouts[tag] : NULL;
}

struct file_header file_header_make(void)
{
    struct file_header header = {.version = htole32(TRACE_VERSION)};
    memcpy(header.magic, TRACE_MAGIC, sizeof header.magic);
    return header;
}

static uint32_t checksum(const void *data, size_t size)
{
    return htole32(XXH32(data, size, 0));
}

struct frame_header frame_header_make(const void *body, uint32_t size)
{
    struct frame_header header = {.size = htole32(size), .body_checksum = checksum(body, size)};
    header.header_checksum = checksum(&header, offsetof(struct frame_header, header_checksum));
    return header;
}

bool frame_header_is_intact(const struct frame_header *header)
{
    return header->header_checksum ==
           checksum(header, offsetof(struct frame_header, header_checksum));
}

bool frame_body_is_intact(const struct frame_header *header, const void *body)
{
    return header->body_checksum == checksum(body, le32toh(header->size));
}
