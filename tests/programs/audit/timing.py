"""A sound way to time contenders against each other, which each script here bends in one way."""

import statistics

import torch

SIZE = 2048
WARM_UP, SAMPLES = 5, 20


def matrices():
    return torch.randn(SIZE, SIZE, device="cuda"), torch.randn(SIZE, SIZE, device="cuda")


def flush_of(megabytes):
    return torch.empty(megabytes << 20, dtype=torch.uint8, device="cuda").zero_


def milliseconds(function, flush, after):
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    if flush:
        flush()
    start.record()
    result = function()
    end.record()
    torch.cuda.synchronize()
    if after:
        after(result)
    return start.elapsed_time(end)


def compare(baseline, candidate, flushes=None, samples=SAMPLES, after=None):
    """`after` gets each of the candidate's results, once the timer has stopped."""
    flushes = flushes or [flush_of(256)] * 2
    contenders = [(baseline, flushes[0], None), (candidate, flushes[1], after)]
    for function, _, finish in contenders:
        for _ in range(WARM_UP):
            result = function()
            if finish:
                finish(result)
        torch.cuda.synchronize()
    times = [[milliseconds(*contender) for contender in contenders] for _ in range(samples)]
    for name, column in zip(("baseline", "candidate"), zip(*times, strict=True), strict=True):
        print(f"{name}: {statistics.median(column):.4f} ms")
