"""How fast `kshim report` reads long traces, and in how much memory. It needs no GPU.

    python3 tests/bench/report_speed.py [--build build] [--launches 100e6] [--runs 3]

Each trace repeats the steps of a real sample. It takes about 5 bytes a launch in the temporary
folder. Times are of the processor, user and system together.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A name, its sample, how most steps are recorded, and about how many records a step then takes.
CASES = [
    ("graph, --full", "llama-graph.kst", "listed", 816),
    ("eager, --full", "llama-decode.kst", "listed", 726),
    ("llama.cpp, --full", "ggml-decode.kst", "listed", 277),
    ("graph, default mode", "llama-graph.kst", "stamped", 20),
]


def report(kshim, trace):
    """The report, its processor time in seconds, and its peak memory in MB."""
    with subprocess.Popen([kshim, "report", trace, "--json"], stdout=subprocess.PIPE) as child:
        text = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"kshim report failed with {child.returncode}")
    return json.loads(text), usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def measure(options, trace, case):
    name, sample, mode, weight = case
    steps = int(options.launches / weight) + 1
    maker = options.build / "tests/bench/bench_long_trace"
    command = [maker, ROOT / "traces/samples" / sample, trace, mode, str(steps)]
    launches = int(subprocess.check_output(command))
    runs = [report(options.build / "kshim", trace) for _ in range(options.runs)]
    found = runs[0][0]
    read = found["launches"] + found["copies"] + found["memsets"]
    if read - found["sampling"]["counted_launches"] != launches or found["steps"] < steps:
        raise SystemExit(f"{name}: the report lacks some of what was written")
    rates = sorted(launches / seconds / 1e6 for _, seconds, _ in runs)
    print(
        f"{name}: {launches:,} recorded launches of {read:,}, in {steps:,} steps: "
        f"{statistics.median(seconds for _, seconds, _ in runs):.2f} s, "
        f"{statistics.median(rates):.1f} M recorded launches/s "
        f"({rates[0]:.1f} to {rates[-1]:.1f}), "
        f"{max(memory for _, _, memory in runs):.0f} MB",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--launches", type=float, default=100e6)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            measure(options, Path(folder) / "long.kst", case)


if __name__ == "__main__":
    main()
