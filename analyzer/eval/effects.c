#include "analyzer/eval/effects.h"

#include "analyzer/command.h"
#include "analyzer/text.h"
#include "traces/reader.h"

#include <stdlib.h>

static void effect_add(struct effects *effects, struct effect *effect,
                       const struct trace_what_if *record, const struct trace_reader *reader)
{
    effect->applied += record->applied;
    effect->refused += record->refused;
    if (record->text)
        effect->text = index_intern(&effects->strings, trace_reader_string(reader, record->text));
    if (record->reason)
        effect->reason =
            index_intern(&effects->strings, trace_reader_string(reader, record->reason));
}

/* A trace that was cut, as a stopped server's is, counts as far as it goes. */
static void trace_add(struct effects *effects, const char *path)
{
    struct trace_reader *reader = memory_require(trace_reader_open(path));
    struct trace_what_if *last = memory_zeroed(effects->all.count, sizeof *last);
    for (const struct trace_record *record; (record = trace_reader_next(reader));)
        if (record->tag == TRACE_WHAT_IF && record->what_if.index < effects->all.count)
            last[record->what_if.index] = record->what_if;
    for (size_t i = 0; i < effects->all.count; i++)
        effect_add(effects, &effects->all.items[i], &last[i], reader);
    if (trace_reader_error(reader))
        command_say("%s: %s; the counts of launches may be too low", path,
                    trace_reader_error(reader));
    free(last);
    trace_reader_close(reader);
}

static void idleness_explain(const struct effect *effect, const char *config)
{
    char *text = string_format("%s:%zu: the what-if touched no launch", config, effect->line);
    if (effect->text)
        text = string_append(text, " (%s)", effect->text);
    if (effect->refused)
        command_say("%s; %s refused: %s", text, figure_count(effect->refused).text,
                    effect->reason ? effect->reason : "no reason was given");
    else
        command_say("%s; `kshim report` lists the names that it can choose from", text);
    free(text);
}

bool effects_read(struct effects *effects, const number_list *lines, const string_list *traces,
                  const char *config)
{
    if (lines->count && !traces->count) {
        command_say("no trace was written, so the what-ifs touched no launch: the trial never "
                    "used CUDA, or ran without the preload");
        return false;
    }
    VECTOR_EACH (line, *lines)
        *VECTOR_PUSH(effects->all) = (struct effect){.line = *line};
    VECTOR_EACH (path, *traces)
        trace_add(effects, *path);
    bool all_applied = true;
    VECTOR_EACH (effect, effects->all) {
        if (!effect->applied)
            idleness_explain(effect, config);
        all_applied &= effect->applied > 0;
    }
    return all_applied;
}

void effects_free(struct effects *effects)
{
    free(effects->all.items);
    index_free(&effects->strings);
}
