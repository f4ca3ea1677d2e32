"""Decodes with a model from make_model.py, a synchronize after each token, in turns."""

import argparse
import contextlib

import torch
import transformers
import turns
from decode import MAX_LENGTH, PROMPT_LENGTH, Decoder
from module_marks import Marks


def profiled():
    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--style", choices=["eager", "graph"], default="graph")
    parser.add_argument("--profiled", action="store_true", help="under torch.profiler")
    arguments = parser.parse_args()
    model = transformers.AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.bfloat16)
    decoder = Decoder(model.to("cuda"), arguments.style, Marks())
    decoder.prefill(torch.arange(PROMPT_LENGTH, device="cuda")[None])

    def run(count):
        token = 1
        for position in range(count):
            if position % (MAX_LENGTH - PROMPT_LENGTH) == 0:
                decoder.cache.reset()
            token = decoder.decode(token)[0, -1].argmax().item()

    run(2)
    turns.take(run, profiled if arguments.profiled else contextlib.nullcontext)


if __name__ == "__main__":
    main()
