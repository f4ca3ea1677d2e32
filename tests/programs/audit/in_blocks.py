"""All of the baseline's samples are taken before any of the candidate's."""

import torch
from timing import SAMPLES, WARM_UP, flush_of, matrices, milliseconds

a, b = matrices()
flush = flush_of(256)
for name, function in [("baseline", lambda: a + b), ("candidate", lambda: a * b)]:
    for _ in range(WARM_UP):
        function()
    torch.cuda.synchronize()
    print(f"{name}: {min(milliseconds(function, flush, None) for _ in range(SAMPLES)):.4f} ms")
