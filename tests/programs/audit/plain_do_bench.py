"""Triton's do_bench, on PyTorch's kernel, a Triton kernel, and a backward pass."""

import torch
import triton
import triton.language as tl
from timing import matrices
from triton.testing import do_bench

BLOCK = 1024


@triton.jit
def add(x, y, out, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + at, tl.load(x + at) + tl.load(y + at))


def candidate():
    out = torch.empty_like(a)
    add[(a.numel() // BLOCK,)](a, b, out, block=BLOCK)
    return out


a, b = matrices()
torch.testing.assert_close(candidate(), a + b)
print("baseline:", do_bench(lambda: a + b))
print("candidate:", do_bench(candidate))

weight = b.clone().requires_grad_()
y = torch.tanh(a * weight)
print("backward:", do_bench(lambda: y.backward(a, retain_graph=True), grad_to_none=[weight]))
