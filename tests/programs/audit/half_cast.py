"""The candidate casts an fp32 problem to fp16, and its result back."""

import torch
from timing import compare, matrices

a, b = matrices()
compare(lambda: torch.mm(a, b), lambda: torch.mm(a.half(), b.half()).float())
