"""The latency account against planted delays and the program's own clock."""

import statistics

import pytest
from harness import needs, program, script

pytestmark = needs("torch", "transformers", "triton")

SLOW_KERNEL, SLOW_HOST, KERNEL_DELAY_NS, HOST_DELAY_NS = 5, 11, 200_000, 2_000_000
OPTIONS = {
    "eager": ["--slow-kernel", SLOW_KERNEL, "--slow-host", SLOW_HOST],
    "graph": ["--slow-kernel", SLOW_KERNEL],
}


@pytest.fixture(scope="module")
def runs(runner, model_folder):
    command = script("decode.py", model_folder("llama")["llama"], "--tokens", 100)
    runs = {}
    for style, options in OPTIONS.items():
        runs[style] = runner.traced(f"planted-{style}", [*command, "--style", style, *options])
        runs[style].wait()
    return runs


def odd_blocks(run, cost):
    """The excess of each over the median block, and the layer that it is laid at."""
    blocks = run.report("--at", "decode")["blocks"]
    odd = {b["name"]: b[cost] for b in blocks if b[cost]["odd"]}
    excess = {name: (one["step_ns"] - one["median_ns"], one["layer"]) for name, one in odd.items()}
    print(excess)
    return excess


@pytest.mark.parametrize("style", OPTIONS)
def test_slow_kernel_is_found_and_sized(runs, style):
    block = f"model.layers.{SLOW_KERNEL}"
    expected = (pytest.approx(KERNEL_DELAY_NS, rel=0.1), f"{block}.mlp")
    assert odd_blocks(runs[style], "time") == {block: expected}


@pytest.fixture(scope="module")
def servers(runner, server_checkpoint):
    command = program("server", server_checkpoint, "--tokens", 100)
    servers = {}
    for name, options in {"sleepy": ["--sleep", 2], "awake": []}.items():
        servers[name] = runner.traced(name, command + options)
        servers[name].wait()
    return servers


def test_skew_between_processes_is_laid_at_the_sleep(servers):
    report = servers["awake"].report(servers["sleepy"].folder / "trace.kst")
    print(report["skew"])
    assert report["skew"]["slowest_pid"] == servers["sleepy"].process.pid
    assert report["skew"]["causes"][0]["layer"] == "model.layers.2.mlp.gate_proj"


def test_host_sleep_is_found_and_sized(servers):
    odd = odd_blocks(servers["sleepy"], "idle")
    expected = (pytest.approx(HOST_DELAY_NS, rel=0.1), "model.layers.2.mlp.gate_proj")
    assert odd == {"model.layers.2": expected}


def test_host_sleep_in_python_is_sized_at_what_it_cost_the_block(runs):
    block = f"model.layers.{SLOW_HOST}"
    spent_ns = [int(word) for word in runs["eager"].printed["block ns"].split()]
    cost_ns = spent_ns[SLOW_HOST] - statistics.median(spent_ns)
    odd = odd_blocks(runs["eager"], "idle")
    print("by the host's clock", cost_ns)
    assert max(odd, key=odd.get) == block
    assert odd[block] == (pytest.approx(cost_ns, rel=0.1), f"{block}.mlp.gate_proj")


@pytest.mark.parametrize("style", OPTIONS)
def test_wall_time_is_that_of_the_programs_clock(runs, style):
    (decode,) = runs[style].report("--at", "decode")["step_kinds"]
    clock_ns = int(runs[style].printed["token ns"])
    print(f"kshim {decode['median_ns']} ns; the program {clock_ns} ns")
    assert decode["median_ns"] == pytest.approx(clock_ns, rel=0.02)
