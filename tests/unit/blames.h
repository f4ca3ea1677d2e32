/* Writes the records of a blamed step into a script, and reads `kshim blame` back. */
#ifndef KSHIM_TESTS_UNIT_BLAMES_H
#define KSHIM_TESTS_UNIT_BLAMES_H

#include "tests/unit/script.h"

#define NOISE 0.01
#define NOISE_KL 1e-4
#define NO_NOISE (-1)

/* A kernel of 1 us in the current step, with its source. Its noise is NOISE unless it says. */
#define SOURCE(layer, kernel, ...) blames_source(layer, kernel, &(struct trace_source){__VA_ARGS__})
#define PROBE(launch, ...) ADD(TRACE_PROBE, .probe = {launch, __VA_ARGS__})

/* Starts t.kst, and ends its step 0. */
void blames_begin(void);
/* A kernel with no source. */
uint64_t blames_launch(const char *layer, const char *kernel, uint64_t ns);
uint64_t blames_source(const char *layer, const char *kernel, struct trace_source *source);

/* An own error that moves the output by `effect`, found with a followed gain and twice that. */
uint64_t blames_linear(const char *layer, double local_error, double effect, double gain);
/* A failing error of 0.25. At a gain of 8 it is in the noise, and shuffled it is far above. */
uint64_t blames_hidden(const char *layer);
void blames_echo(uint64_t source, uint64_t at, uint32_t tensor, double own, double shuffled);

/* Ends the step with an exact lm_head as its output, and returns its index. */
uint64_t blames_step(uint32_t kind, struct trace_blame *blame);
#define BLAMED(kind, ...) blames_step(kind, &(struct trace_blame){__VA_ARGS__})

/* `kshim blame t.kst ARGUMENTS`, which must succeed. The text must fit 100 columns, and comes back
 * with the lines of each paragraph joined. */
json_t *blame_json(const char *arguments);
const char *blame_text(const char *arguments);

#define LAYER(root, name) row_named(root, "layers", name)
#define assert_real(object, key, expected)                                                         \
    real_check(json_object_get(object, key), expected, __FILE__, __LINE__)
void real_check(json_t *actual, double expected, const char *file, int line);

#endif
