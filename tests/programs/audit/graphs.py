"""Triton's do_bench_cudagraph, which times many runs as one graph."""

import torch
from timing import matrices
from triton.testing import do_bench_cudagraph

a, b = matrices()
torch.cuda.synchronize()
print("baseline:", do_bench_cudagraph(lambda: torch.relu(a @ b), rep=5))
print("candidate:", do_bench_cudagraph(lambda: (a @ b).abs_(), rep=5))
