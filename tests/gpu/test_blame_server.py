"""Blame of the bundled server's kernel bugs, eager and as a graph."""

import blames
import expect
import pytest
from harness import SERVER_BUGS, SERVER_RULES, SERVER_STYLES, abridged, needs, program

BLOCKS, REQUESTS, TOLERANCE = range(4), 6, 0.2
# The kernel that removes a bug's error, and its layers in a block.
CANCELLERS = {
    "rope-scale": ("rms_norm", ["self_attn.q_norm", "self_attn.k_norm"]),
    "score-offset": ("softmax", ["self_attn"]),
}

pytestmark = pytest.mark.parametrize("style", SERVER_STYLES)
each_kind = pytest.mark.parametrize("kind", ["prefill", "decode"])


@pytest.fixture(scope="module")
def runs(runner, server_checkpoint):
    runs = {}
    for style, options in SERVER_STYLES.items():
        for bug in ["none", *SERVER_BUGS]:
            command = program("server", server_checkpoint, "--requests", REQUESTS, "--bug", bug)
            runs[style, bug, "bare"] = runner.plain(f"{style}-{bug}", command + options)
            runs[style, bug] = runner.blamed(f"{style}-{bug}", command + options, SERVER_RULES)
    return runs


def failing(run, kind):
    """(layer, source) for each source that is worse than declared."""
    rows = blames.of(run, kind)["layers"]
    return [(row["name"], one) for row in rows for one in row["sources"] if one["fails"]]


@each_kind
def test_right_server_has_every_product_measured_and_no_fault(runs, server_checkpoint, style, kind):
    run = runs[style, "none"]
    blame = blames.of(run, kind)
    products = {name for name, used in expect.checkpoint_layers(server_checkpoint).items() if used}
    missing = products - {row["name"] for row in blame["layers"] if blames.is_resolved(row)}
    print(blames.summary(blame), *blames.leaders(run, kind), f"unresolved: {missing}", sep="\n")
    detail = f"{abridged([blames.row(run, kind, name) for name in sorted(missing)[:4]])}\n{run}"
    assert blame["reproduced"] and blame["output"]["layer"] == "lm_head", str(run)
    assert not blame["coverage"]["no_reference"], str(run)
    assert not abridged(failing(run, kind)), str(run)
    assert all(blames.row(run, kind, name)["verdict"] != "not_measured" for name in missing), detail
    assert len(missing) < len(products) / 2, detail


@each_kind
@pytest.mark.parametrize("bug", SERVER_BUGS)
def test_bug_is_the_only_source_that_fails(runs, style, bug, kind):
    run, (kernel, module) = runs[style, bug], SERVER_BUGS[bug]
    found = {(layer, expect.kernel_of(source)) for layer, source in failing(run, kind)}
    print(sorted(found))
    assert found == {(f"model.layers.{block}.{module}", kernel) for block in BLOCKS}, str(run)


@each_kind
@pytest.mark.parametrize("bug", CANCELLERS)
def test_cancelled_bug_is_followed_to_where_it_vanishes(runs, style, bug, kind):
    run, (kernel, layers) = runs[style, bug], CANCELLERS[bug]
    sources = failing(run, kind)
    print(*abridged([source for _, source in sources]), sep="\n")
    assert sources, str(run)
    for layer, source in sources:
        block = layer.rpartition(".")[0]
        found = (source["verdict"], source["cancelled_in"])
        assert found == ("cancelled", kernel), blames.account(run, kind, layer)
        assert source["cancelled_by"] in [f"{block}.{name}" for name in layers], f"{source}"


@each_kind
def test_wrong_activation_reaches_the_logits_and_ranks_first(runs, style, kind):
    run = runs[style, "wrong-activation"]
    leaders = blames.leaders(run, kind)
    print(*leaders, sep="\n")
    expected = {f"model.layers.{block}.mlp" for block in BLOCKS}
    assert {name for name, *_ in leaders[: len(BLOCKS)]} == expected, str(run)
    for layer, source in failing(run, kind):
        verdicts = {source["verdict"], blames.row(run, kind, layer)["verdict"]}
        assert verdicts <= blames.REACHES, blames.account(run, kind, layer)


@pytest.fixture(scope="module")
def activation_effects(runs, server_checkpoint):
    """For each block, how far putting it alone right moves the last logits of each prompt."""
    import numpy as np
    import server_reference

    weights = server_reference.load(server_checkpoint)
    effects = {block: [] for block in BLOCKS}
    for request in range(REQUESTS):
        text = runs["eager", "wrong-activation", "bare"].printed[f"prompt {request}"]

        def logits(right_block, text=text):
            wrong = dict.fromkeys(set(BLOCKS) - {right_block}, server_reference.quick_gelu)
            return server_reference.logits(weights, [int(t) for t in text.split()], wrong)[-1]

        base = logits(None)
        for block in BLOCKS:
            effects[block].append(np.linalg.norm(logits(block) - base) / np.linalg.norm(base))
    return effects


@needs("numpy")
def test_wrong_activation_is_sized_as_in_numpy(runs, activation_effects, style):
    run = runs[style, "wrong-activation"]
    for block, truths in activation_effects.items():
        name = f"model.layers.{block}.mlp"
        found = blames.row(run, "prefill", name)["output_error"]
        print(f"{name}: {found}; NumPy, over the prompts: {min(truths):.4f} to {max(truths):.4f}")
        expected = pytest.approx(sum(truths) / len(truths), rel=TOLERANCE)
        assert found == expected, blames.account(run, "prefill", name)


@pytest.mark.parametrize("bug", ["none", *SERVER_BUGS])
def test_tokens_and_logits_are_bit_identical(runs, style, bug):
    run = runs[style, bug]
    print({kind: blames.of(run, kind)["steps"] for kind in ("prefill", "decode")})
    assert run.printed == runs[style, bug, "bare"].printed, str(run)
