#include "analyzer/render.h"

#include "analyzer/demangle.h"
#include "analyzer/labels.h"
#include "analyzer/steps.h"
#include "analyzer/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define NAME_WIDTH 52
#define VARIANT_WIDTH 36
#define MAX_PROCESSES 4
#define MAX_GROUP_LINES 12
#define MAX_GROUP_TABLES 4
#define MAX_STACKS 20
#define MAX_FRAMES 8
#define FRAME_INDENT 4

struct line {
    const struct row *row;
    char *label;
    const struct cell *cell; /* in the group being printed */
    bool printed, main_cell_printed;
};

struct heading {
    const struct group *group;
    uint32_t number;
    char *title;
};

struct table {
    const struct summary *summary;
    const struct view *view;
    VECTOR(struct line) lines;
    VECTOR(struct heading) headings; /* one for each group */
};

static void table_label_rows(struct table *table)
{
    row_list rows = view_list(table->view);
    struct label *labels = memory_zeroed(rows.count, sizeof *labels);
    for (size_t i = 0; i < rows.count; i++) {
        const struct row *row = rows.items[i];
        labels[i] = (struct label){row->name, .cxx = row->symbol && row->symbol != row->name};
    }
    labels_make(labels, rows.count, NAME_WIDTH);
    for (size_t i = 0; i < rows.count; i++)
        *VECTOR_PUSH(table->lines) = (struct line){.row = rows.items[i], .label = labels[i].text};
    free(labels);
    free(rows.items);
}

static void table_label_groups(struct table *table)
{
    const group_list *groups = &table->summary->groups;
    VECTOR(struct label) labels = {0};
    VECTOR_EACH (group, *groups) {
        char *name = demangle_full(group->variant ? group->variant : step_kind_label(group->kind));
        bool cxx = group->variant && strcmp(name, group->variant) != 0;
        *VECTOR_PUSH(labels) = (struct label){name, .cxx = cxx};
    }
    labels_make(labels.items, labels.count, VARIANT_WIDTH);
    for (uint32_t i = 0; i < labels.count; i++) {
        const struct group *group = &groups->items[i];
        const char *kind = step_kind_label(group->kind);
        char *title = group->variant ? string_format("%s (%s)", kind, labels.items[i].text)
                                     : string_format("%s", kind);
        *VECTOR_PUSH(table->headings) = (struct heading){group, i, title};
        free((char *)labels.items[i].name);
        free(labels.items[i].text);
    }
    free(labels.items);
}

static int heading_compare_number(const void *a, const void *b)
{
    return COMPARE(((const struct heading *)a)->number, ((const struct heading *)b)->number);
}

static int heading_compare_size(const void *left, const void *right)
{
    const struct group *a = ((const struct heading *)left)->group;
    const struct group *b = ((const struct heading *)right)->group;
    if (a->busy_ns != b->busy_ns)
        return COMPARE(b->busy_ns, a->busy_ns);
    if (a->counted != b->counted)
        return COMPARE(b->counted, a->counted);
    return a->steps != b->steps ? COMPARE(b->steps, a->steps) : COMPARE(a, b);
}

/* Moves the largest groups to the front, in the order they began, and returns how many of them
 * there are. `left_out` gets the number of others that have steps of the sort asked for. */
static size_t table_pick_groups(struct table *table, bool counted, size_t limit, size_t *left_out)
{
    size_t count = 0;
    VECTOR_EACH (heading, table->headings)
        count += (counted ? heading->group->counted : heading->group->steps) > 0;
    size_t picked = MIN(count, limit);
    VECTOR_SORT(table->headings, heading_compare_size);
    array_sort(table->headings.items, picked, sizeof(struct heading), heading_compare_number);
    *left_out = count - picked;
    return picked;
}

static void process_print(const struct process *process)
{
    size_t devices = process->devices.count;
    const char *device = devices ? process->devices.items[0].name : NULL;
    char *others = string_format(" and %zu more", devices - 1);
    text_print_line(0, "%s (pid %" PRIu64 "%s%s)%s%s%s", process->program ? process->program : "?",
                    process->pid, process->host ? " on " : "", process->host ? process->host : "",
                    device ? ", " : "", device ? device : "", devices > 1 ? others : "");
    free(others);
}

static void header_print(const struct summary *summary)
{
    for (size_t i = 0; i < MIN(summary->processes.count, MAX_PROCESSES); i++)
        process_print(&summary->processes.items[i]);
    if (summary->processes.count > MAX_PROCESSES)
        text_print_line(0, "and %zu more", summary->processes.count - MAX_PROCESSES);
    text_print_line(0,
                    "kernels: %s hooked, %s seen by CUPTI; copies: %s; memsets: %s; "
                    "allocations: %s",
                    figure_count(summary->hooked_kernels).text,
                    figure_count(summary->cupti_kernels).text, figure_count(summary->copies).text,
                    figure_count(summary->memsets).text, figure_count(summary->allocations).text);
    if (summary->busy_ns)
        text_print_line(0, "GPU time: %s in named layers, %s checked",
                        figure_share(summary->named_ns, summary->busy_ns).text,
                        figure_share(summary->checked_ns, summary->busy_ns).text);
}

static void table_print_step_kinds(struct table *table)
{
    size_t left_out, picked = table_pick_groups(table, false, MAX_GROUP_LINES, &left_out);
    if (picked)
        printf("\n%-*s %8s %8s %8s %8s\n", NAME_WIDTH, "steps", "count", "timed", "examined",
               "median");
    for (size_t i = 0; i < picked; i++) {
        const struct group *group = table->headings.items[i].group;
        text_print_cell(table->headings.items[i].title, NAME_WIDTH);
        printf(" %8" PRIu64 " %8" PRIu64 " %8" PRIu64 " %8s\n", group->steps, group->timed,
               group->examined, figure_duration(median_or_unmeasured(&group->spans_ns)).text);
    }
    if (left_out)
        text_print_line(0, "and %zu smaller kind%s", left_out, plural(left_out));
}

static void table_print_steps(const struct table *table)
{
    const struct summary *summary = table->summary;
    printf("\n%8s %8s  %-10s %8s %8s %9s %9s\n", "pid", "step", "kind", "tokens", "launches",
           "wall", "idle");
    VECTOR_EACH (step, summary->steps) {
        const struct trace_step *record = &step->record;
        printf("%8" PRIu64 " %8" PRIu64 "  %-10s %8s %8" PRIu64 " %9s %9s%s%s%s%s\n", step->pid,
               record->index, step_kind_label(record->kind),
               figure_count(record->tokens ? record->tokens : UNMEASURED).text, step->kernels,
               figure_duration(step->wall_ns).text, figure_duration(step->idle_ns).text,
               step->timed ? "  timed" : "",
               record->warm || record->kind == STEP_UNFINISHED ? "" : "  cold",
               record->examined ? "  examined" : "", record->last ? "  last" : "");
    }
}

static void table_print_columns(const struct table *table)
{
    printf("%-*s %6s %8s %6s %7s %7s %8s\n", NAME_WIDTH, view_kind_name(table->view->kind), "count",
           "time", "share", "cold", "hot", "error");
}

static struct figure figure_mean(uint64_t total, uint64_t steps)
{
    struct figure figure = {"-"};
    if (steps && total % steps == 0)
        snprintf(figure.text, sizeof figure.text, "%" PRIu64, total / steps);
    else if (steps)
        snprintf(figure.text, sizeof figure.text, total < steps ? "%.2g" : "%.1f",
                 (double)total / (double)steps);
    return figure;
}

/* The row's name is its innermost frame worth showing, so the callers start after that. */
static void row_print_frames(const struct row *row)
{
    size_t first = 0;
    while (first < row->frames.count && row->frames.items[first++] != row->name)
        continue;
    for (size_t i = first; i < MIN(row->frames.count, first + MAX_FRAMES); i++) {
        char *frame = text_escape(row->frames.items[i]);
        char *fitted = text_elide(frame, TEXT_COLUMNS - FRAME_INDENT);
        printf("%*s%s\n", FRAME_INDENT, "", fitted);
        free(fitted);
        free(frame);
    }
}

static void line_print(struct line *line, const group_list *groups)
{
    const struct cell *cell = line->cell;
    const struct group *group = cell && cell->order ? &groups->items[cell->group] : NULL;
    const struct errors *errors = &line->row->errors;
    struct step_figures step = cell_figures(cell, groups);
    bool timed = group && step.time_ns != UNMEASURED;
    text_print_cell(line->label, NAME_WIDTH);
    printf(" %6s %8s %6s %7s %7s %8s\n",
           (group ? figure_mean(cell->launches, group->counted) : figure_count(step.launches)).text,
           figure_duration(step.time_ns).text,
           timed ? figure_share(cell->time_ns, group->busy_ns + group->idle_ns).text : "-",
           figure_duration(step.replay_ns[TRACE_COLD]).text,
           figure_duration(step.replay_ns[TRACE_HOT]).text,
           errors->checks ? figure_error(errors->local_error).text : "-");
    row_print_frames(line->row);
    line->printed = true;
    line->main_cell_printed |= cell == row_main_cell(line->row, groups);
}

static void sum_print(const char *name, const char *launches, uint64_t time_ns,
                      const struct group *group)
{
    printf("%-*s %6s %8s %6s\n", NAME_WIDTH, name, launches,
           figure_duration(mean_per_step(time_ns, group->timed)).text,
           figure_share(time_ns, group->busy_ns + group->idle_ns).text);
}

static void heading_print(const struct heading *heading)
{
    const struct group *group = heading->group;
    uint64_t steps = group->timed ? group->timed : group->counted;
    putchar('\n');
    text_print_line(0, "%s: per step, over %" PRIu64 " step%s", heading->title, steps,
                    plural(steps));
    if (group->timed_cold)
        text_print_line(2, "Includes a cold step: first use of kernels and memory slows it.");
    if (group->timed_examined)
        text_print_line(2, "Includes an examined step: kshim's own pauses show as idle time.");
    if (group->timed_last)
        text_print_line(2, "Includes the last step, which holds whatever followed the loop.");
}

static int line_compare_order(const void *left, const void *right)
{
    const struct line *const *a = left, *const *b = right;
    return COMPARE((*a)->cell->order, (*b)->cell->order);
}

static int line_compare_time(const void *left, const void *right)
{
    const struct line *const *a = left, *const *b = right;
    int by_time = COMPARE((*b)->cell->time_ns, (*a)->cell->time_ns);
    return by_time ? by_time : line_compare_order(left, right);
}

/* A stack takes many lines, so only the slowest are shown. */
static void table_print_group(struct table *table, const struct heading *heading)
{
    const struct group *group = heading->group;
    bool stacks = table->view->kind == BY_STACK;
    VECTOR(struct line *) lines = {0};
    VECTOR_EACH (line, table->lines) {
        line->cell = row_find_cell(line->row, heading->number);
        if (line->cell && line->cell->order)
            *VECTOR_PUSH(lines) = line;
    }
    VECTOR_SORT(lines, stacks ? line_compare_time : line_compare_order);
    heading_print(heading);
    table_print_columns(table);
    uint64_t launches = 0, unshown_ns = 0;
    for (size_t i = 0; i < lines.count; i++) {
        launches += lines.items[i]->cell->launches;
        if (stacks && i >= MAX_STACKS)
            unshown_ns += lines.items[i]->cell->time_ns;
        else
            line_print(lines.items[i], &table->summary->groups);
    }
    if (stacks && lines.count > MAX_STACKS)
        sum_print("(other stacks)", "", unshown_ns, group);
    sum_print("idle", "", group->idle_ns, group);
    sum_print("total", figure_mean(launches, group->counted).text, group->busy_ns + group->idle_ns,
              group);
    free(lines.items);
}

/* No measurement is hidden, even if the step it was made in has no table above. */
static void table_print_rest(struct table *table)
{
    bool begun = false;
    VECTOR_EACH (line, table->lines) {
        line->cell = row_main_cell(line->row, &table->summary->groups);
        bool sampled = line->cell && line->cell->replay_launches.count;
        bool owes_times = sampled && !line->main_cell_printed;
        bool owes_error = line->row->errors.checks && !line->printed;
        if (!owes_times && !owes_error)
            continue;
        if (!begun) {
            puts("\nalso measured");
            table_print_columns(table);
        }
        begun = true;
        line_print(line, &table->summary->groups);
    }
}

static void table_print_rows(struct table *table)
{
    size_t left_out, picked = table_pick_groups(table, true, MAX_GROUP_TABLES, &left_out);
    table_label_rows(table);
    for (size_t i = 0; i < picked; i++)
        table_print_group(table, &table->headings.items[i]);
    if (left_out)
        printf("\nNot shown: %zu smaller kind%s of step. --at N shows any step.\n", left_out,
               plural(left_out));
    table_print_rest(table);
}

void table_print(const struct summary *summary)
{
    enum view_kind by = summary->chosen.kind;
    struct table table = {summary, .view = by == BY_LAYER ? &summary->layers : &summary->chosen};
    table_label_groups(&table);
    header_print(summary);
    table_print_step_kinds(&table);
    if (by == BY_STEP)
        table_print_steps(&table);
    else
        table_print_rows(&table);
    VECTOR_EACH (line, table.lines)
        free(line->label);
    VECTOR_EACH (heading, table.headings)
        free(heading->title);
    free(table.lines.items);
    free(table.headings.items);
}
