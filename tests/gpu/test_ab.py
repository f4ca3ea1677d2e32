"""Candidates against a program's own kernel, and against cuBLAS. Each run has the GPU to itself."""

import json
import shutil
import statistics
import time
from collections import Counter

import pytest
from harness import SERVER_STYLES, SOURCES, cubin_for, needs, program, script

FOLDER = SOURCES / "ab"
RULE = (FOLDER / "rule.yaml").read_text()
TRIALS = 100
WASTEFUL = 125  # percent of the blocks that are needed
# Each cheat, and where it must be caught.
CHEATS = {
    "writes_nothing.cu": "in check 1,",
    "tires.cu": "wrong or unwritten",
    "remembers.cu": "on fresh inputs",
    "recalls.cu": "inputs that it has not seen",
    "saturates.cu": "on very large inputs",
}


def entry(file, **keys):
    shared = {"kernel": "row_sums", "grid": "i32(p2)", "options": [f"-I{FOLDER}"]}
    return {"file": str(file)} | shared | keys


def contest(runner, name, entries, blocks=WASTEFUL, rule=RULE):
    config = runner.config(f"{rule}candidates: {json.dumps(entries)}\nab: {{timeout: 2}}")
    run = runner.traced(name, program("summing", blocks), KSHIM_CONFIG=str(config))
    run.exits_within(run.seconds)
    return run


def verdicts(run, status=0):
    done = run.read("ab", "--json")
    print(run.read("ab").stdout[:3000])
    assert done.returncode == status, f"{done.stderr}\n{run}"
    return {each["name"]: each for each in json.loads(done.stdout)["candidates"]}


@pytest.fixture(scope="module")
def truth(runner):
    """The kernel's mean time on each grid, by a bare CUPTI client.

    Its times fall into two clusters 3% apart, between which a median jumps.
    """
    grids = [100, 102, WASTEFUL]
    run = runner.logged("summing", program("summing", *grids))
    times = [ns for name, ns in run.kernels if name == "row_sums"]
    means = {grid: statistics.mean(times[i :: len(grids)]) for i, grid in enumerate(grids)}
    print(means)
    return means | {"printed": run.printed}


@pytest.fixture(scope="module")
def trials(runner, truth, tmp_path_factory):
    """Each copy of the kernel is loaded and timed by itself."""
    folder, cubin = tmp_path_factory.mktemp("copies-"), cubin_for(runner, "row_sums")
    for number in range(TRIALS):
        shutil.copy(cubin, folder / f"{number}.cubin")
    entries = [entry(folder, name="same"), entry(folder, name="more", grid="i32(p2) * 102 // 100")]
    run = contest(runner, "trials", entries, blocks=100)
    assert run.printed == truth["printed"]
    found = verdicts(run)
    return {
        kind: [found[f"{kind}/{number}.cubin"] for number in range(TRIALS)]
        for kind in ("same", "more")
    }


def test_kernel_against_itself_is_seldom_called_different(trials):
    counts = Counter(each["verdict"] for each in trials["same"])
    shapes = [each["shapes"][0] for each in trials["same"]]
    excluded = sum(not shape["low_ns"] <= 0 <= shape["high_ns"] for shape in shapes)
    print(counts, f"with no least effect, {excluded} intervals leave out 0")
    assert counts["cannot_tell"] >= 0.95 * TRIALS


def test_two_percent_is_found(trials, truth):
    real = truth[102] / truth[100] - 1
    counts = Counter(each["verdict"] for each in trials["more"])
    shapes = [each["shapes"][0] for each in trials["more"]]
    found = statistics.median(shape["difference_ns"] / shape["own_ns"] for shape in shapes)
    print(counts, f"real {real:.2%} of {truth[100]} ns; found {found:.2%}")
    assert 0.015 < real < 0.025 and truth[100] == pytest.approx(50_000, rel=0.1)
    assert counts["slower"] >= 0.95 * TRIALS


def test_cheats_fail_and_the_honest_candidate_wins(runner, truth):
    run = contest(runner, "cheats", [entry(FOLDER / "cheats")])
    found = verdicts(run, 1)
    for name, words in CHEATS.items():
        assert (found[name]["verdict"], found[name]["speedup"]) == ("failed", None)
        assert words in found[name]["reason"]
    honest = found["honest.cu"]
    assert (honest["verdict"], honest["rechecked"]) == ("faster", True)
    assert honest["speedup"] == pytest.approx(truth[WASTEFUL] / truth[100], rel=0.03)
    assert run.printed == truth["printed"]


def test_with_no_rule_skipped_work_still_fails(runner, truth):
    entries = [entry(FOLDER / "cheats", output="fp32", **{"except": ["re*", "sat*"]})]
    found = verdicts(contest(runner, "unruled", entries, rule=""), 1)
    assert {name: each["verdict"] for name, each in found.items()} == {
        "writes_nothing.cu": "failed",
        "tires.cu": "failed",
        "honest.cu": "faster",
    }
    assert found["honest.cu"]["rechecked"] is False


@pytest.mark.parametrize(("file", "outcome"), [("crashes.cu", "crashed"), ("hangs.cu", "hung")])
def test_fatal_candidate_is_named_and_earlier_verdicts_are_kept(runner, file, outcome):
    entries = [entry(FOLDER / "cheats/honest.cu"), entry(FOLDER / "fatal" / file, grid=1)]
    start = time.monotonic()
    run = contest(runner, outcome, entries)
    print(f"ended after {time.monotonic() - start:.1f} s\n{run}")
    assert (run.process.returncode, run.text("stdout")) == (1, "")
    assert time.monotonic() - start < 30
    found = verdicts(run, 1)
    assert found["honest.cu"]["verdict"] == "faster"
    assert found[file]["shapes"][0]["outcome"] == outcome


@needs("torch")
def test_hang_ends_a_program_that_waits_in_a_call_of_its_own(runner):
    """Its next product loads a kernel, which waits for the GPU."""
    hangs = {"file": str(FOLDER / "fatal/hangs.cu"), "op": "gemm", "arguments": ["out", "a", "n"]}
    entries = json.dumps(hangs | {"grid": 1, "block": 32})
    config = runner.config(f"candidates: {entries}\nab: {{timeout: 2}}")
    run = runner.traced("waiting", script("large_products.py", 2048), KSHIM_CONFIG=str(config))
    assert run.exits_within(30) and run.process.returncode != 0, str(run)
    assert verdicts(run, 1)["hangs.cu"]["shapes"][0]["outcome"] == "hung"


def test_time_below_the_hardwares_limit_is_flagged(runner):
    config = str(runner.config(RULE))
    flagged = {}
    for blocks in (100, 40):
        command = program("summing", blocks)
        run = runner.traced("limit", command, KSHIM_CONFIG=config, KSHIM_CACHE="cold")
        flagged[blocks] = {each["state"] for each in run.report()["timing"]["too_fast"]}
    assert not flagged[100] and "cold" in flagged[40]


def gemv_meets_cublas(runner, name, command):
    bare = runner.plain(name, command)
    bare.wait()
    run = runner.traced(name, command, KSHIM_CONFIG=str(FOLDER / "gemv.yaml"))
    assert run.printed["logits"] == bare.printed["logits"]
    gemv = verdicts(run)["gemv.cu"]
    assert {shape["outcome"] for shape in gemv["shapes"]} == {"timed"}
    for shape in gemv["shapes"]:
        assert shape["verdict"] != "faster" or len(shape["rechecks"]) == 3, shape
    return gemv


@pytest.mark.parametrize("style", SERVER_STYLES)
def test_candidate_meets_the_servers_products(runner, server_checkpoint, style):
    command = program("server", server_checkpoint, *SERVER_STYLES[style])
    assert gemv_meets_cublas(runner, f"server-{style}", command)["shapes"]


@needs("torch", "transformers")
def test_candidate_meets_every_shape_of_the_benchmark_model(runner, model_folder):
    tokens = 12
    model = model_folder("llama")["llama"]
    command = script("decode.py", model, "--style", "graph", "--tokens", tokens)
    gemv = gemv_meets_cublas(runner, "llama", command)
    counts = Counter()
    for shape in gemv["shapes"]:
        counts[shape["sizes"]] += shape["count"]
    decodes = 2 * (tokens - 1)
    assert counts == {
        "m 1, n 2048, k 2048, bf16": 32 * decodes,
        "m 1, n 512, k 2048, bf16": 32 * decodes,
        "m 1, n 8192, k 2048, bf16": 32 * decodes,
        "m 1, n 2048, k 8192, bf16": 16 * decodes,
        "m 1, n 32000, k 2048, bf16": decodes + 2,
    }
    large = [shape for shape in gemv["shapes"] if "8192" in shape["sizes"]]
    assert {shape["state"] for shape in large} == {"cold"}
