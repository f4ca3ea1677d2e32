#include "tests/unit/launches.h"

#include "config/demangle.h"
#include "kernels/ops/host.h"

#include <sys/param.h>

#define MAX_ARGUMENTS 16

static struct config_file loaded;

int rules_leave(void **state)
{
    config_file_close(&loaded);
    return scratch_leave(state);
}

struct config_file *rules_load(const char *yaml)
{
    config_file_close(&loaded);
    file_write("k.yaml", yaml, strlen(yaml));
    config_file_open(&loaded, "k.yaml");
    assert_string_equal(loaded.document.error, "");
    return &loaded;
}

const char *path_error(const char *path)
{
    struct config_file file;
    bool is_sound = config_file_open(&file, path);
    char *error = scratch_keep(strdup(file.document.error));
    config_file_close(&file);
    assert_int_equal(is_sound, !*error);
    return error;
}

const char *text_error(const char *yaml)
{
    file_write("k.yaml", yaml, strlen(yaml));
    return path_error("k.yaml");
}

struct invocation *invocation_make(const char *symbol, const struct argument *arguments)
{
    struct parameter *parameters = scratch_keep(calloc(MAX_ARGUMENTS, sizeof *parameters));
    char *bytes = scratch_keep(calloc(MAX_ARGUMENTS, sizeof *arguments));
    uint32_t count = 0;
    for (uint32_t end = 0; arguments[count].bytes; count++) {
        uint32_t size = arguments[count].bytes, offset = roundup(end, MIN(size, 8));
        parameters[count] = (struct parameter){offset, size};
        memcpy(bytes + offset, arguments[count].raw, size);
        end = offset + size;
    }
    struct signature *signature = scratch_keep(malloc(sizeof *signature));
    *signature =
        (struct signature){symbol, scratch_keep(symbol_demangle(symbol, false)), count, parameters};
    struct invocation *launch = scratch_keep(malloc(sizeof *launch));
    *launch = (struct invocation){signature, bytes, {2, 3, 4}, {32, 8, 1}, 1024};
    return launch;
}

struct bound launch_bind(const struct invocation *launch, const struct invocation *previous)
{
    struct match_list list;
    struct plan *plan = scratch_keep(malloc(sizeof *plan));
    char *reason = scratch_keep(malloc(SCOPE_REASON_BYTES));
    assert_true(match_list_make(&list, &loaded.book, launch->signature));
    bool is_bound = match_list_bind(&list, launch, previous, plan, reason);
    free(list.items);
    return (struct bound){is_bound ? plan : NULL, is_bound ? "" : reason, list.may_lead};
}

const struct expected *plan_run(struct bound bound, size_t output, size_t count, uint64_t reach)
{
    assert_string_equal(bound.reason, "");
    const struct plan *plan = memory_require(bound.plan);
    char *scratch = scratch_keep(calloc(1, plan->scratch_bytes));
    for (size_t i = 0; i < plan->stage_count; i++) {
        struct op_args args = plan->stages[i];
        args.result += (uintptr_t)scratch;
        for (struct view *input = args.inputs; input < args.inputs + OP_INPUTS; input++) {
            input->address += input->type == ELEMENT_EXPECTED ? (uintptr_t)scratch : 0;
            input->lookup.reach = reach;
        }
        op_run_on_host(&args);
    }
    assert_true(output < plan->output_count);
    const struct op_args *stage = &plan->stages[plan->outputs[output].stage];
    assert_int_equal(shape_count(stage->shape), count);
    return (const struct expected *)(scratch + stage->result);
}

void near_check(double actual, double wanted, const char *file, int line)
{
    if (actual == wanted || fabs(actual - wanted) <= 1e-12 * fmin(fabs(wanted), 1e300))
        return;
    print_error("%.17g is not %.17g\n", actual, wanted);
    _fail(file, line);
}
