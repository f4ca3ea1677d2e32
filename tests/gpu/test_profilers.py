"""torch.profiler and Nsight Systems see what they would without the shim."""

import json
import os
import shutil
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing

import pytest
from harness import REPORT_SECONDS, SERVER_STYLES, SHIM, needs, program, script

NSYS = os.environ.get("TEST_NSYS") or shutil.which("nsys")
MODES = {"default": "0", "full": "1"}
KERNELS_QUERY = (
    "SELECT value FROM CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds ON StringIds.id = shortName"
)
# Nsight preloads a library of its own into the program, and the shim is not for Nsight itself.
PRELOAD = 'LD_PRELOAD="$0${LD_PRELOAD:+:$LD_PRELOAD}" exec "$@"'

pytestmark = pytest.mark.parametrize("style", SERVER_STYLES)
needs_nsys = pytest.mark.skipif(not NSYS, reason="needs nsys, or TEST_NSYS")


@pytest.fixture(scope="module")
def torch_runs(runner):
    runs = {}
    for style in SERVER_STYLES:
        command = script("torch_profiled.py", style)
        runs[style, "bare"] = runner.plain(style, command)
        for mode, full in MODES.items():
            runs[style, mode] = runner.traced(f"{style}-{mode}", command, KSHIM_FULL=full)
    return runs


def cost_of(run):
    return run.report("--at", "all")["sampling"]


def notes_of(run):
    return " ".join(run.report("--at", "all")["notes"])


def seen_in(run, mode):
    """A graph that was instantiated with CUPTI attached has its copies named otherwise."""
    seen = json.loads(run.printed["seen"])
    copies = [name for name in seen if mode == "full" and name.lower().startswith("memcpy")]
    return sum(map(seen.pop, copies)), seen


@needs("torch")
@pytest.mark.parametrize("mode", MODES)
def test_torch_profiler_sees_the_same_kernels(torch_runs, style, mode):
    run, bare = torch_runs[style, mode], torch_runs[style, "bare"]
    assert sum(json.loads(bare.printed["seen"]).values()) >= 64, str(bare)
    assert run.printed["sum"] == bare.printed["sum"], str(run)
    assert seen_in(run, mode) == seen_in(bare, mode), str(run)


@needs("torch")
def test_by_default_steps_are_stamped_while_it_is_off(torch_runs, style):
    run = torch_runs[style, "default"]
    assert cost_of(run)["stamps"] and not cost_of(run)["cupti_taken"], str(run)
    assert "another profiler is recording" in notes_of(run), str(run)


@needs("torch")
def test_under_full_the_loss_to_it_is_in_the_trace(torch_runs, style):
    run = torch_runs[style, "full"]
    report = run.report("--at", "all")
    assert cost_of(run)["cupti_taken"] and "took CUPTI" in notes_of(run), str(run)
    assert 0 < report["cupti_kernels"] < report["hooked_kernels"], str(run)


@pytest.fixture(scope="module")
def nsys_runs(runner, server_checkpoint):
    """One at a time, as each starts an agent of its own."""
    nsys = [NSYS, "profile", "--trace=cuda", "--cuda-graph-trace=node", "--sample=none"]
    nsys += ["--cpuctxsw=none", "--output=profile"]
    runs = {}
    for style, options in SERVER_STYLES.items():
        server = program("server", server_checkpoint, *options)
        for mode in ["bare", *MODES]:
            shim = [] if mode == "bare" else ["/bin/sh", "-c", PRELOAD, SHIM]
            runs[style, mode] = run = runner.plain(
                f"nsys-{style}-{mode}",
                nsys + shim + server,
                KSHIM_OUTPUT="trace.kst",
                KSHIM_FULL=MODES.get(mode, "0"),
            )
            run.exits_within(run.seconds)
    return runs


def recorded_by_nsys(run):
    """Without its importer, Nsight leaves a raw stream, and may then exit with an error."""
    found = [*run.folder.glob("profile.nsys-rep"), *run.folder.glob("profile.qdstrm")]
    assert found, str(run)
    return found[0]


def report_under_nsys(run):
    done = run.read("report", "--json", "--at", "all")
    assert done.returncode == 0, f"{done.stderr}\n{run}"
    return json.loads(done.stdout)


def kernels_by_nsys(run):
    recorded, exported = recorded_by_nsys(run), run.folder / "profile.sqlite"
    if recorded.suffix != ".nsys-rep":
        pytest.skip("this nsys cannot read what it records")
    command = [NSYS, "export", "--type=sqlite", "--force-overwrite=true", "-o", exported, recorded]
    subprocess.run(command, check=True, capture_output=True, timeout=REPORT_SECONDS)
    with closing(sqlite3.connect(exported)) as database:
        return Counter(name for (name,) in database.execute(KERNELS_QUERY))


def logits_of(run):
    lines = [line for line in run.text("stdout").splitlines() if "logits: " in line]
    assert lines, str(run)
    return lines[0].partition("logits: ")[2]


@needs_nsys
@pytest.mark.parametrize("mode", MODES)
def test_nsys_sees_the_same_kernels(nsys_runs, style, mode):
    assert kernels_by_nsys(nsys_runs[style, mode]) == kernels_by_nsys(nsys_runs[style, "bare"])


@needs_nsys
@pytest.mark.parametrize("mode", MODES)
def test_nsys_records_as_much_and_kshim_launches_nothing(nsys_runs, style, mode):
    run, bare = nsys_runs[style, mode], nsys_runs[style, "bare"]
    sizes = [recorded_by_nsys(one).stat().st_size for one in (run, bare)]
    print("bytes with the shim and without:", sizes)
    assert run.process.returncode == bare.process.returncode, str(run)
    assert logits_of(run) == logits_of(bare), str(run)
    assert sizes[0] > 0.9 * sizes[1], str(run)
    report = report_under_nsys(run)
    assert report["hooked_kernels"] > 1000 and not report["sampling"]["stamps"], str(run)
    assert report["sampling"]["cupti_taken"] == (mode == "full"), str(run)
    words = "had CUPTI first" if mode == "full" else "another profiler is recording"
    assert any(words in note for note in report["notes"]), str(run)
