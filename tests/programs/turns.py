"""How a benchmark's worker takes turns: it reads a number of tokens, and prints how many
nanoseconds they took."""

import contextlib
import sys
import time


def take(run, around=contextlib.nullcontext):
    for line in sys.stdin:
        with around():
            start = time.perf_counter_ns()
            run(int(line))
            spent = time.perf_counter_ns() - start
        print("ns:", spent, flush=True)
