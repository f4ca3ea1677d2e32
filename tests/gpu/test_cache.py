"""Cold and hot times of a kernel that reads 16 MB, against a bare CUPTI client's.

These need the GPU to themselves, so do not spread the suite over several workers.
"""

import statistics

import expect
import pytest
from harness import program

COLD_TOLERANCE = 0.05
CLEARLY_LOWER = 0.8


@pytest.fixture(scope="module")
def runs(runner):
    runs = {}
    for mode, start in [
        ("rotate", runner.logged),
        ("repeat", runner.logged),
        ("loop", runner.examined),
    ]:
        runs[mode] = start(f"read-{mode}", program("read_buffer", mode))
        runs[mode].wait()
    return runs


def settled_median(run):
    """Of the second half, when clocks are up and the initial memset's dirty lines are gone."""
    times = [ns for name, ns in run.kernels if "read_buffer" in name]
    times = times[len(times) // 2 :]
    print(f"{run.command[-1]}: quartiles {statistics.quantiles(times)} ns")
    return statistics.median(times)


@pytest.fixture
def row(runs):
    row = expect.kernel_row(runs["loop"], "read_buffer")
    print({key: row[key] for key in ("step_launches", "step_ns", "cold_ns", "hot_ns")})
    assert row["step_launches"] == 1, str(runs["loop"])
    assert row["cold_ns"] and row["hot_ns"], str(runs["loop"])
    return row


def test_cold_time_is_that_of_rotating_through_2_gb(runs, row):
    assert row["cold_ns"] == pytest.approx(settled_median(runs["rotate"]), rel=COLD_TOLERANCE)


def test_hot_time_is_clearly_lower(runs, row):
    if settled_median(runs["repeat"]) > CLEARLY_LOWER * settled_median(runs["rotate"]):
        pytest.skip("16 MB do not stay in this GPU's L2")
    assert row["hot_ns"] < CLEARLY_LOWER * row["cold_ns"]


def test_result_is_unchanged(runs):
    assert runs["loop"].printed == runs["repeat"].printed, str(runs["loop"])
