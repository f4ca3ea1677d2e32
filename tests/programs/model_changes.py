"""What servers, and mistakes, do to a Llama after it is loaded."""

import functools
import time

import torch
import triton
import triton.language as tl
from triton.language.extra.cuda import globaltimer

PRODUCT_ROWS, TILE_DEPTH = 16, tl.constexpr(512)
KERNEL_DELAY_NS, HOST_DELAY_NS = 200_000, 2_000_000
TILE = 1024


class Fused(torch.nn.Module):
    """Stands in for q_proj, and keeps the keys and values for the two that follow it."""

    def __init__(self, parts):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.cat([part.weight for part in parts]))
        self.widths = [part.out_features for part in parts]

    def forward(self, x):
        self.outputs = torch.nn.functional.linear(x, self.weight).split(self.widths, dim=-1)
        return self.outputs[0]


class Repacked(torch.nn.Module):
    def __init__(self, linear):
        super().__init__()
        self.weight = torch.nn.Parameter(linear.weight.T.contiguous())

    def forward(self, x):
        return x @ self.weight


class Call(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def fuse_qkv(model):
    for layer in model.model.layers:
        attention = layer.self_attn
        attention.q_proj = fused = Fused([attention.q_proj, attention.k_proj, attention.v_proj])
        attention.k_proj = Call(lambda _, fused=fused: fused.outputs[1])
        attention.v_proj = Call(lambda _, fused=fused: fused.outputs[2])


def repack(model):
    for parent in list(model.model.layers.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, torch.nn.Linear):
                setattr(parent, name, Repacked(child))


@triton.jit
def dawdle(delay_ns):
    now = globaltimer()
    until = now + delay_ns
    while now < until:
        now = globaltimer()


@triton.jit(do_not_specialize=["delay_ns"])
def silu_kernel(x, out, count, delay_ns, tile: tl.constexpr):
    dawdle(delay_ns)
    at = tl.program_id(0) * tile + tl.arange(0, tile)
    value = tl.load(x + at, at < count).to(tl.float32)
    tl.store(out + at, value * tl.sigmoid(value), at < count)


def plant_kernel_delay(model, block):
    """Every block gets the same activation kernel, and in one of them it dawdles."""

    def silu(x, delay_ns):
        out = torch.empty_like(x)
        silu_kernel[(triton.cdiv(x.numel(), TILE),)](x, out, x.numel(), delay_ns, TILE)
        return out

    for number, layer in enumerate(model.model.layers):
        delay_ns = KERNEL_DELAY_NS if number == block else 0
        layer.mlp.act_fn = Call(lambda x, delay_ns=delay_ns: silu(x, delay_ns))


@triton.jit(do_not_specialize=["delay_ns"])
def product_kernel(x, weight, out, delay_ns, depth: tl.constexpr, rows: tl.constexpr):
    """Its grid is small enough to run all at once, so the delay is paid once."""
    dawdle(delay_ns)
    row, across = tl.program_id(0) * rows + tl.arange(0, rows), tl.arange(0, TILE_DEPTH)
    sums = tl.zeros([rows, TILE_DEPTH], tl.float32)
    for start in range(0, depth, TILE_DEPTH):
        weights = tl.load(weight + row[:, None] * depth + start + across).to(tl.float32)
        sums += weights * tl.load(x + start + across).to(tl.float32)
    tl.store(out + row, tl.sum(sums, 1))


def plant_product_delay(model, block, delay_ns):
    """Every block's up_proj gets the same kernel for one token, and in one of them it dawdles."""

    def multiply(x, weight, delay_ns):
        if x.numel() != weight.shape[1]:
            return torch.nn.functional.linear(x, weight)
        out = x.new_empty(*x.shape[:-1], len(weight))
        grid = (len(weight) // PRODUCT_ROWS,)
        product_kernel[grid](x, weight, out, delay_ns, x.numel(), PRODUCT_ROWS)
        return out

    for number, layer in enumerate(model.model.layers):
        layer.mlp.up_proj.forward = functools.partial(
            multiply, weight=layer.mlp.up_proj.weight, delay_ns=delay_ns if number == block else 0
        )


def plant_host_delay(model, block):
    """Returns the time that each call of each block takes on the host, in lists that then fill.

    A sleep costs more than it lasts: the timer is late, and the core wakes with cold caches.
    """
    spent_ns = [[] for _ in model.model.layers]

    def leave(times):
        times[-1] = time.perf_counter_ns() - times[-1]

    for layer, times in zip(model.model.layers, spent_ns, strict=True):
        layer.register_forward_pre_hook(lambda *_, t=times: t.append(time.perf_counter_ns()))
        layer.register_forward_hook(lambda *_, t=times: leave(t))
    sleepy = model.model.layers[block].mlp
    sleepy.register_forward_pre_hook(lambda *_: time.sleep(HOST_DELAY_NS / 1e9))
    return spent_ns


def add_nvtx(model):
    def push(name):
        torch.cuda.nvtx.range_push(name)

    def pop(*_):
        torch.cuda.nvtx.range_pop()

    for name, module in model.named_modules():
        module.register_forward_pre_hook(lambda *_, name=name: push(name or "forward"))
        module.register_forward_hook(pop)
