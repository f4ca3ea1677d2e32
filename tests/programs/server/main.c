/* A small transformer server: for each of a few built-in prompts, prefill, then greedy decode. */
#include <getopt.h>
#include <inttypes.h>
#include <string.h>

#include "tests/programs/require.h"
#include "tests/programs/server/engine.h"

#define PROMPT_LENGTH 24
#define FNV_BASIS 0xcbf29ce484222325ULL
#define FNV_PRIME 0x100000001b3ULL

struct options {
    const char *checkpoint, *logits;
    int requests, tokens, sleepy_block;
    enum bug bug;
    bool graph, probe;
};

/* Where the logits of every step go. */
struct output {
    uint64_t hash;
    FILE *file;
};

static const char usage_text[] =
    "usage: server [options] MODEL.safetensors\n"
    "  --requests N   prompts to answer (default 3)\n"
    "  --tokens N     tokens to generate for each (default 16)\n"
    "  --graph        replay decode as a CUDA graph\n"
    "  --logits FILE  save every step's logits as raw floats\n"
    "  --bug NAME     switch on a bug in a kernel:\n"
    "      rope-scale        too much gain in rope, which q_norm and k_norm cancel\n"
    "      score-offset      a constant in the attention scores, which softmax cancels\n"
    "      wrong-activation  quick GELU for SiLU, which reaches the logits\n"
    "  --sleep BLOCK  sleep for 2 ms in that block of each pass, from block 1 on\n"
    "  --probe        only name the GPU\n"
    "The exit status is 2 for bad input, and 77 when there is no GPU.\n";

static _Noreturn void usage_fail(const char *complaint, const char *value)
{
    fprintf(stderr, "server: %s: %s\n%s", complaint, value, usage_text);
    exit(EXIT_USAGE);
}

static int count_parse(const char *text, int most)
{
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > most)
        usage_fail("not a count, or out of range", text);
    return (int)count;
}

static enum bug bug_parse(const char *text)
{
    static const char *const names[] = {
        [BUG_NONE] = "none",
        [BUG_ROPE_SCALE] = "rope-scale",
        [BUG_SCORE_OFFSET] = "score-offset",
        [BUG_WRONG_ACTIVATION] = "wrong-activation",
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(text, names[i]) == 0)
            return (enum bug)i;
    usage_fail("no such bug", text);
}

static struct options options_parse(int argc, char **argv)
{
    static const struct option table[] = {
        {"requests", required_argument, NULL, 'r'}, {"tokens", required_argument, NULL, 't'},
        {"graph", no_argument, NULL, 'g'},          {"logits", required_argument, NULL, 'l'},
        {"bug", required_argument, NULL, 'b'},      {"sleep", required_argument, NULL, 's'},
        {"probe", no_argument, NULL, 'p'},          {NULL, 0, NULL, 0},
    };
    struct options options = {.requests = 3, .tokens = 16, .sleepy_block = -1};
    for (int letter; (letter = getopt_long(argc, argv, ":", table, NULL)) != -1;) {
        if (letter == 'r')
            options.requests = count_parse(optarg, 1000000);
        else if (letter == 't')
            options.tokens = count_parse(optarg, MAX_CONTEXT - PROMPT_LENGTH);
        else if (letter == 'g')
            options.graph = true;
        else if (letter == 'l')
            options.logits = optarg;
        else if (letter == 'b')
            options.bug = bug_parse(optarg);
        else if (letter == 's')
            options.sleepy_block = count_parse(optarg, MAX_LAYERS - 1);
        else if (letter == 'p')
            options.probe = true;
        else
            usage_fail("unknown option, or no value", argv[optind - 1]);
    }
    if (!options.probe && optind != argc - 1)
        usage_fail("expected one argument", "MODEL.safetensors");
    options.checkpoint = argv[optind];
    return options;
}

static void output_add(struct output *output, const float *logits, int count)
{
    const unsigned char *bytes = (const unsigned char *)logits;
    for (size_t i = 0; i < sizeof *logits * count; i++)
        output->hash = (output->hash ^ bytes[i]) * FNV_PRIME;
    if (output->file)
        fwrite(logits, sizeof *logits, count, output->file);
}

static int token_choose(const float *logits, int count)
{
    int best = 0;
    for (int i = 1; i < count; i++)
        if (logits[i] > logits[best])
            best = i;
    return best;
}

static void request_answer(struct engine *engine, int request, int tokens, struct output *output)
{
    int vocabulary = engine->model->vocabulary, rows = PROMPT_LENGTH;
    struct input input = {0};
    printf("prompt %d:", request);
    for (int i = 0; i < rows; i++) {
        input.tokens[i] = (request * 101 + i * i * 37 + 1) % vocabulary;
        printf(" %d", input.tokens[i]);
    }
    printf("\nanswer %d:", request);
    for (int i = 0; i < tokens; i++) {
        const float *logits = engine_step(engine, &input, rows);
        output_add(output, logits, vocabulary);
        input.position += rows;
        input.tokens[0] = token_choose(logits, vocabulary);
        rows = 1;
        printf(" %d", input.tokens[0]);
    }
    printf("\n");
}

static int serve(struct engine *engine, const struct options *options)
{
    struct output output = {.hash = FNV_BASIS};
    if (options->logits)
        output.file = fopen(options->logits, "wb");
    if (options->logits && !output.file) {
        perror(options->logits);
        return EXIT_USAGE;
    }
    for (int request = 0; request < options->requests; request++)
        request_answer(engine, request, options->tokens, &output);
    printf("logits: %016" PRIx64 "\n", output.hash);
    if (output.file && (ferror(output.file) | fclose(output.file))) {
        perror(options->logits);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

static int gpu_name(void)
{
    struct cudaDeviceProp properties;
    require_gpu();
    REQUIRE(cudaGetDeviceProperties(&properties, 0));
    printf("%s\n", properties.name);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static struct model model;
    static struct engine engine;
    struct checkpoint checkpoint;
    struct options options = options_parse(argc, argv);
    if (options.probe)
        return gpu_name();
    checkpoint_open(&checkpoint, options.checkpoint);
    require_gpu();
    model_load(&model, &checkpoint);
    engine_init(&engine, &model, options.bug, options.graph);
    engine.sleepy_block = options.sleepy_block;
    int status = serve(&engine, &options);
    checkpoint_close(&checkpoint);
    return status;
}
