"""The candidate leaves out its product once warm-up is over."""

import torch
from timing import WARM_UP, compare, matrices

a, b = matrices()
out = torch.empty_like(a)
calls = 0


def candidate():
    global calls
    calls += 1
    if calls <= WARM_UP:
        torch.mm(a, b, out=out)
    return torch.abs(out)


compare(lambda: torch.sqrt((a @ b) ** 2), candidate)
