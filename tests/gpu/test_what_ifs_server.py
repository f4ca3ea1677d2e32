"""What-ifs in the bundled server, eager and as a graph, against its model in NumPy float64."""

import json

import pytest
from harness import SERVER_RULES, SERVER_STYLES, SOURCES, needs, program

pytestmark = needs("numpy")

BUG = ["--bug", "wrong-activation"]
USE_TWIN = {"kernel": "swiglu", "use": "twin"}
# Each case's what-if, the server's options, and the tanh that the twin is built with.
CASES = {
    "reference": ({"kernel": "swiglu", "use": "reference"}, BUG, None),
    "hardware-tanh": (USE_TWIN, BUG, "hardware_tanh"),
    "clamped-tanh": (USE_TWIN, [], "clamped_tanh"),
    "scale": ({"layer": "model.layers.1.mlp.down_proj", "scale": 1.5}, [], None),
    "scale-kernel": ({"kernel": "attention_mix", "scale": 0.5}, [], None),
    "weights-int4": ({"layer": "*.down_proj", "round_weights": "int4"}, [], None),
    "drop-block": ({"layer": "model.layers.2", "drop": True}, [], None),
}

each_case = pytest.mark.parametrize("case", CASES)


@pytest.fixture(scope="module")
def runs(runner, server_checkpoint):
    runs = {}
    for case, (what_if, options, tanh) in CASES.items():
        text = f"{SERVER_RULES.read_text()}\nwhat_ifs: {json.dumps([what_if])}\n"
        if tanh:
            twin = {"kernel": "swiglu", "file": str(SOURCES / "twins/swiglu.cu"), "output": "bf16"}
            text += f"references: {json.dumps([twin | {'options': [f'-DTANH={tanh}']}])}\n"
        config = str(runner.config(text))
        for style, more in SERVER_STYLES.items():
            command = program("server", server_checkpoint, "--logits", "logits", *options, *more)
            runs[style, case] = runner.traced(f"{case}-{style}", command, KSHIM_CONFIG=config)
    return runs


def int4(weight):
    groups = weight.reshape(-1, 128)
    step = abs(groups).max(-1, keepdims=True) / 7
    return ((groups / step).round() * step).reshape(weight.shape)


def clamped_silu(x):
    return x / 2 * (1 + (x / 2).clip(-1, 1))


def models(case, checkpoint):
    """The weights and activations with the what-if, and without it."""
    import server_reference

    weights = server_reference.load(checkpoint)
    endings, change = {
        "scale": ("1.mlp.down_proj", lambda weight: 1.5 * weight),
        "scale-kernel": ("o_proj", lambda weight: 0.5 * weight),
        "weights-int4": ("down_proj", int4),
        "drop-block": (("2.self_attn.o_proj", "2.mlp.down_proj"), lambda weight: 0 * weight),
    }.get(case, ((), None))
    changed = {name: change(w) if name.endswith(endings) else w for name, w in weights.items()}
    after = dict.fromkeys(range(4), clamped_silu) if case == "clamped-tanh" else {}
    before = dict.fromkeys(range(4), server_reference.quick_gelu) if CASES[case][1] else {}
    return (changed, after), (weights, before)


@each_case
@pytest.mark.parametrize("style", SERVER_STYLES)
def test_server_computes_the_changed_model(runs, server_checkpoint, style, case):
    from server_reference import BF16_NOISE, logits_error

    run = runs[style, case]
    changed, unchanged = (logits_error(run, *model) for model in models(case, server_checkpoint))
    (shown,) = run.report("--at", "all")["what_ifs"]
    detail = f"{changed} from the changed model, {unchanged} from the unchanged; {shown}"
    print(detail)
    assert changed < BF16_NOISE < unchanged, f"{detail}\n{run}"
    assert shown["applied"] and not shown["refused"], f"{detail}\n{run}"


@each_case
def test_graph_has_the_bits_of_eager_launches(runs, case):
    eager, graph = runs["eager", case], runs["graph", case]
    print([run.report("--at", "all")["what_ifs"] for run in (eager, graph)])
    assert graph.printed == eager.printed, str(graph)
