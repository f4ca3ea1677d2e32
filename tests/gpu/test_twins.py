"""The user's own kernels as references. Triton's are in test_triton_planted.py."""

import shutil
from pathlib import Path

import expect
import pytest
from harness import PROGRAMS, SOURCES, cubin_for, program

STYLES = {"eager": [], "graph": ["--graph"]}
# Each kernel, its twin's file, and the failure that its bug must cause.
TWINS = {
    "normalize_rows": ("normalize.cu", {"error": {}}),
    "add_vectors": ("add.cu", {"error": {"at": 1000}}),
    "multiply_matrices": ("compiled.ptx", {"error": {}}),
    "softmax_rows": ("compiled.cubin", {"nonfinite": {"count": 333, "at": 5 * 333}}),
}
BLOCKS, DISAGREEING = 4, "model.layers.2.self_attn.o_proj"

each_style = pytest.mark.parametrize("style", STYLES)


@pytest.fixture(scope="module")
def folder(runner, tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins-")
    shutil.copytree(SOURCES / "twins", folder, dirs_exist_ok=True)
    shutil.copy(PROGRAMS / "twin.ptx", folder / "compiled.ptx")
    shutil.copy(cubin_for(runner, "twin"), folder / "compiled.cubin")
    return folder


@pytest.fixture(scope="module")
def runs(runner, folder, server_checkpoint):
    runs = {}
    for style, options in STYLES.items():
        commands = {kernel: program("planted", style, kernel) for kernel in TWINS}
        commands["right"] = program("planted", style)
        commands["server"] = program("server", server_checkpoint, *options)
        for name, command in commands.items():
            config = folder / ("server.yaml" if name == "server" else "planted.yaml")
            runs[style, name] = runner.checked(f"{name}-{style}", command, config)
            runs[style, name, "bare"] = runner.plain(f"{name}-{style}", command)
    return runs


@each_style
@pytest.mark.parametrize("kernel", TWINS)
def test_twin_passes_the_right_kernel(runs, style, kernel):
    checks = expect.checks_of(runs[style, "right"], kernel)
    expect.margins_print(checks)
    for check in checks:
        assert (check["passed"], Path(check["twin"]).name) == (True, TWINS[kernel][0]), f"{check}"


@each_style
@pytest.mark.parametrize("kernel", TWINS)
def test_twin_exposes_the_bug(runs, style, kernel):
    run = runs[style, kernel]
    expect.failures_are(run, kernel, TWINS[kernel][1])
    assert {expect.kernel_of(finding) for finding in expect.failures(run)} == {kernel}, str(run)


@each_style
def test_twin_that_does_not_compile_shows_the_message_once(runs, style):
    run = runs[style, "right"]
    report = expect.everything(run)
    print(run.text("stderr"))
    assert run.text("stderr").count('"misspelt_index" is undefined') == 1, str(run)
    assert "rectify" not in {expect.kernel_of(check) for check in report["checks"]}
    assert "rectify" in {expect.kernel_of(one) for one in report["unchecked"]}, str(run)


@each_style
def test_twin_stands_for_a_cublas_call(runs, style):
    run = runs[style, "server"]
    twinned = [check for check in expect.calls(run.report("--at", "decode")) if check["twin"]]
    print([(check["layer"], check["local_error"], check["tolerance"]) for check in twinned])
    expected = {f"model.layers.{block}.mlp.down_proj": True for block in range(BLOCKS)}
    found = {check["layer"]: check["passed"] for check in twinned}
    assert found == expected | {DISAGREEING: False}, str(run)
    assert {finding["layer"] for finding in expect.failures(run)} == {DISAGREEING}, str(run)
    errors = [check["local_error"] for check in twinned if check["layer"] == DISAGREEING]
    assert errors[0] == pytest.approx(1 - 1 / 1.125, rel=0.02)


@each_style
@pytest.mark.parametrize("name", ["right", "server", *TWINS])
def test_results_keep_their_bits(runs, style, name):
    assert runs[style, name].printed == runs[style, name, "bare"].printed, str(runs[style, name])
