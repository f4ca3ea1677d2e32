"""`kshim diff` on the benchmark model as a graph, in processes that run one after another."""

import json
import subprocess

import expect
import pytest
from harness import BUILD, SERVER_RULES, SOURCES, needs, program, script

pytestmark = needs("torch", "transformers", "triton")

PAIRS, BLOCK = 10, 7
LAYER = f"model.layers.{BLOCK}.mlp.up_proj"


def traces_of(runner, model, runs):
    common = f"{model} --style graph --tokens 30"
    words = [f"{name}={common} {options}" for name, options in runs.items()]
    run = runner.traced("runs", script("in_turn.py", SOURCES / "decode.py", *words))
    run.wait()
    return {name: run.folder / name / "trace.kst" for name in runs}


def kshim(*words):
    return subprocess.run([BUILD / "kshim", *words], capture_output=True, text=True, check=False)


def layer_ns(trace):
    report = json.loads(kshim("report", trace, "--json", "--at", "decode").stdout)
    return expect.named_rows(report)[LAYER]["step_ns"]


@pytest.fixture(scope="module")
def model(model_folder):
    return model_folder("llama")["llama"]


@pytest.fixture(scope="module")
def first(runner, model):
    runs = {str(number): "" for number in range(2 * PAIRS)}
    return traces_of(runner, model, runs | {"base": f"--slow-product {BLOCK} 0"})


def test_runs_of_one_build_seldom_differ(first):
    different = 0
    for pair in range(PAIRS):
        done = kshim("diff", first[str(pair)], first[str(pair + PAIRS)], "--json")
        found = json.loads(done.stdout)
        assert any(layer["a_ns"] and layer["b_ns"] for layer in found["layers"])
        different += bool(found["regressions"] or found["improvements"])
    print(f"{different} of {PAIRS} pairs differ")
    assert different <= 1


def test_one_layer_slowed_by_a_tenth_is_found(runner, model, first):
    base_ns = layer_ns(first["base"])
    slowed = traces_of(runner, model, {"slow": f"--slow-product {BLOCK} {base_ns // 10}"})["slow"]
    print(kshim("diff", first["base"], slowed).stdout)
    assert layer_ns(slowed) / base_ns == pytest.approx(1.1, abs=0.02)
    done = kshim("diff", first["base"], slowed, "--json")
    layers = json.loads(done.stdout)["layers"]
    changed = {each["name"]: each["verdict"] for each in layers if each["verdict"] != "cannot_tell"}
    assert (done.returncode, changed) == (1, {LAYER: "slower"})


def test_a_kernel_that_became_wrong_is_worse(runner, server_checkpoint):
    traces = []
    for options in ([], [], ["--bug", "wrong-activation"]):
        run = runner.checked("server", program("server", server_checkpoint, *options), SERVER_RULES)
        run.wait()
        traces.append(run.folder / "trace.kst")

    def changed(other):
        errors = json.loads(kshim("diff", traces[0], other, "--json").stdout)["errors"]
        assert errors
        return {
            (each["name"], each["verdict"]) for each in errors if each["verdict"] != "cannot_tell"
        }

    assert not changed(traces[1])
    assert changed(traces[2]) == {(f"model.layers.{block}.mlp", "worse") for block in range(4)}
    assert kshim("diff", traces[0], traces[2]).returncode == 1
