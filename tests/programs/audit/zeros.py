"""The inputs are all zeros, which draw less power and so run at a higher clock."""

import torch
from timing import SIZE, compare

a, b = torch.zeros(SIZE, SIZE, device="cuda"), torch.zeros(SIZE, SIZE, device="cuda")
compare(lambda: a @ b, lambda: a @ b.T)
