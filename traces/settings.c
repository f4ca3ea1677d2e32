#include "traces/settings.h"

#include "kernels/alter.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A loop of no known kind is waiting for input if it rests longer than this, and than it runs. */
#define LONGEST_REST_NS 1000000

struct unit {
    const char *suffix;
    double factor;
};

static const char *const kind_names[] = {"startup", "prefill", "decode", "other"};

const char *step_kind_name(uint32_t kind)
{
    return kind <= TRACE_OTHER ? kind_names[kind] : "unknown";
}

static bool word_is(const char *word, size_t length, const char *expected)
{
    return length == strlen(expected) && memcmp(word, expected, length) == 0;
}

static bool number_parse(uint64_t *number, const char *text)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

/* Digits are read by hand because strtod follows the host program's locale. */
static const char *decimal_scan(double *value, const char *text)
{
    double place = 1;
    for (*value = 0; isdigit((unsigned char)*text); text++)
        *value = *value * 10 + (*text - '0');
    if (*text == '.')
        for (text++; isdigit((unsigned char)*text); text++)
            *value += (*text - '0') * (place /= 10);
    return text;
}

static bool quantity_parse(uint64_t *quantity, const char *text, const struct unit *units)
{
    double value;
    text = decimal_scan(&value, text);
    for (; units->suffix; units++) {
        double scaled = value * units->factor;
        if (strcasecmp(text, units->suffix) == 0 && scaled >= 1 && scaled < 1e18) {
            *quantity = (uint64_t)(scaled + 0.5);
            return true;
        }
    }
    return false;
}

static bool switch_parse(bool *on, const char *text)
{
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *on = i % 2;
            return true;
        }
    }
    return false;
}

static bool path_parse(char path[PATH_MAX], const char *text)
{
    size_t length = strlen(text);
    if (!length || length >= PATH_MAX)
        return false;
    memcpy(path, text, length + 1);
    return true;
}

bool step_selector_parse(struct step_selector *selector, const char *text)
{
    struct step_selector parsed = {.choice = STEP_DEFAULT};
    size_t length = strcspn(text, ":");
    if (strcmp(text, "all") == 0)
        parsed.choice = STEP_ALL;
    else if (number_parse(&parsed.number, text))
        parsed.choice = STEP_NUMBER;
    for (enum trace_step_kind kind = TRACE_PREFILL; kind <= TRACE_OTHER; kind++) {
        if (!word_is(text, length, kind_names[kind]))
            continue;
        if (text[length] && !number_parse(&parsed.number, text + length + 1))
            return false;
        parsed.choice = text[length] ? STEP_KIND_NUMBER : STEP_KIND;
        parsed.kind = kind;
    }
    if (parsed.choice == STEP_DEFAULT)
        return false;
    *selector = parsed;
    return true;
}

static bool output_parse(struct settings *settings, const char *value)
{
    return path_parse(settings->output, value);
}

static bool weights_parse(struct settings *settings, const char *value)
{
    return path_parse(settings->weights, value);
}

static bool config_parse(struct settings *settings, const char *value)
{
    return path_parse(settings->config_file, value);
}

static bool manifest_parse(struct settings *settings, const char *value)
{
    return path_parse(settings->manifest, value);
}

static bool full_parse(struct settings *settings, const char *value)
{
    return switch_parse(&settings->full, value);
}

static bool shadow_parse(struct settings *settings, const char *value)
{
    return switch_parse(&settings->shadow, value);
}

/* A bit for each word of the list, by its place among `words`. 0 if one is not there. */
static uint32_t words_parse(const char *list, const char *const *words, size_t count)
{
    uint32_t bits = 0;
    do {
        size_t length = strcspn(list, ","), i = 0;
        while (i < count && !word_is(list, length, words[i]))
            i++;
        if (i == count)
            return 0;
        bits |= 1U << i;
        list += length;
    } while (*list++);
    return bits;
}

static bool cache_parse(struct settings *settings, const char *value)
{
    static const char *const words[] = {[TRACE_COLD] = "cold", [TRACE_HOT] = "hot"};
    uint32_t states = words_parse(value, words, COUNT(words));
    if (states) {
        settings->cold = states & 1U << TRACE_COLD;
        settings->hot = states & 1U << TRACE_HOT;
    }
    return states;
}

static bool scope_parse(struct settings *settings, const char *value)
{
    static const char *const words[] = {"launch", "layer", "step"};
    uint32_t scopes = words_parse(value, words, COUNT(words));
    if (scopes)
        settings->scopes = scopes;
    return scopes;
}

static bool blame_parse(struct settings *settings, const char *value)
{
    return switch_parse(&settings->blame, value);
}

static bool audit_parse(struct settings *settings, const char *value)
{
    return switch_parse(&settings->audit, value);
}

static bool precision_parse(struct settings *settings, const char *value)
{
#define X(id, name, group, largest) name,
    static const char *const words[] = {PRECISIONS(X)};
#undef X
    uint32_t precisions = words_parse(value, words, COUNT(words)) << (PRECISION_NONE + 1);
    if (precisions) {
        settings->precisions = precisions;
        settings->blame = true;
    }
    return precisions;
}

static bool at_parse(struct settings *settings, const char *value)
{
    return step_selector_parse(&settings->at, value);
}

bool settings_parse_time(uint64_t *ns, const char *text)
{
    static const struct unit units[] = {{"ms", 1e6},   {"s", 1e9},     {"min", 6e10},
                                        {"h", 3.6e12}, {"d", 8.64e13}, {NULL, 0}};
    return quantity_parse(ns, text, units);
}

static bool size_parse(uint64_t *bytes, const char *text)
{
    static const struct unit units[] = {{"K", 0x1p10}, {"M", 0x1p20}, {"G", 0x1p30}, {NULL, 0}};
    return quantity_parse(bytes, text, units);
}

static bool max_pause_parse(struct settings *settings, const char *value)
{
    return settings_parse_time(&settings->max_pause_ns, value);
}

static bool max_memory_parse(struct settings *settings, const char *value)
{
    return size_parse(&settings->max_memory, value);
}

static bool budget_parse(struct settings *settings, const char *value)
{
    double percent;
    bool valid = strcmp(decimal_scan(&percent, value), "%") == 0 && strpbrk(value, "0123456789") &&
                 percent <= 100;
    if (valid)
        settings->budget = percent / 100;
    return valid;
}

static bool continuous_parse(struct settings *settings, const char *value)
{
    return switch_parse(&settings->continuous, value);
}

static bool rotate_size_parse(struct settings *settings, const char *value)
{
    return size_parse(&settings->rotate_bytes, value);
}

static bool rotate_age_parse(struct settings *settings, const char *value)
{
    return settings_parse_time(&settings->rotate_ns, value);
}

static bool keep_parse(struct settings *settings, const char *value)
{
    return size_parse(&settings->keep_bytes, value);
}

static bool metrics_parse(struct settings *settings, const char *value)
{
    return path_parse(settings->metrics, value);
}

const struct setting setting_table[] = {
    {"KSHIM_OUTPUT", "output", "PATH", "where to write the trace", "a path", output_parse},
    {"KSHIM_FULL", "full", NULL, "time every launch with CUPTI, and record clocks", "1 or 0",
     full_parse},
    {"KSHIM_BUDGET", "budget", "SHARE", "the time that sampling may take (default 0.5%)",
     "a percentage such as 0.5%", budget_parse},
    {"KSHIM_CONTINUOUS", "continuous", NULL, "keep checking a sample of kernels, within the budget",
     "1 or 0", continuous_parse},
    {"KSHIM_SHADOW", "shadow", NULL, "check kernels against fp64 references", "1 or 0",
     shadow_parse},
    {"KSHIM_CACHE", "cache", "cold,hot", "time launches again with a cold or a hot L2 cache",
     "cold, hot or cold,hot", cache_parse},
    {"KSHIM_CACHE_SCOPE", "cache-scope", "LIST",
     "what --cache times as one: launch (the default), layer, step",
     "a list of launch, layer and step", scope_parse},
    {"KSHIM_BLAME", "blame", NULL, "measure how far each layer's error moves the output", "1 or 0",
     blame_parse},
    {"KSHIM_PRECISION", "precision", "fp8,int4", "blame, and also try each weight in these formats",
     "a list of fp16, bf16, fp8, int8 and int4", precision_parse},
    {"KSHIM_AUDIT", "audit", NULL, "look for cheats and weak method in a benchmark's timing",
     "1 or 0", audit_parse},
    {"KSHIM_CONFIG", "config", "FILE", "the YAML file of rules, what-ifs and gates", "a path",
     config_parse},
    {"KSHIM_WEIGHTS", "weights", "PATH", "the checkpoint file or folder that names the layers",
     "a path", weights_parse},
    {"KSHIM_AT", "at", "STEP", "the step to examine: prefill, decode, other, N, KIND:N or all",
     "prefill, decode, other, all, a step number or KIND:N", at_parse},
    {"KSHIM_MAX_PAUSE", "max-pause", "TIME", "the longest single pause (default 10s)",
     "a time such as 500ms or 10s", max_pause_parse},
    {"KSHIM_MAX_MEMORY", "max-memory", "SIZE",
     "the most memory for references and undo (default 16G)", "a size such as 512M or 16G",
     max_memory_parse},
    {"KSHIM_ROTATE_SIZE", "rotate-size", "SIZE", "begin a new trace file at this size",
     "a size such as 64M", rotate_size_parse},
    {"KSHIM_ROTATE_AGE", "rotate-age", "TIME", "begin a new trace file at this age",
     "a time such as 30s, 10min or 1h", rotate_age_parse},
    {"KSHIM_KEEP", "keep", "SIZE", "delete a process's oldest files beyond this total",
     "a size such as 1G", keep_parse},
    {"KSHIM_METRICS", "metrics", "PATH", "keep a Prometheus text file up to date", "a path",
     metrics_parse},
    {"KSHIM_MANIFEST", NULL, "PATH", "a file to which each process appends its trace's path",
     "a path", manifest_parse},
    {NULL, NULL, NULL, NULL, NULL, NULL},
};

void settings_init(struct settings *settings)
{
    memset(settings, 0, sizeof *settings);
    settings->scopes = SCOPE_LAUNCH;
    settings->max_pause_ns = 10000000000ULL;
    settings->max_memory = 16ULL << 30;
    settings->budget = 0.005;
}

uint64_t step_shape_class(const struct trace_step *step)
{
    uint64_t bound = 16;
    if (step->kind == TRACE_DECODE || step->shape <= bound)
        return step->shape;
    while (bound < step->shape && bound << 1)
        bound <<= 1;
    return bound;
}

uint64_t step_latency_ns(const struct trace_step *step, const struct trace_step *next)
{
    if (step->broken || step->rest_ns > step->wall_ns)
        return 0;
    uint64_t running_ns = step->wall_ns - step->rest_ns;
    bool carries_on = step->kind == TRACE_OTHER
                          ? step->rest_ns <= LONGEST_REST_NS || step->rest_ns <= running_ns
                          : next && next->kind == TRACE_DECODE;
    return carries_on ? step->wall_ns : running_ns;
}
