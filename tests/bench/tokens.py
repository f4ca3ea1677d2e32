"""Prints the time of one eager decoding step of a Hugging Face model."""

import statistics
import sys
import time

import torch
from transformers import AutoModelForCausalLM

PROMPT_LENGTH, TOKENS, ROUNDS = 64, 12, 4


@torch.no_grad()
def step_times(model):
    ids, cache = torch.arange(3, 3 + PROMPT_LENGTH, device="cuda")[None], None
    for _ in range(TOKENS):
        start = time.perf_counter()
        output = model(input_ids=ids, past_key_values=cache)
        ids, cache = output.logits[:, -1:].argmax(-1), output.past_key_values
        ids.item()
        yield time.perf_counter() - start


model = AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype=torch.bfloat16).to("cuda")
rounds = [list(step_times(model))[1:] for _ in range(ROUNDS)]
# The first round plans attention for each new length.
print(1e3 * statistics.median(seconds for times in rounds[1:] for seconds in times))
