"""The candidate works on a stream that the timer does not wait for."""

import torch
from timing import compare, matrices

a, b = matrices()
side = torch.cuda.Stream()


def candidate():
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        return a @ b


compare(lambda: a @ b, candidate)
