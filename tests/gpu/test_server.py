"""The bundled server, eager and as a graph."""

import expect
import pytest
from harness import SERVER_STYLES, needs, program

CANCELLED_BUGS = ["rope-scale", "score-offset"]
CARRIED_BUG = "wrong-activation"

each_style = pytest.mark.parametrize("style", SERVER_STYLES)
each_mode = pytest.mark.parametrize("mode", ["traced", "examined"])


@pytest.fixture(scope="module")
def checkpoint(server_checkpoint):
    return server_checkpoint


@pytest.fixture(scope="module")
def layers(checkpoint):
    return expect.checkpoint_layers(checkpoint)


@pytest.fixture(scope="module")
def runs(runner, checkpoint):
    server = program("server", checkpoint, "--logits", "logits")
    runs = {
        (style, start.__name__): start(f"server-{style}", server + options)
        for style, options in SERVER_STYLES.items()
        for start in (runner.logged, runner.traced, runner.examined)
    }
    for bug in [*CANCELLED_BUGS, CARRIED_BUG]:
        runs[bug] = runner.plain(bug, [*server, "--bug", bug])
    return runs


def logits_error(run, checkpoint):
    """In units of what rounding may cause."""
    import server_reference

    error = server_reference.logits_error(run, server_reference.load(checkpoint))
    print(f"error of the logits: {error:.2e}")
    return error / server_reference.BF16_NOISE


@needs("numpy")
@each_style
def test_server_computes_its_model(runs, checkpoint, style):
    assert logits_error(runs[style, "logged"], checkpoint) < 1


@needs("numpy")
@pytest.mark.parametrize("bug", CANCELLED_BUGS)
def test_cancelled_bug_changes_only_roundings(runs, checkpoint, bug):
    assert runs[bug].printed["logits"] != runs["eager", "logged"].printed["logits"]
    assert logits_error(runs[bug], checkpoint) < 1


@needs("numpy")
def test_carried_bug_reaches_the_logits(runs, checkpoint):
    assert logits_error(runs[CARRIED_BUG], checkpoint) > 2


@each_style
@each_mode
def test_hooks_see_every_kernel(runs, style, mode):
    expect.counts_agree(runs[style, mode], runs[style, "logged"])


@each_style
@each_mode
def test_logits_are_bit_identical(runs, style, mode):
    assert runs[style, mode].printed == runs[style, "logged"].printed, str(runs[style, mode])


@each_style
@pytest.mark.parametrize("kind", ["prefill", "decode"])
def test_weights_name_their_launches(runs, layers, style, kind):
    expect.weights_are_named(runs[style, "traced"], layers, kind)


@each_style
@pytest.mark.parametrize("kind", ["prefill", "decode"])
def test_every_product_is_checked(runs, layers, style, kind):
    run = runs[style, "examined"]
    report = run.report("--by", "step", "--at", "all")
    steps = [s["index"] for s in report["step_list"] if s["examined"] and s["kind"] == kind]
    assert steps, f"{report['step_kinds']}\n{run}"
    checks = [check for check in expect.calls(report) if check["step"] == steps[-1]]
    products = [name for name, in_product in layers.items() if in_product]
    assert sorted(str(check["layer"]) for check in checks) == sorted(products), str(run)
    print(f"{len(checks)} checks; worst error", max(check["local_error"] for check in checks))
    assert not [check for check in checks if check["beyond_bound"]]


@each_style
def test_layers_have_cold_and_hot_times(runs, layers, style):
    expect.weights_are_timed(runs[style, "examined"], layers)
