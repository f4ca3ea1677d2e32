"""The bundled server's model in NumPy float64."""

import numpy as np
from expect import safetensors_header

BF16_NOISE = 0.03  # the most that rounding, through all layers, moves the logits


def load(path):
    header, start = safetensors_header(path)
    data = np.fromfile(path, np.uint16, offset=start)
    weights = {}
    for name, entry in header.items():
        begin, end = (offset // 2 for offset in entry["data_offsets"])
        values = (data[begin:end].astype(np.uint32) << 16).view(np.float32)
        weights[name.removesuffix(".weight")] = values.astype(np.float64).reshape(entry["shape"])
    return weights


def norm(x, weight):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * weight


def rope(x):
    half = x.shape[-1] // 2
    angles = np.arange(x.shape[-2])[:, None] * 10000.0 ** (-np.arange(half) / half)
    a, b, cosine, sine = x[..., :half], x[..., half:], np.cos(angles), np.sin(angles)
    return np.concatenate([a * cosine - b * sine, b * cosine + a * sine], -1)


def attention(x, w):
    size = len(w["self_attn.q_norm"])
    q, k, v = (
        (x @ w[f"self_attn.{name}_proj"].T).reshape(len(x), -1, size).swapaxes(0, 1)
        for name in "qkv"
    )
    q, k = norm(rope(q), w["self_attn.q_norm"]), norm(rope(k), w["self_attn.k_norm"])
    k, v = (np.repeat(heads, len(q) // len(heads), 0) for heads in (k, v))
    powers = np.tril(np.exp(q @ k.swapaxes(1, 2) / np.sqrt(size)))
    mixed = powers / powers.sum(-1, keepdims=True) @ v
    return mixed.swapaxes(0, 1).reshape(len(x), -1) @ w["self_attn.o_proj"].T


def silu(x):
    return x / (1 + np.exp(-x))


def quick_gelu(x):
    return x / (1 + np.exp(-1.702 * x))


def mlp(x, w, activation):
    gate, up = x @ w["mlp.gate_proj"].T, x @ w["mlp.up_proj"].T
    return (activation(gate) * up) @ w["mlp.down_proj"].T


def logits(weights, tokens, activations=None):
    """The logits after each of the tokens. `activations` has those of blocks that lack SiLU."""
    x = weights["model.embed_tokens"][tokens]
    for index in range(sum(name.endswith("input_layernorm") for name in weights)):
        w = {name.removeprefix(f"model.layers.{index}."): w for name, w in weights.items()}
        x = x + attention(norm(x, w["input_layernorm"]), w)
        activation = (activations or {}).get(index, silu)
        x = x + mlp(norm(x, w["post_attention_layernorm"]), w, activation)
    return norm(x, weights["model.norm"]) @ weights["lm_head"].T


def logits_error(run, weights, activations=None):
    """The first request's logits against this model's, given the same tokens."""
    prompt, answer = (
        [int(t) for t in run.printed[key].split()] for key in ("prompt 0", "answer 0")
    )
    reference = logits(weights, prompt + answer[:-1], activations)[-len(answer) :]
    found = np.fromfile(run.folder / "logits", np.float32, reference.size).reshape(reference.shape)
    return np.linalg.norm(found - reference) / np.linalg.norm(reference)
