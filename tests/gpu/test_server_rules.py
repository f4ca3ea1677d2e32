"""The bundled server with its own rules: every kernel is checked, and each bug is placed."""

import expect
import pytest
from harness import SERVER_BUGS, SERVER_RULES, SERVER_STYLES, program

BLOCKS = 4

pytestmark = pytest.mark.parametrize("style", SERVER_STYLES)


@pytest.fixture(scope="module")
def runs(runner, server_checkpoint):
    runs = {}
    for style, options in SERVER_STYLES.items():
        for bug in ["none", *SERVER_BUGS]:
            command = program("server", server_checkpoint, "--bug", bug, *options)
            runs[style, bug, "bare"] = runner.plain(f"{style}-{bug}", command)
            runs[style, bug] = runner.checked(f"{style}-{bug}", command, SERVER_RULES)
    return runs


def test_right_server_passes(runs, style):
    run = runs[style, "none"]
    expect.no_false_alarm(run)
    done = run.check("--config", SERVER_RULES)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("kind", ["prefill", "decode"])
def test_every_kernel_is_checked(runs, style, kind):
    run = runs[style, "none"]
    expect.most_time_is_checked(run, kind)
    assert not run.report("--at", kind)["unchecked"], str(run)


@pytest.mark.parametrize("bug", SERVER_BUGS)
def test_bug_is_placed_in_its_kernel_and_layers(runs, style, bug):
    run, (kernel, module) = runs[style, bug], SERVER_BUGS[bug]
    expect.failures_are(run, kernel, {"error": {}})
    assert {expect.kernel_of(finding) for finding in expect.failures(run)} == {kernel}, str(run)
    layers = {one["layer"] for one in run.report("--at", "decode")["findings"] if one["fails"]}
    assert layers == {f"model.layers.{block}.{module}" for block in range(BLOCKS)}, str(run)
    done = run.check("--config", SERVER_RULES)
    assert done.returncode == 1 and kernel in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("bug", ["none", *SERVER_BUGS])
def test_logits_are_bit_identical(runs, style, bug):
    assert runs[style, bug].printed == runs[style, bug, "bare"].printed, str(runs[style, bug])
