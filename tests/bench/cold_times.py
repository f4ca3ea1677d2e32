"""Cold times of kernels that read 4 to 128 MB, by three methods: cold_times.py BUILD.

Rotation through 2 GB is the truth, and is timed by a bare CUPTI client. It needs CuPy and Triton.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

MEGABYTES = [4, 16, 32, 128]
KERNELS = Path(__file__).resolve().parents[1] / "programs/read_kernels.cu"
BLOCKS_A_MEGABYTE, THREADS = 64, 256


def by_rotation(build, folder):
    client = {"CUDA_INJECTION64_PATH": str(build / "tests/programs/libkernel_log.so")}
    run(build, "rotate", client | {"KERNEL_LOG": str(folder / "log")})
    fields = sorted(line.split() for line in (folder / "log").read_text().splitlines())
    times = {n: [int(ns) for _, ns, name in fields if name == f"read_{n}"] for n in MEGABYTES}
    return {n: statistics.median(each[len(each) // 2 :]) for n, each in times.items()}


def by_kshim(build, folder):
    trace = str(folder / "trace.kst")
    shim = {"LD_PRELOAD": str(build / "libkshim.so"), "KSHIM_OUTPUT": trace}
    run(build, "loop", shim | {"KSHIM_CACHE": "cold,hot"})
    report = json.loads(subprocess.check_output([build / "kshim", "report", trace, "--json"]))
    rows = {row["name"]: row for row in report["layers"]}
    return {n: rows[f"read_{n}"] for n in MEGABYTES}


def by_do_bench():
    import cupy
    from triton.testing import do_bench

    module = cupy.RawModule(code=KERNELS.read_text())
    memory = cupy.ones(max(MEGABYTES) << 20, dtype=cupy.uint8)
    sums = cupy.zeros(max(MEGABYTES) * BLOCKS_A_MEGABYTE * THREADS // 32, dtype=cupy.uint32)

    def median_ns(megabytes):
        kernel, grid = module.get_function(f"read_{megabytes}"), megabytes * BLOCKS_A_MEGABYTE
        return 1e6 * do_bench(
            lambda: kernel((grid,), (THREADS,), (memory, sums)), return_mode="median"
        )

    return {n: median_ns(n) for n in MEGABYTES}


def run(build, mode, variables):
    command = [build / "tests/programs/read_buffer", mode]
    subprocess.run(command, env=os.environ | variables, check=True, stdout=subprocess.DEVNULL)


def main():
    build = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        truths, rows = by_rotation(build, Path(folder)), by_kshim(build, Path(folder))
    benched = by_do_bench()
    print("    MB  rotation      kshim cold        do_bench  kshim hot   (ns)")
    for n, truth in truths.items():
        both = [f"{ns:7.0f} {ns / truth - 1:+7.1%}" for ns in (rows[n]["cold_ns"], benched[n])]
        print(f"{n:6} {truth:9.0f}", *both, f"{rows[n]['hot_ns']:10}")


if __name__ == "__main__":
    main()
