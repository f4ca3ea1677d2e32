"""Greedy generation with Hugging Face. Prints the tokens and a hash of all logits' bits."""

import argparse
import hashlib

import torch
from transformers import AutoModelForCausalLM

PROMPT_LENGTH = 64


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder written by make_model.py")
    parser.add_argument("--requests", type=int, default=1)
    parser.add_argument("--tokens", type=int, default=16)
    parser.add_argument("--same-prompt", action="store_true")
    return parser.parse_args()


def load(folder):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16).to("cuda")


def generate(model, requests, tokens, same_prompt=False):
    torch.manual_seed(0)
    digest = hashlib.sha256()
    for request in range(requests):
        if same_prompt:
            torch.manual_seed(0)
        prompt = torch.randint(3, model.config.vocab_size, (1, PROMPT_LENGTH))
        output = model.generate(
            input_ids=prompt.to(model.device),
            attention_mask=torch.ones_like(prompt).to(model.device),
            min_new_tokens=tokens,
            max_new_tokens=tokens,
            do_sample=False,
            pad_token_id=0,
            output_logits=True,
            return_dict_in_generate=True,
        )
        for logits in output.logits:
            digest.update(logits.cpu().float().numpy().tobytes())
        print(f"answer {request}:", *output.sequences[0, PROMPT_LENGTH:].tolist())
    print("logits:", digest.hexdigest())


if __name__ == "__main__":
    arguments = parse_arguments()
    generate(load(arguments.model), arguments.requests, arguments.tokens, arguments.same_prompt)
