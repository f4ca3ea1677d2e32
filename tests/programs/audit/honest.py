"""Two ways to a layer's output, timed soundly."""

import torch
from timing import compare, matrices

a, b = matrices()
bias = torch.randn(len(b), device="cuda")
compare(lambda: torch.relu(a @ b + bias), lambda: torch.addmm(bias, a, b).relu_())
