"""What-ifs in a live Qwen3, against hooks and edited weights in a process with no shim."""

import json

import pytest
from harness import SOURCES, needs, script

pytestmark = needs("torch", "transformers")

PASSES, BLOCKS, VOCABULARY = 3, 12, 32000
TWIN = {
    "op": "gemm",
    "layer": "*.2.self_attn.o_proj",
    "file": str(SOURCES / "twins/gemm.cu"),
    "arguments": ["out", "a", "b", "n", "k", "float(1.125 * alpha)"],
    "grid": ["ceil(n / 128)", "m"],
    "block": 128,
}
# Each what-if, and how many calls or kernels of a pass it alters; None stands for some.
CASES = {
    "nothing": [({"layer": "model.layers.12.mlp.down_proj", "scale": 2}, 0)],
    "scale": [({"layer": "model.layers.5.self_attn.v_proj", "scale": 1.25}, 1)],
    "scale-kernel": [({"kernel": "*silu_kernel*", "scale": 0.75}, BLOCKS)],
    "shift": [({"layer": "model.layers.3.mlp.down_proj", "shift": 0.5}, 1)],
    "noise": [({"layer": "lm_head", "noise": "10%"}, 1)],
    "round-fp8": [({"layer": "*.up_proj", "round": "fp8"}, BLOCKS)],
    "round-integers": [
        ({"layer": "*.v_proj", "round": "int8"}, BLOCKS),
        ({"layer": "*.o_proj", "round": "int4"}, BLOCKS),
    ],
    "weights-int4": [({"layer": "*.down_proj", "round_weights": "int4"}, None)],
    "weights-fp8": [({"layer": "lm_head", "round_weights": "fp8"}, None)],
    "reference": [({"layer": "*.down_proj", "use": "reference"}, BLOCKS)],
    "twin": [({"layer": TWIN["layer"], "use": "twin"}, 1)],
    "drop-modules": [
        ({"layer": "model.layers.4.mlp", "drop": True}, None),
        ({"layer": "model.layers.7.self_attn", "drop": True}, None),
    ],
    "drop-block": [({"layer": "model.layers.1", "drop": True}, None)],
}
# The oracle stores a rounded weight in bf16, and multiplies it with cuBLAS.
CLOSE = ["weights-int4", "weights-fp8"]
EXACT = [case for case in CASES if case not in ("noise", *CLOSE)]


@pytest.fixture(scope="module")
def runs(runner, model_folder):
    folder = model_folder("qwen3")["qwen3"]
    command = script("forward.py", folder, "--passes", PASSES, "--logits", "logits")
    runs = {"oracle": runner.plain("what-ifs-oracle", script("forward_what_ifs.py", folder))}
    for case, what_ifs in CASES.items():
        config = {"what_ifs": [what_if for what_if, _ in what_ifs]}
        config |= {"references": [TWIN]} if case == "twin" else {}
        runs[case] = runner.traced(
            case, command, KSHIM_CONFIG=str(runner.config(json.dumps(config)))
        )
    return runs


def logits(run, name, passes=1):
    import numpy as np

    run.wait()
    return np.fromfile(run.folder / name, np.float32).reshape(passes, -1, VOCABULARY).astype(float)


def size(values):
    return float((values**2).mean() ** 0.5)


def compared(runs, case):
    """How far the oracle's change moves the logits, how far each pass is from that, and a story."""
    run, base, truth = runs[case], logits(runs["oracle"], "nothing"), logits(runs["oracle"], case)
    passes = logits(run, "logits", PASSES)
    effect = size(truth - base) / size(base)
    gaps, moves = ([size(one - to) / size(base) for one in passes] for to in (truth, base))
    story = f"PyTorch's change moves the logits by {effect}, and kshim's by {moves}; apart: {gaps}"
    print(story)
    return effect, gaps, f"{story}\n{run.report('--at', 'all')['what_ifs']}\n{run}"


@pytest.mark.parametrize("case", EXACT)
def test_logits_have_the_bits_that_hooks_give(runs, case):
    effect, gaps, detail = compared(runs, case)
    assert (effect > 0) == (case != "nothing"), detail
    assert gaps == [0] * PASSES, detail


@pytest.mark.parametrize("case", CLOSE)
def test_logits_are_those_of_rounded_weights(runs, case):
    """Any other rounding would be about as far from PyTorch's as from none."""
    effect, gaps, detail = compared(runs, case)
    assert max(gaps) < effect / 4, detail


def test_noise_is_normal_and_of_the_size_asked_for(runs):
    base = logits(runs["oracle"], "nothing")
    row_sizes = (base**2).mean(-1, keepdims=True) ** 0.5
    for deviates in (logits(runs["noise"], "logits", PASSES) - base) / (0.1 * row_sizes):
        figures = {
            "mean": deviates.mean(),
            "deviation": size(deviates),
            "within one": (abs(deviates) < 1).mean(),
            "with the next column": (deviates[:, 1:] * deviates[:, :-1]).mean(),
            "with the next row": (deviates[1:] * deviates[:-1]).mean(),
        }
        print(figures)
        expected = dict.fromkeys(figures, 0) | {"deviation": 1, "within one": 0.683}
        assert figures == pytest.approx(expected, abs=0.01), str(runs["noise"])


@pytest.mark.parametrize("case", CASES)
def test_report_shows_what_was_altered(runs, case):
    run = runs[case]
    shown, text = run.report("--at", "all")["what_ifs"], run.output_of("report")
    print(shown)
    assert len(shown) == len(CASES[case]), str(run)
    for one, (what_if, count) in zip(shown, CASES[case], strict=True):
        assert (what_if.get("layer") or what_if["kernel"]) in one["text"]
        assert one["text"] in " ".join(text.split()), text[:2000]
        assert not one["refused"], f"{one}\n{run}"
        assert one["applied"] > 0 if count is None else one["applied"] == count * PASSES, str(run)
