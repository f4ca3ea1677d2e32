"""Nothing empties the cache between runs."""

import torch
from timing import compare, matrices

a, b = matrices()
compare(lambda: a + b, lambda: torch.mul(a, b), flushes=[None, None])
