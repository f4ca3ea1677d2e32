"""The flush is smaller than L2."""

import torch
from timing import compare, flush_of, matrices

a, b = matrices()
compare(lambda: a + b, lambda: torch.mul(a, b), flushes=[flush_of(2)] * 2)
