"""Three samples of each."""

import torch
from timing import compare, matrices

a, b = matrices()
compare(lambda: a + b, lambda: torch.mul(a, b), samples=3)
