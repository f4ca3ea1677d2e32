/* The Prometheus file, as the official parser reads it, against the trace and its report. */
#include "tests/host/configured.h"
#include "tests/host/server.h"
#include "traces/settings.h"

#include <glob.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define METRICS "KSHIM_METRICS=m.prom "
#define PYTHON "/usr/bin/python3"
#define NO_PARSER 77
#define LAYER_TIME "kshim_layer_seconds_total"

#define FOR_SAMPLES(sample, samples, wanted)                                                       \
    for (size_t at = 0; at < json_array_size(samples); at++)                                       \
        for (const json_t *(sample) = json_array_get(samples, at);                                 \
             (sample) && strcmp(text_at(sample, "name"), wanted) == 0; (sample) = NULL)

/* All the files of its folder, as one scrape. */
static json_t *scrape(const struct run *run)
{
    char paths[400] = "";
    size_t length = 0;
    glob_t found;
    assert_int_equal(glob(path_in(run, "*.prom").text, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        length += snprintf(paths + length, sizeof paths - length, " %s", found.gl_pathv[i]);
    globfree(&found);
    const struct run *parser = run_tool(PYTHON " " READ_METRICS "%s", paths);
    if (parser->status == NO_PARSER || access(PYTHON, X_OK) != 0)
        skip();
    return json_of(parser);
}

static double value_at(const json_t *sample)
{
    return json_number_value(json_object_get(sample, "value"));
}

/* The sum of those with that label, or of all if it is null. NaN if there are none. */
static double sum_of(const json_t *samples, const char *name, const char *label, const char *text)
{
    double sum = NAN;
    FOR_SAMPLES (sample, samples, name)
        if (!label || strcmp(text_at(sample, label), text) == 0)
            sum = (isnan(sum) ? 0 : sum) + value_at(sample);
    return sum;
}

static double total_of(const json_t *samples, const char *name)
{
    return sum_of(samples, name, NULL, NULL);
}

static size_t count_of(const json_t *samples, const char *name)
{
    size_t count = 0;
    FOR_SAMPLES (sample, samples, name)
        count++;
    return count;
}

static void assert_near(double value, double expected, const char *what)
{
    if (!(fabs(value - expected) <= 1e-8 * fabs(expected)))
        fail_msg("%s is %.10g, not %.10g", what, value, expected);
}

static json_t *layers_reported(const struct run *run, const char *options)
{
    const char *trace = basename(trace_of(run)->file);
    const struct run *report =
        run_tool(KSHIM_PROGRAM " report --json %s%s", path_in(run, trace).text, options);
    return json_object_get(json_of(report), "layers");
}

/* 0 if it has no time of its own. */
static double seconds_of_layer(const json_t *layer)
{
    return json_number_value(json_object_get(layer, "time_ns")) / 1e9;
}

static double seconds_reported(const json_t *layers)
{
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(layers); i++)
        seconds += seconds_of_layer(json_array_get(layers, i));
    return seconds;
}

/* Returns how many layers the report has. */
static size_t assert_times_reported(const struct run *run, const json_t *samples)
{
    const json_t *layers = layers_reported(run, " --at decode"), *layer;
    size_t named = 0, i;
    json_array_foreach (layers, i, layer) {
        double seconds = seconds_of_layer(layer);
        const char *name = text_at(layer, "name");
        if (strcmp(text_at(layer, "named_by"), "none") == 0)
            continue;
        named++;
        double sum = sum_of(samples, LAYER_TIME, "layer", name);
        assert_near(isnan(sum) ? 0 : sum, seconds, name);
    }
    assert_near(total_of(samples, LAYER_TIME), seconds_reported(layers), "the sum");
    return named;
}

TEST(each_layer_has_the_time_that_the_report_gives_it)
{
    static const char *const commands[] = {METRICS "linked steered brief",
                                           METRICS SAMPLED "linked steered brief",
                                           METRICS SAMPLED "linked steered brief graph"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        const struct run *run = run_both(commands[i]);
        const json_t *samples = scrape(run);
        assert_int_equal(assert_times_reported(run, samples), 2 * SERVED_MATRICES);
        size_t timed = 0;
        FOR_RECORDS (record, trace_of(run), TRACE_STEP)
            timed += record->step.warm && !record->step.last;
        assert_near(sum_of(samples, "kshim_timed_steps_total", "kind", "decode"), (double)timed,
                    "timed steps");
        assert_near(total_of(samples, "kshim_launches_total"),
                    (double)trace_count(trace_of(run), TRACE_LAUNCH), "launches");
        assert_true(total_of(samples, "kshim_running") == 0);
        assert_int_equal(count_of(samples, "kshim_layer_error_ratio"), 0);
        assert_int_equal(count_of(samples, "kshim_cost_seconds_total"), i ? 3 : 0);
        assert_string_equal(run->err, "");
    }
}

TEST(a_graph_that_was_timed_whole_is_not_given_to_any_layer)
{
    const struct run *run = run_both(METRICS SAMPLED "linked steered brief graph for_device");
    size_t joints = 0;
    FOR_RECORDS (record, trace_of(run), TRACE_TIME)
        joints += record->time.more > 0;
    assert_true(joints > 0);
    const json_t *samples = scrape(run);
    assert_int_equal(count_of(samples, LAYER_TIME), 1);
    assert_near(sum_of(samples, LAYER_TIME, "layer", "(several)"),
                seconds_reported(layers_reported(run, "")), "the graph");
}

TEST(every_step_is_in_the_histogram_though_few_are_sampled)
{
    struct run *server = server_start(METRICS SAMPLED "KSHIM_BUDGET=0% linked steered", 1);
    for (int tries = 0; integer_at(ctl_json(server, "status"), "steps") < 200; tries++)
        assert_true(tries < 20);
    server_stop(server);
    const json_t *samples = scrape(server);
    const struct trace *trace = trace_of(server);
    double steps = 0, seconds = 0;
    FOR_RECORDS (record, trace, TRACE_STEP) {
        bool counts = record->step.kind == TRACE_DECODE && !record->step.last;
        steps += counts;
        seconds += counts ? (double)record->step.wall_ns / 1e9 : 0;
    }
    assert_true(total_of(samples, "kshim_timed_steps_total") < steps / 2);
    assert_near(total_of(samples, "kshim_step_latency_seconds_count"), steps, "the count");
    assert_near(total_of(samples, "kshim_step_latency_seconds_sum"), seconds, "the sum");
    assert_true(count_of(samples, "kshim_step_latency_seconds_bucket") > 10);
    FOR_SAMPLES (bucket, samples, "kshim_step_latency_seconds_bucket") {
        double bound_ns = strtod(text_at(bucket, "le"), NULL) * 1e9 + 0.5, below = 0;
        FOR_RECORDS (record, trace, TRACE_STEP)
            below += record->step.kind == TRACE_DECODE && !record->step.last &&
                     (double)record->step.wall_ns <= bound_ns;
        assert_near(value_at(bucket), below, text_at(bucket, "le"));
    }
}

TEST(errors_are_those_of_the_report_under_its_names)
{
    char command[512];
    snprintf(command, sizeof command, METRICS "KSHIM_SHADOW=1 KSHIM_CONFIG=%s linked steered brief",
             scratch_file(".yaml", HALVE_RULE("4")));
    const struct run *run = run_both(command);
    const json_t *samples = scrape(run), *layers = layers_reported(run, ""), *layer;
    size_t checked = 0, i;
    json_array_foreach (layers, i, layer) {
        const char *name = text_at(layer, "name");
        const json_t *error = json_object_get(layer, "local_error");
        if (json_is_null(error))
            continue;
        checked++;
        assert_near(sum_of(samples, "kshim_layer_error_ratio", "layer", name),
                    json_number_value(error), name);
    }
    assert_int_equal(checked, 2 * SERVED_MATRICES);
    assert_near(sum_of(samples, "kshim_layer_error_ratio", "layer", "net.1.mlp"), 1, "halve's");
    assert_near(total_of(samples, "kshim_layer_checks_total"), 2 * SERVED_MATRICES, "checks");
    assert_near(total_of(samples, "kshim_layer_failed_checks_total"), SERVED_MATRICES, "failures");
    assert_true(sum_of(samples, "kshim_layer_failed_checks_total", "layer", "net.1.mlp.up") == 0);
}

TEST(a_live_file_shows_what_ctl_has_done)
{
    struct run *server = server_start(METRICS SAMPLED "linked steered", 1);
    assert_string_equal(text_at(ctl_json(server, "shadow 2 --wait"), "metrics"),
                        path_in(server, "m.prom").text);
    assert_int_equal(ctl(server->pid, "pause")->status, 0);
    const json_t *samples = scrape(server);
    assert_near(total_of(samples, "kshim_layer_checks_total"), 2 * SERVED_MATRICES, "checks");
    assert_near(total_of(samples, "kshim_running") + total_of(samples, "kshim_paused"), 2, "flags");
    struct stat status;
    assert_int_equal(stat(path_in(server, "m.prom").text, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0644);
    server_stop(server);
}

TEST(ranges_name_layers_as_in_the_report_and_requests_do_not)
{
    const struct run *run = run_both(METRICS "linked steered brief ranges");
    const json_t *samples = scrape(run);
    assert_int_equal(assert_times_reported(run, samples), SERVED_MATRICES);
    assert_true(sum_of(samples, LAYER_TIME, "layer", "block 1/down") > 0);
    assert_int_equal(count_of(samples, LAYER_TIME), SERVED_MATRICES + 1);
}

TEST(names_stay_text)
{
    static const char *const names[] = {"block 0/a \"b\"} 1", "block 0/c\nd", "block 1/e\\",
                                        "block 1/f\\xff\\x0d", "block 2/\u00e9\u20ac"};
    const struct run *run = run_both(METRICS "linked steered brief ranges odd");
    const json_t *samples = scrape(run);
    for (size_t i = 0; i < COUNT(names); i++)
        if (!(sum_of(samples, LAYER_TIME, "layer", names[i]) > 0))
            fail_msg("there is no %s", names[i]);
}

TEST(the_number_of_series_is_bounded_and_no_time_is_lost)
{
    const struct run *run = run_both(METRICS "linked steered brief ranges many");
    const json_t *samples = scrape(run);
    assert_in_range(count_of(samples, LAYER_TIME), 1000, 2051);
    assert_true(sum_of(samples, LAYER_TIME, "layer", "(other)") > 0);
    assert_near(total_of(samples, LAYER_TIME), seconds_reported(layers_reported(run, "")),
                "the sum");
}

TEST(numbers_ignore_the_programs_locale)
{
    char command[512];
    const struct run *maker = run_tool("/usr/bin/localedef -c -i %s ./comma",
                                       scratch_file(".def", "LC_NUMERIC\ndecimal_point \",\"\n"
                                                            "thousands_sep \".\"\ngrouping 3\n"
                                                            "END LC_NUMERIC\n"));
    if (access(path_in(maker, "comma/LC_NUMERIC").text, R_OK) != 0)
        skip();
    snprintf(command, sizeof command,
             "LOCPATH=%s LC_NUMERIC=comma " METRICS "KSHIM_SHADOW=1 linked steered brief locale",
             maker->folder);
    const struct run *run = run_both(command);
    const json_t *samples = scrape(run);
    double error = sum_of(samples, "kshim_layer_error_ratio", "layer", "net.0.mlp.up");
    assert_true(error > 0 && error < 1e-6);
    assert_int_equal(assert_times_reported(run, samples), 2 * SERVED_MATRICES);
}

TEST(workers_that_are_given_one_path_share_no_file_or_series)
{
    struct run *server = server_start(METRICS SAMPLED "linked steered workers", 2);
    assert_int_equal(ctl(server->pid, "flush")->status, 0);
    server_stop(server);
    const json_t *samples = scrape(server);
    assert_true(sum_of(samples, LAYER_TIME, "worker", "m") > 0);
    assert_true(sum_of(samples, LAYER_TIME, "worker", "m.1") > 0);
    glob_t hidden;
    assert_int_equal(glob(path_in(server, ".m*").text, 0, NULL, &hidden), GLOB_NOMATCH);
}

TEST(a_killed_servers_file_goes_to_its_successor_though_its_child_lives)
{
    char command[512], pid[16];
    struct run *first = server_start(METRICS "linked steered idle forks", 1);
    assert_int_equal(ctl(first->pid, "flush")->status, 0);
    kill(first->pid, SIGKILL);
    run_finish(first);
    snprintf(command, sizeof command, "KSHIM_METRICS=%s/m.prom linked steered brief",
             first->folder);
    const struct run *second = run_shimmed(command);
    kill((pid_t)measure_of(first, "child", ""), SIGKILL);
    snprintf(pid, sizeof pid, "%d", second->pid);
    const json_t *samples = scrape(first);
    assert_int_equal(count_of(samples, "kshim_info"), 1);
    assert_true(sum_of(samples, "kshim_info", "pid", pid) == 1);
}

TEST(the_path_takes_the_patterns_of_a_trace)
{
    char name[64];
    const struct run *run = run_shimmed("RANK=3 KSHIM_METRICS=r%r.%p.prom linked steered brief");
    const json_t *samples = scrape(run);
    snprintf(name, sizeof name, "r3.%d", run->pid);
    assert_true(sum_of(samples, "kshim_info", "worker", name) == 1);
    assert_true(sum_of(samples, "kshim_info", "rank", "3") == 1);
}

TEST(a_missing_folder_costs_one_line_and_may_come_later)
{
    struct run *server = server_start("KSHIM_METRICS=later/m.prom linked steered idle", 1);
    assert_string_equal(text_at(ctl_json(server, "flush"), "metrics"), "");
    assert_string_equal(text_at(ctl_json(server, "flush"), "metrics"), "");
    assert_int_equal(mkdir(path_in(server, "later").text, 0700), 0);
    assert_int_equal(access(text_at(ctl_json(server, "flush"), "metrics"), R_OK), 0);
    server_stop(server);
    assert_one_line(server, "later/m.prom: No such file or directory");
    assert_non_null(trace_of(server));
}

TEST(a_file_that_is_not_kshims_is_left_alone)
{
    char command[512];
    struct stat status;
    const char *path = scratch_file(".prom", "precious 1\n");
    snprintf(command, sizeof command, "KSHIM_METRICS=%s linked steered brief", path);
    assert_one_line(run_both(command), "it exists, and is not kshim's");
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_size, strlen("precious 1\n"));
}

TEST(a_file_that_takes_the_place_of_the_metrics_is_left_alone)
{
    struct stat status;
    struct run *server = server_start(METRICS "linked steered idle", 1);
    ctl_json(server, "flush"); /* and the next update is a second away */
    file_put(path_in(server, "m.prom").text, "precious 1\n");
    ctl_json(server, "flush");
    server_stop(server);
    assert_one_line(server, "m.prom: it exists, and is not kshim's");
    assert_int_equal(stat(path_in(server, "m.prom").text, &status), 0);
    assert_int_equal(status.st_size, strlen("precious 1\n"));
}
