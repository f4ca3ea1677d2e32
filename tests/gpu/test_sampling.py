"""The default mode: counts against a bare CUPTI client, and stamped graphs against real ones."""

from collections import Counter

import pytest
import truth
from harness import LLAMA_SIMPLE, NEEDS_GGML, SERVER_STYLES, needs, program, script

BUDGETS = ["0%", "100%"]
NATIVE = {
    "graphs": program("graphs"),
    "branched": program("graphs", "branched"),
    "driver": program("launch_driver"),
    "per-thread": program("launch_runtime_per_thread"),
}
REQUESTS, TOKENS = 3, 60
LLAMA_TOKENS = 1000
SHARED_STEPS, SHARE_TOLERANCE = 100, 0.1


def assert_counted(run, logged):
    report = run.report()
    figures = {key: report[key] for key in ("launches", "hooked_kernels", "dropped", "complete")}
    print(figures, report["sampling"], report["overhead"])
    kernels = len(logged.kernels)
    assert list(figures.values()) == [kernels, kernels, 0, True], str(run)
    assert report["sampling"]["times"] == "stamps"
    assert not [note for note in report["notes"] if "stamp" in str(note)], str(run)


def kinds_of(run):
    return Counter({kind["kind"]: kind["count"] for kind in run.report()["step_kinds"]})


def block_shares(layers, times):
    totals = Counter()
    for layer, ns in zip(layers, times, strict=True):
        totals[truth.block_of(layer or "")] += ns
    return {block: ns / totals.total() for block, ns in totals.items() if block}


def assert_shares_agree(run, logged):
    """The oracle is from each kernel's start to the next one's, wherever the client's log has the
    kernels of a stamped step. Both run from the step's first weight to its last."""
    steps = {}
    for launch in run.report("--by", "launch", "--at", "decode")["launch_list"]:
        if launch["symbol"] and launch["time_ns"] is not None:
            steps.setdefault(launch["step"], []).append(launch)
    for number, launches in steps.items():
        weighted = [i for i, launch in enumerate(launches) if launch["has_weight"]] or [0]
        steps[number] = launches[weighted[0] : weighted[-1]]
    symbols = {number: tuple(one["symbol"] for one in steps[number]) for number in steps}
    usual = Counter(symbols.values()).most_common(1)[0][0]
    alike = [steps[number] for number in steps if symbols[number] == usual][-SHARED_STEPS:]
    assert len(alike) == SHARED_STEPS, str(run)
    layers = [launch["layer"] for launch in alike[-1]]
    stamped = [sum(step[i]["time_ns"] for step in alike) for i in range(len(usual))]

    names, _, starts = zip(*logged.kernel_log, strict=True)
    places = [at for at in range(len(names) - len(usual)) if names[at] == usual[0]]
    places = [at for at in places if names[at : at + len(usual)] == usual][-SHARED_STEPS:]
    assert len(places) == SHARED_STEPS, str(logged)
    spans = [sum(starts[at + i + 1] - starts[at + i] for at in places) for i in range(len(usual))]

    ours, theirs = block_shares(layers, stamped), block_shares(layers, spans)
    misses = {block: ours[block] / theirs[block] - 1 for block in theirs}
    print("us a step:", sum(stamped) / SHARED_STEPS / 1e3, sum(spans) / SHARED_STEPS / 1e3)
    print("shares off by:", *(f"{miss:+.1%}" for miss in misses.values()))
    assert len(misses) > 1 and max(map(abs, misses.values())) <= SHARE_TOLERANCE


@pytest.mark.parametrize("name", NATIVE)
def test_every_launch_path_is_counted_and_left_unchanged(runner, name):
    logged = runner.logged(name, NATIVE[name])
    for run in [runner.sampled(name, NATIVE[name], KSHIM_BUDGET=budget) for budget in BUDGETS]:
        assert run.printed == logged.printed, str(run)
        assert_counted(run, logged)


@pytest.mark.parametrize("style", SERVER_STYLES)
def test_the_server_gives_the_same_logits_and_has_named_times(runner, server_checkpoint, style):
    server = program("server", server_checkpoint, "--logits", "logits", *SERVER_STYLES[style])
    logged, run = runner.logged(style, server), runner.sampled(style, server)
    assert_counted(run, logged)
    assert (run.folder / "logits").read_bytes() == (logged.folder / "logits").read_bytes()
    assert run.report("--at", "decode")["coverage"]["named"] > 0.9, str(run)


@pytest.mark.parametrize(("queues", "streams"), [("1", 4), ("8", 4), ("8", 40)])
def test_a_kernel_that_waits_for_a_later_one_is_not_held_up(runner, queues, streams):
    command = program("queues", streams)
    bare = runner.plain("queues", command, CUDA_DEVICE_MAX_CONNECTIONS=queues).printed
    run = runner.sampled("queues", command, CUDA_DEVICE_MAX_CONNECTIONS=queues, KSHIM_BUDGET="100%")
    assert run.printed == bare, str(run)


@needs("torch", "transformers")
@pytest.mark.parametrize("style", ["eager", "graph"])
def test_counted_steps_are_told_apart(runner, model_folder, style):
    options = ["--style", style, "--requests", REQUESTS + 3, "--tokens", TOKENS // 2]
    command = script("decode.py", model_folder("llama")["llama"], *options)
    logged, run = runner.logged(style, command), runner.sampled(style, command, KSHIM_BUDGET="0%")
    assert run.printed["logits"] == logged.printed["logits"]
    assert_counted(run, logged)
    print(run.output_of("report")[:2500])
    assert run.report()["sampling"]["counted_steps"] > 100
    assert kinds_of(run)["prefill"] == REQUESTS + 3
    assert kinds_of(run)["decode"] == (REQUESTS + 3) * (TOKENS // 2 - 1)


@needs("torch", "transformers")
def test_blocks_have_their_share_of_a_graph(runner, model_folder):
    options = ["--style", "graph", "--requests", REQUESTS, "--tokens", TOKENS]
    command = script("decode.py", model_folder("llama")["llama"], *options)
    logged = runner.logged("shares", command)
    logged.wait()
    run = runner.sampled("shares", command, KSHIM_BUDGET="100%")
    assert run.printed["logits"] == logged.printed["logits"]
    assert_shares_agree(run, logged)


class TestLlamaCpp:
    pytestmark = NEEDS_GGML

    @pytest.fixture(scope="class")
    def runs(self, runner):
        maker = runner.plain("gguf", script("make_gguf.py", "model.gguf"))
        maker.wait()
        model = maker.folder / "model.gguf"
        command = script("llama_decode.py", LLAMA_SIMPLE, model, "--tokens", LLAMA_TOKENS)
        runs = {"logged": runner.logged("llama", command)}
        for budget in BUDGETS:
            list(runs.values())[-1].wait()
            runs[budget] = runner.sampled("llama", command, KSHIM_BUDGET=budget)
        return runs

    @pytest.mark.parametrize("budget", BUDGETS)
    def test_logits_are_the_same_to_the_bit(self, runs, budget):
        assert runs[budget].printed == runs["logged"].printed, str(runs[budget])
        assert int(runs[budget].printed["distinct"]) == 1 + LLAMA_TOKENS
        assert_counted(runs[budget], runs["logged"])
        assert kinds_of(runs[budget])["decode"] == LLAMA_TOKENS

    def test_every_step_was_stamped_node_by_node(self, runs):
        sampling = runs["100%"].report()["sampling"]
        assert sampling["counted_steps"] == sampling["timed_together"] == 0
        assert sampling["stamps"] >= len(runs["logged"].kernels)

    def test_blocks_have_their_share(self, runs):
        assert_shares_agree(runs["100%"], runs["logged"])
