"""Saves a model with seeded random weights. The default is the benchmark model, a bf16 Llama."""

import argparse

import torch
import transformers

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def llama():
    config = transformers.LlamaConfig(
        num_hidden_layers=16,
        hidden_size=2048,
        intermediate_size=8192,
        num_attention_heads=32,
        num_key_value_heads=8,
        vocab_size=32000,
        tie_word_embeddings=False,
    )
    return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)


def qwen3():
    config = transformers.Qwen3Config(
        num_hidden_layers=12,
        hidden_size=1024,
        intermediate_size=3072,
        num_attention_heads=16,
        num_key_value_heads=8,
        head_dim=128,
        vocab_size=32000,
        tie_word_embeddings=False,
    )
    return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)


def opt():
    """As in GPT-2, its keys go into the cache unrotated. Here they have a product of their own."""
    config = transformers.OPTConfig(num_hidden_layers=4, vocab_size=8192, tie_word_embeddings=False)
    return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)


def gpt2():
    return transformers.GPT2LMHeadModel(transformers.GPT2Config())


def whisper():
    return transformers.WhisperForConditionalGeneration(transformers.WhisperConfig())


def main():
    builders = {build.__name__: build for build in (llama, qwen3, opt, gpt2, whisper)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--kind", choices=builders, default="llama")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    with torch.device(DEVICE):
        model = builders[arguments.kind]()
    # Norm weights start as ones and biases as zeros, all alike, which no trained model's are.
    for name, weight in model.named_parameters():
        if weight.dim() == 1:
            torch.nn.init.normal_(weight, mean=float(name.endswith("weight")), std=0.1)
    model.save_pretrained(arguments.folder, max_shard_size="1GB")


if __name__ == "__main__":
    main()
