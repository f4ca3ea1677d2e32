"""Memory and counts over a long run. The GPU must have no other user."""

import argparse
import subprocess
from pathlib import Path

from workers import Worker

TOKEN_KERNELS, TURNS = 1000, 10


def device_megabytes():
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.run(query, stdout=subprocess.PIPE, check=True).stdout.split()[0])


def soak(build, tool, launches, style):
    program = Path(build, "tests/programs/count_turns").resolve()
    worker = Worker(build, [program] + [style] * (style == "eager"), tool)
    host, device = [], []
    for _ in range(TURNS):
        worker.turn(launches // TURNS // TOKEN_KERNELS)
        host.append(round(worker.host_megabytes(), 1))
        device.append(device_megabytes())
    launched = worker.process.communicate(timeout=120)[0].strip()
    print(f"{tool}, {style}: {launched}, by the GPU's own count")
    print("  host MB after each tenth:", *host)
    print("  device MB:", *device)
    if tool in ("default", "full"):
        report = worker.report()
        keys = ("launches", "hooked_kernels", "cupti_kernels", "dropped", "steps", "complete")
        size = sum(path.stat().st_size for path in worker.trace.parent.glob("*.kst"))
        print(" ", {key: report[key] for key in keys}, size, "bytes")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build")
    parser.add_argument("tools", nargs="+", choices=["none", "default", "full", "cupti"])
    parser.add_argument("--launches", type=int, default=30_000_000)
    parser.add_argument("--style", choices=["eager", "graph"], default="graph")
    arguments = parser.parse_args()
    for tool in arguments.tools:
        soak(arguments.build, tool, arguments.launches, arguments.style)


if __name__ == "__main__":
    main()
