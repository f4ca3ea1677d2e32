/* The readers of safetensors and GGUF. */
#include "tests/fuzz/fuzz.h"

#include "shim/program/checkpoint.h"

#include <string.h>
#include <sys/param.h>

static const uint8_t *input;
static size_t input_size;

static void tensor_check(const struct checkpoint_tensor *tensor)
{
    size_t sampled = MIN(tensor->bytes, CHECKPOINT_SAMPLE_BYTES);
    REQUIRE(tensor->name && strlen(tensor->type) > 0);
    REQUIRE(tensor->bytes <= input_size && tensor->tail_offset + sampled <= tensor->bytes);
    REQUIRE(memmem(input, input_size, tensor->head, sampled));
    REQUIRE(memmem(input, input_size, tensor->tail, sampled));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = data;
    input_size = size;
    const char *fault = checkpoint_read(fuzz_file(data, size), tensor_check);
    REQUIRE(!fault || *fault);
    return 0;
}
