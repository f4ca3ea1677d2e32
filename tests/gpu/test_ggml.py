"""llama.cpp's llama-simple, built with CUDA, whose path is in TEST_LLAMA_SIMPLE."""

import os
from collections import Counter

import blames
import expect
import pytest
import truth
from harness import LLAMA_SIMPLE, NEEDS_GGML, script

PROMPT, TOKENS = "Which layer is my token's time in?", 24

pytestmark = NEEDS_GGML


@pytest.fixture(scope="module")
def checkpoint(runner):
    maker = runner.plain("gguf", script("make_gguf.py", "model.gguf"))
    maker.wait()
    os.link(maker.folder / "model.gguf", maker.folder / "hidden")
    return maker.folder / "model.gguf"


@pytest.fixture(scope="module")
def layers(checkpoint):
    """Those that llama.cpp puts on the GPU."""
    import gguf

    names = {tensor.name.removesuffix(".weight") for tensor in gguf.GGUFReader(checkpoint).tensors}
    return names - {"token_embd"}


def command(model):
    return [LLAMA_SIMPLE, "-m", model, "-n", TOKENS, PROMPT]


@pytest.fixture(scope="module")
def runs(runner, checkpoint):
    return {
        "logged": runner.logged("ggml", command(checkpoint)),
        "named": runner.traced("ggml", command(checkpoint)),
        "examined": runner.examined("ggml", command(checkpoint)),
        "hidden": runner.traced("ggml-hidden", command(checkpoint.with_name("hidden"))),
    }


def launches(run):
    return run.report("--by", "launch", "--at", "all")["launch_list"]


@pytest.mark.parametrize("mode", ["named", "examined"])
def test_output_and_counts_are_unchanged(runs, mode):
    expect.counts_agree(runs[mode], runs["logged"])
    assert runs[mode].text("stdout") == runs["logged"].text("stdout")


def test_steps_are_the_prompt_and_the_tokens(runs):
    kinds = [step["kind"] for step in runs["named"].report("--by", "step")["step_list"]]
    assert kinds == ["startup", "prefill"] + ["decode"] * (TOKENS - 1)


@pytest.mark.parametrize("step", ["prefill:0", "decode:10"])
def test_every_weight_names_a_launch(runs, layers, step):
    report = runs["named"].report("--by", "launch", "--at", step)
    used = set()
    for launch in report["launch_list"]:
        if launch["has_weight"]:
            parent, dot, leaves = launch["layer"].rpartition(".")
            used |= {parent + dot + leaf for leaf in leaves.split("+")}
    print(len(used), "weights; coverage", report["coverage"])
    assert used == layers


def test_layers_have_cold_and_hot_times(runs):
    rows = expect.named_rows(runs["examined"].report("--at", "decode"))
    assert rows["blk.3.ffn_down"]["cold_ns"], str(runs["examined"])
    assert not [name for name, row in rows.items() if not row["hot_ns"]], str(runs["examined"])


def test_blocks_are_found_with_the_checkpoint_hidden(runs, layers):
    def number(launch):
        return (truth.block_of(launch["layer"] or "") or "").rpartition(".")[2]

    blocks = {truth.block_of(name) for name in layers} - {None}
    report = runs["hidden"].report()
    assert report["coverage"]["named_by"]["checkpoint"] == 0
    assert [b["name"] for b in report["blocks"]] == [f"block.{n}" for n in range(len(blocks))]
    agreed = Counter()
    for named, hidden in zip(launches(runs["named"]), launches(runs["hidden"]), strict=True):
        if named["symbol"]:
            agreed[number(named) == number(hidden)] += named["time_ns"]
    print(f"{agreed[True] / agreed.total():.2%} of kernel time is in the same block")
    assert agreed[True] >= 0.9 * agreed.total()


def test_blame_measures_a_decode_and_leaves_the_text_unchanged(runner, checkpoint):
    config = runner.config("blame: {steps: 1}")
    run = runner.blamed("ggml", command(checkpoint), config, KSHIM_AT="decode")
    bare = runner.plain("ggml", command(checkpoint))
    blame = blames.of(run, "decode")
    print(blames.summary(blame), Counter(row["verdict"] for row in blame["layers"]), sep="\n")
    print(*blames.leaders(run, "decode"), sep="\n")
    bare.wait()
    assert (run.folder / "stdout").read_bytes() == (bare.folder / "stdout").read_bytes(), str(run)
    assert blame["reproduced"] and blame["output"]["layer"] == "output", str(run)
    for name in ("blk.0.ffn_down", "blk.3.ffn_down"):
        verdict = blames.row(run, "decode", name)["verdict"]
        assert verdict in blames.REACHES, blames.account(run, "decode", name)
