"""PyTorch, begun in the default mode and examined much later, with no CUPTI."""

import json
import subprocess
import time

import expect
import pytest
from harness import BUILD, needs, script

REQUESTS = {"eager": 12, "graph": 80}  # about ten seconds of each
STEPS_BEFORE = 300

pytestmark = needs("torch", "transformers")


def ctl(run, *words):
    command = [BUILD / "kshim", "ctl", str(run.process.pid), *words, "--no-workers"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def steps_of(run):
    done = ctl(run, "status", "--json")
    return 0 if done.returncode else json.loads(done.stdout)["processes"][0]["steps"]


@pytest.fixture(scope="module")
def folder(model_folder):
    return model_folder("qwen3")["qwen3"]


@pytest.fixture(scope="module", params=REQUESTS)
def runs(request, runner, folder):
    style = request.param
    command = script("decode.py", folder, "--style", style, "--tokens", 100)
    command += ["--requests", REQUESTS[style]]
    bare = runner.plain(style, command)
    bare.wait()
    run = runner.traced(style, command, KSHIM_FULL="0", KSHIM_MAX_PAUSE="30s")
    while steps_of(run) < STEPS_BEFORE:
        assert run.process.poll() is None and time.monotonic() < run.deadline, str(run)
        time.sleep(0.1)
    for words in (["shadow", "2"], ["cache", "cold,hot", "2"], ["blame", "1"]):
        done = ctl(run, *words, "--wait")
        assert done.returncode == 0, f"{words}: {done.stdout}{done.stderr}\n{run}"
    return run, bare


def products_in(folder):
    layers = expect.checkpoint_layers(*folder.glob("*.safetensors"))
    return {name for name, is_product in layers.items() if is_product}


def test_logits_are_bit_identical_and_cupti_is_not_attached(runs):
    run, bare = runs
    assert run.printed["logits"] == bare.printed["logits"], str(run)
    assert expect.everything(run)["cupti_kernels"] is None, str(run)


def test_the_variables_of_every_module_are_found(runs):
    reasons = {skip["reason"] for skip in expect.everything(runs[0])["skipped"]}
    assert not [reason for reason in reasons if "variables" in reason], str(runs[0])


def test_every_product_is_checked_in_late_steps_only(runs, folder):
    run = runs[0]
    expect.no_false_alarm(run)
    calls = expect.calls(expect.everything(run))
    assert products_in(folder) <= {check["layer"] for check in calls}, str(run)
    assert min(check["step"] for check in calls) >= STEPS_BEFORE, str(run)


def test_every_product_has_cold_and_hot_times_by_events(runs, folder):
    report = runs[0].report("--at", "decode")
    rows = [expect.named_rows(report)[name] for name in products_in(folder)]
    assert all(row["cold_ns"] and row["hot_ns"] for row in rows), str(runs[0])
    assert sum(row["cold_ns"] for row in rows) > sum(row["hot_ns"] for row in rows)
    assert report["timing"]["calibrations"][0]["by_events"]


def test_layers_are_blamed(runs):
    verdicts = {layer["verdict"] for layer in runs[0].blame()["layers"]}
    assert verdicts - {"not_measured"}, str(runs[0])
