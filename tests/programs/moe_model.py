"""A mixture-of-experts model, loaded as vLLM would: q, k and v fused, and the experts stacked.

Run alone, it saves a checkpoint with seeded random weights, in Mixtral's layout.
"""

import sys

import torch
import triton
import triton.language as tl
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

BLOCKS, HIDDEN, INNER, HEADS, EXPERTS, CHOSEN, VOCABULARY = 6, 1024, 2048, 8, 8, 2, 8192
ROWS_A_PROGRAM, COLUMNS_A_TURN = 32, 256


def checkpoint():
    shapes = {"model.embed_tokens": (VOCABULARY, HIDDEN), "lm_head": (VOCABULARY, HIDDEN)}
    shapes["model.norm"] = (HIDDEN,)
    for block in (f"model.layers.{number}" for number in range(BLOCKS)):
        shapes |= {f"{block}.{n}_layernorm": (HIDDEN,) for n in ("input", "post_attention")}
        shapes |= {f"{block}.self_attn.{part}_proj": (HIDDEN, HIDDEN) for part in "qkvo"}
        shapes[f"{block}.block_sparse_moe.gate"] = (EXPERTS, HIDDEN)
        for expert in (f"{block}.block_sparse_moe.experts.{n}" for n in range(EXPERTS)):
            shapes |= {f"{expert}.w1": (INNER, HIDDEN), f"{expert}.w3": (INNER, HIDDEN)}
            shapes[f"{expert}.w2"] = (HIDDEN, INNER)
    torch.manual_seed(0)
    return {
        f"{name}.weight": (torch.randn(shape) * 0.03 + (len(shape) == 1)).bfloat16()
        for name, shape in shapes.items()
    }


class Weighted(nn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.weight = function, torch.cat(parts).cuda()

    def forward(self, x):
        return self.function(x, self.weight)


def rms_norm(x, weight):
    return functional.rms_norm(x, weight.shape, weight)


@triton.jit
def experts_product(x, weights, choices, out, share, height, width, rows: tl.constexpr,
                    columns: tl.constexpr):  # fmt: skip
    choice, row = tl.program_id(0), tl.program_id(1) * rows + tl.arange(0, rows)
    weights += (tl.load(choices + choice) * height + row[:, None]) * width
    total = tl.zeros((rows,), tl.float32)
    for first in range(0, width, columns):
        column = first + tl.arange(0, columns)
        terms = tl.load(weights + column[None, :]).to(tl.float32)
        total += tl.sum(terms * tl.load(x + choice // share * width + column)[None, :], axis=1)
    tl.store(out + choice * height + row, total)


def apply_experts(x, weights, choices):
    height, count = len(weights) // EXPERTS, choices.numel()
    out = x.new_empty(count, height)
    sizes = (count // len(x), height, x.shape[1], ROWS_A_PROGRAM, COLUMNS_A_TURN)
    experts_product[count, height // ROWS_A_PROGRAM](x, weights, choices, out, *sizes)
    return out


class Experts(nn.Module):
    def __init__(self, weight):
        super().__init__()
        self.up = torch.cat([weight(f"{n}.w{k}") for n in range(EXPERTS) for k in (1, 3)]).cuda()
        self.down = torch.cat([weight(f"{n}.w2") for n in range(EXPERTS)]).cuda()

    def forward(self, x, choices):
        gate, up = apply_experts(x, self.up, choices).chunk(2, dim=1)
        return apply_experts(functional.silu(gate) * up, self.down, choices)


class Mixture(nn.Module):
    def __init__(self, weight):
        super().__init__()
        self.gate = Weighted(functional.linear, weight("gate"))
        self.experts = Experts(lambda name: weight(f"experts.{name}"))

    def forward(self, x):
        scores, choices = self.gate(x).topk(CHOSEN)
        outputs = self.experts(x, choices).view(len(x), CHOSEN, HIDDEN)
        return (outputs * scores.softmax(dim=1)[..., None]).sum(dim=1)


class Attention(nn.Module):
    def __init__(self, weight):
        super().__init__()
        self.qkv_proj = Weighted(functional.linear, *(weight(f"{part}_proj") for part in "qkv"))
        self.o_proj = Weighted(functional.linear, weight("o_proj"))

    def forward(self, x, attend):
        return self.o_proj(attend(self, self.qkv_proj(x)))


class Block(nn.Module):
    def __init__(self, weight):
        super().__init__()
        self.input_layernorm = Weighted(rms_norm, weight("input_layernorm"))
        self.self_attn = Attention(lambda name: weight(f"self_attn.{name}"))
        self.post_attention_layernorm = Weighted(rms_norm, weight("post_attention_layernorm"))
        self.block_sparse_moe = Mixture(lambda name: weight(f"block_sparse_moe.{name}"))

    def forward(self, x, attend):
        x = x + self.self_attn(self.input_layernorm(x), attend)
        return x + self.block_sparse_moe(self.post_attention_layernorm(x))


class Trunk(nn.Module):
    def __init__(self, weight):
        super().__init__()
        self.embed_tokens = Weighted(functional.embedding, weight("embed_tokens"))
        self.layers = nn.ModuleList(
            Block(lambda name, n=n: weight(f"layers.{n}.{name}")) for n in range(BLOCKS)
        )
        self.norm = Weighted(rms_norm, weight("norm"))

    def forward(self, tokens, attend):
        x = self.embed_tokens(tokens)
        for block in self.layers:
            x = block(x, attend)
        return self.norm(x)


class Model(nn.Module):
    def __init__(self, weights):
        super().__init__()
        self.model = Trunk(lambda name: weights[f"model.{name}.weight"])
        self.lm_head = Weighted(functional.linear, weights["lm_head.weight"])

    def products(self):
        """For each module that multiplies, the checkpoint's layers that it uses."""
        products = {}
        for name, module in self.named_modules():
            if name.endswith("qkv_proj"):
                products[name] = [name.replace("qkv", part) for part in "qkv"]
            elif isinstance(module, Experts) or name.endswith(("o_proj", "gate", "lm_head")):
                products[name] = [name]
        return products


if __name__ == "__main__":
    save_file(checkpoint(), sys.argv[1])
