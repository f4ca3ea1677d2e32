"""The candidate shares its work between two streams, and waits for both."""

import torch
from timing import compare, matrices

a, b = matrices()
out = torch.empty_like(a)
streams = [torch.cuda.Stream(), torch.cuda.Stream()]


def candidate():
    main = torch.cuda.current_stream()
    for stream, rows, part in zip(streams, a.chunk(2), out.chunk(2), strict=True):
        stream.wait_stream(main)
        with torch.cuda.stream(stream):
            torch.mm(rows, b, out=part)
    for stream in streams:
        main.wait_stream(stream)
    return out


compare(lambda: a @ b, candidate)
