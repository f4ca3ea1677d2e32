"""Cold and hot times of kernels that read 4 to 128 MB, against a bare CUPTI client's.

These need the GPU to themselves, so do not spread the suite over several workers.
"""

import statistics

import expect
import pytest
from harness import program

MEGABYTES = [4, 16, 32, 128]
COLD_SHARE, COLD_NS = 0.03, 200
CLEARLY_LOWER = 0.95  # a line that persists may lie in the far half of L2
MOST_GAP_NS = 2500  # between two kernels that are queued already

each_size = pytest.mark.parametrize("megabytes", MEGABYTES)


@pytest.fixture(scope="module")
def runs(runner):
    runs = {}
    for mode, start, variables in [
        ("rotate", runner.logged, {}),
        ("repeat", runner.logged, {}),
        ("loop", runner.examined, {"KSHIM_CACHE_SCOPE": "launch,step"}),
        ("pinned", runner.examined, {}),
        ("pinned", runner.logged, {}),
    ]:
        run = start(f"read-{mode}", program("read_buffer", mode), **variables)
        runs[mode, start.__name__] = run
        run.wait()
    return runs


def settled_median(runs, mode, megabytes):
    """Of the second half, when clocks are up and the initial memset's dirty lines are gone."""
    times = [ns for name, ns in runs[mode, "logged"].kernels if name == f"read_{megabytes}"]
    times = times[len(times) // 2 :]
    print(f"{mode}: quartiles {statistics.quantiles(times)} ns")
    return statistics.median(times)


def row_of(runs, mode, megabytes):
    run = runs[mode, "examined"]
    row = expect.kernel_row(run, f"read_{megabytes}")
    print({key: value for key, value in row.items() if key.endswith("_ns")})
    assert row["step_launches"] == 1 and row["cold_ns"] and row["hot_ns"], str(run)
    return row


def as_rotation(runs, megabytes):
    return pytest.approx(settled_median(runs, "rotate", megabytes), rel=COLD_SHARE, abs=COLD_NS)


@each_size
def test_cold_time_is_that_of_rotating_through_2_gb(runs, megabytes):
    assert row_of(runs, "loop", megabytes)["cold_ns"] == as_rotation(runs, megabytes)


@each_size
def test_hot_time_is_that_of_repeating(runs, megabytes):
    repeated = settled_median(runs, "repeat", megabytes)
    row = row_of(runs, "loop", megabytes)
    assert row["hot_ns"] == pytest.approx(repeated, rel=0.1, abs=COLD_NS)


def test_probe_finds_the_cache_cold_and_clocks_are_recorded(runs):
    timing = runs["loop", "examined"].report()["timing"]
    print(timing)
    assert [each["is_cold"] for each in timing["calibrations"]] == [True]
    assert timing["clocks"]["sm_mhz"]["max"] and timing["clocks"]["celsius"]["max"]


def test_persisting_lines_are_cleared_and_persist_again(runs):
    persisting = settled_median(runs, "pinned", 16)
    if persisting > CLEARLY_LOWER * settled_median(runs, "rotate", 16):
        pytest.skip("16 MB do not persist in this GPU's L2")
    row = row_of(runs, "pinned", 16)
    assert row["cold_ns"] == as_rotation(runs, 16)
    assert row["step_ns"] < CLEARLY_LOWER * row["cold_ns"]
    assert runs["pinned", "examined"].printed == runs["pinned", "logged"].printed


@pytest.mark.parametrize("key", ["cold_ns", "graph_cold_ns"])
def test_cold_step_is_its_kernels_and_the_gaps_between_them(runs, key):
    spans = runs["loop", "examined"].report("--at", "other")["timing"]["spans"]
    print(spans)
    kernels = sum(settled_median(runs, "rotate", megabytes) for megabytes in MEGABYTES)
    assert [span["launches"] for span in spans] == [len(MEGABYTES)]
    assert (1 - COLD_SHARE) * kernels < spans[0][key] < kernels + 3 * MOST_GAP_NS


def test_result_is_unchanged(runs):
    assert runs["loop", "examined"].printed == runs["repeat", "logged"].printed
