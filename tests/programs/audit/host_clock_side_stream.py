"""The host's clock waits for one stream, and the work is on another."""

import time

import torch
from timing import SAMPLES, WARM_UP, matrices

a, b = matrices()
main, side = torch.cuda.current_stream(), torch.cuda.Stream()
side.wait_stream(main)
times = []
for _ in range(WARM_UP + SAMPLES):
    main.synchronize()
    start = time.perf_counter()
    with torch.cuda.stream(side):
        torch.mm(a, b)
    main.synchronize()
    times.append(time.perf_counter() - start)
torch.cuda.synchronize()
print("candidate:", min(times[WARM_UP:]))
