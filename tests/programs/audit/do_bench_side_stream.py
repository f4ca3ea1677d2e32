"""Under do_bench, a candidate whose stream neither waits for the timer's nor is waited for."""

import torch
from timing import matrices
from triton.testing import do_bench

a, b = matrices()
side = torch.cuda.Stream()
torch.cuda.synchronize()


def candidate():
    with torch.cuda.stream(side):
        return a @ b


print("baseline:", do_bench(lambda: a @ b, warmup=2, rep=20))
print("candidate:", do_bench(candidate, warmup=2, rep=20))
