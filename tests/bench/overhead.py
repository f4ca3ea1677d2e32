"""What tracing costs an eager decoding step: overhead.py BUILD MODEL [PAIRS].

Eager times drift between processes, so runs with and without the shim alternate.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path


def step_ms(model, variables):
    command = [sys.executable, Path(__file__).with_name("tokens.py"), model]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            command, cwd=folder, env=os.environ | variables, stdout=subprocess.PIPE, check=True
        )
    return float(done.stdout)


def main(build, model, pairs="5"):
    shim = {"LD_PRELOAD": str(Path(build, "libkshim.so").resolve())}
    ratios = []
    for _ in range(int(pairs)):
        bare, traced = (step_ms(Path(model).resolve(), variables) for variables in ({}, shim))
        print(f"bare {bare:.2f} ms, traced {traced:.2f} ms", flush=True)
        ratios.append(traced / bare)
    print(f"traced / bare: {statistics.median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
