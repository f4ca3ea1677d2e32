"""Repeats one forward pass of a model from make_model.py, and prints a hash of all logits' bits."""

import argparse
import hashlib
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM

PROMPT_LENGTH = 64
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def load(folder, dtype=torch.bfloat16):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=dtype).to(DEVICE)


def prompt_for(model):
    seeded = torch.Generator().manual_seed(0)
    return torch.randint(3, model.config.vocab_size, (1, PROMPT_LENGTH), generator=seeded).to(
        DEVICE
    )


@torch.no_grad()
def answer(model, prompt, decodes=0):
    """The logits of each of the prompt's tokens, and then of each token that is decoded."""
    output = model(prompt)
    rows = [output.logits[0].cpu()]
    for _ in range(decodes):
        token = rows[-1][-1].argmax().reshape(1, 1).to(DEVICE)
        output = model(token, past_key_values=output.past_key_values)
        rows.append(output.logits[0].cpu())
    return torch.cat(rows).float().numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--passes", type=int, default=8)
    parser.add_argument("--decodes", type=int, default=0, help="steps that follow each pass")
    parser.add_argument("--logits", metavar="FILE", help="save every pass's logits as raw floats")
    arguments = parser.parse_args()
    model = load(arguments.model)
    prompt = prompt_for(model)
    passes = [answer(model, prompt, arguments.decodes) for _ in range(arguments.passes)]
    data = b"".join(logits.tobytes() for logits in passes)
    print("logits:", hashlib.sha256(data).hexdigest())
    if arguments.logits:
        Path(arguments.logits).write_bytes(data)


if __name__ == "__main__":
    main()
