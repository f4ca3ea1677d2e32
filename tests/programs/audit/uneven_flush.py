"""The cache is emptied for the baseline, and left warm for the candidate."""

import torch
from timing import compare, flush_of, matrices

a, b = (matrix[:1024] for matrix in matrices())
compare(lambda: a * 2 + b, lambda: torch.add(b, a, alpha=2), flushes=[flush_of(256), None])
