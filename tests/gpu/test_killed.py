"""What is in the trace when a server is killed a second after its last work."""

import json
import os
import subprocess
import time

import pytest
from harness import BUILD, SHIM, library_environment, program

TOKEN_KERNELS = 1000  # as count_turns has it
# Bursts that fill several of CUPTI's buffers, and a trickle that fills none.
TURNS = [1, 50, 1, 1, 50, 1, 1, 1]


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("full", ["0", "1"])
@pytest.mark.parametrize("style", ["eager", "graph"])
def test_sigkill_loses_no_launch_or_time_of_a_second_ago(tmp_path, style, full):
    trace = tmp_path / "trace.kst"
    shim = {"LD_PRELOAD": str(SHIM), "KSHIM_OUTPUT": str(trace), "KSHIM_FULL": full}
    with subprocess.Popen(
        program("count_turns", *[style] * (style == "eager")),
        env=os.environ | library_environment() | shim,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        for tokens in TURNS:
            time.sleep(0.3)
            print(tokens, file=server.stdin, flush=True)
            assert server.stdout.readline().startswith("ns: ")
        time.sleep(1)
        server.kill()
    command = [BUILD / "kshim", "report", "--json", trace]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    kernels = sum(TURNS) * TOKEN_KERNELS
    assert (report["launches"], report["dropped"], report["complete"]) == (kernels, 0, False)
    assert report["cupti_kernels"] == (kernels if full == "1" else None)
