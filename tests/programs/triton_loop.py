"""A loop of one Triton kernel."""

import torch
import triton
import triton.language as tl

SIZE = 100_000
BLOCK = 1024


@triton.jit
def accumulate(total, addend, size, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    inside = at < size
    tl.store(total + at, tl.load(total + at, inside) + tl.load(addend + at, inside), inside)


total = torch.zeros(SIZE, device="cuda")
addend = torch.arange(SIZE, device="cuda", dtype=torch.float32)
for _ in range(10):
    accumulate[(triton.cdiv(SIZE, BLOCK),)](total, addend, SIZE, block=BLOCK)
    torch.cuda.synchronize()
print("result:", total.cpu().double().sum().item())
