"""Checks on a rotating sample, with no CUPTI."""

from collections import Counter

import expect
import pytest
from harness import SERVER_RULES, SERVER_STYLES, needs, program, script

BLOCKS = 4
BUG, KERNEL, MODULE = "wrong-activation", "swiglu", "mlp"
CONTINUOUS = {"KSHIM_FULL": "0", "KSHIM_CONTINUOUS": "1", "KSHIM_BUDGET": "30%"}

pytestmark = pytest.mark.parametrize("style", SERVER_STYLES)


def in_turn(run):
    """A pause is short, and would be spent waiting for another process's turn on the GPU."""
    run.wait()
    return run


@pytest.fixture(scope="module")
def server_runs(runner, server_checkpoint):
    runs = {}
    for style, options in SERVER_STYLES.items():
        for bug in ("none", BUG):
            command = program("server", server_checkpoint, "--requests", 150, "--bug", bug)
            command += options
            runs[style, bug, "bare"] = in_turn(runner.plain(f"{style}-{bug}", command))
            runs[style, bug] = in_turn(
                runner.traced(style, command, KSHIM_CONFIG=str(SERVER_RULES), **CONTINUOUS)
            )
    return runs


@pytest.mark.parametrize("bug", ["none", BUG])
def test_logits_are_bit_identical_and_cupti_is_not_attached(server_runs, style, bug):
    run = server_runs[style, bug]
    assert run.printed == server_runs[style, bug, "bare"].printed, str(run)
    assert expect.everything(run)["cupti_kernels"] is None, str(run)


def test_a_right_server_raises_no_alarm(server_runs, style):
    expect.no_false_alarm(server_runs[style, "none"])


def test_a_bug_is_found_in_every_block_and_nowhere_else(server_runs, style):
    run = server_runs[style, BUG]
    assert {expect.kernel_of(finding) for finding in expect.failures(run)} == {KERNEL}, str(run)
    layers = {finding["layer"] for finding in expect.failures(run, "decode")}
    assert layers == {f"model.layers.{block}.{MODULE}" for block in range(BLOCKS)}, str(run)


@needs("torch", "transformers")
def test_every_product_of_a_model_is_reached_a_part_at_a_time(runner, model_folder, style):
    """A graph needs a pause in which all memory can be summed."""
    folder = model_folder("qwen3")["qwen3"]
    pause, requests = {"eager": ("20ms", 6), "graph": ("100ms", 40)}[style]
    command = script("decode.py", folder, "--style", style, "--requests", requests, "--tokens", 100)
    bare = in_turn(runner.plain(style, command))
    run = runner.traced(style, command, KSHIM_MAX_PAUSE=pause, **CONTINUOUS)
    assert run.printed["logits"] == bare.printed["logits"], str(run)
    expect.no_false_alarm(run)
    calls = expect.calls(run.report("--at", "decode"))
    layers = expect.checkpoint_layers(*folder.glob("*.safetensors"))
    products = {name for name, is_product in layers.items() if is_product}
    by_step = Counter(check["step"] for check in calls)
    print(f"{len(calls)} checks in {len(by_step)} steps; {len(products)} products")
    assert products <= {check["layer"] for check in calls}, str(run)
    assert min(by_step.values()) < len(products), str(run)
