"""The host's clock, from synchronize to synchronize: by hand, then with torch.utils.benchmark."""

import time

import torch
from timing import SAMPLES, WARM_UP, flush_of, matrices
from torch.utils.benchmark import Timer

a, b = matrices()
flush = flush_of(256)
times = []
for _ in range(WARM_UP + SAMPLES):
    flush()
    torch.cuda.synchronize()
    start = time.perf_counter()
    torch.mm(a, b)
    torch.cuda.synchronize()
    times.append(time.perf_counter() - start)
print("baseline:", min(times[WARM_UP:]))
timer = Timer("a * b", globals={"a": a, "b": b})
print("candidate:", timer.blocked_autorange(min_run_time=0.05).median)
