/* The reader of the YAML file, and the binding of its rules to launches that fit their layouts. */
#include "tests/fuzz/fuzz.h"

#include "config/bind.h"
#include "config/builtin.h"
#include "config/file.h"

#include <stdlib.h>
#include <string.h>

#define MOST_BOUND 8

/* The built-in rules would be read again for each input. They are among the seeds instead. */
const struct builtin_file builtin_files[1];
const size_t builtin_file_count = 0;

/* Every word of the parameters is `word`. The caller frees what the result points to. */
static struct invocation invocation_make(const struct rule_target *target, uint32_t word,
                                         struct signature *signature)
{
    struct parameter *parameters = calloc(target->layout_count + 1, sizeof *parameters);
    uint32_t end = 0;
    for (size_t i = 0; i < target->layout_count; i++) {
        parameters[i] =
            (struct parameter){end, target->layout[i].count ? *target->layout[i].items : 0};
        end += parameters[i].bytes;
    }
    uint8_t *bytes = malloc(end + !end);
    for (uint32_t i = 0; i < end; i++)
        bytes[i] = (uint8_t)(word >> i % 4 * 8);
    *signature = (struct signature){"k", "k", (uint32_t)target->layout_count, parameters};
    return (struct invocation){signature, bytes, {2, 1, 1}, {32, 1, 1}, 0};
}

static void invocation_free(const struct invocation *invocation)
{
    free((void *)invocation->signature->parameters);
    free((void *)invocation->bytes);
}

static void pair_bind(struct rule_pair pair, uint32_t word)
{
    static struct plan plan;
    struct signature signatures[2];
    const struct rule *rule = pair.rule;
    const struct rule *laid_out = rule->target.has_layout ? rule : pair.base;
    struct invocation launch = invocation_make(&laid_out->target, word, &signatures[0]);
    struct invocation first = invocation_make(&rule->after, word, &signatures[1]);
    struct scope scope = {.pair = pair, .launch = &launch, .first = &first};
    plan_bind(&plan, &scope);
    for (size_t i = 0; scope_is_sound(&scope) && i < plan.output_count; i++)
        REQUIRE(plan.outputs[i].stage < plan.stage_count);
    invocation_free(&launch);
    invocation_free(&first);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint32_t words[] = {0, 1, 32, UINT32_MAX};
    struct config_file file;
    const char *path = fuzz_file(data, size);
    bool sound = config_file_open(&file, path);
    const char *error = file.document.error;
    REQUIRE(sound ? !*error : strstr(error, path) == error && !strchr(error, '\n'));
    const struct rule *rule = sound ? file.book.rules : NULL;
    for (size_t bound = 0; rule && bound < MOST_BOUND; rule = rule->next, bound++)
        for (size_t i = 0; i < sizeof words / sizeof *words; i++)
            pair_bind((struct rule_pair){rule, rule_base_next(&file.book, rule, NULL)}, words[i]);
    config_file_close(&file);
    return 0;
}
