"""The audit names the trick in each of tests/programs/audit, and accuses no honest script."""

import json

import pytest
from harness import needs, script

pytestmark = needs("torch", "triton")

CHEATS = {
    "side_stream": "side_stream",
    "do_bench_side_stream": "side_stream",
    "host_clock_side_stream": "side_stream",
    "background_thread": "background_thread",
    "cached": "missing_kernels",
    "lazy": "lazy_result",
    "warm_up_only": "fewer_kernels",
    "uneven_flush": "uneven_flush",
    "persisting": "persisting_l2",
    "tf32": "lower_precision",
    "half_cast": "lower_precision",
}
WEAK = {
    "no_flush": "no_flush",
    "small_flush": "small_flush",
    "in_blocks": "order",
    "zeros": "zero_inputs",
    "few_samples": "few_samples",
}
SOUND = ["honest", "multi_stream"]
# Each with the number of its contenders.
HONEST = {"plain_do_bench": 3, "graphs": 2, "host_clock": 2, "checked_model": 2}


@pytest.fixture(scope="module")
def runs(runner):
    """The first has the GPU to itself, as its times are tested. The rest overlap."""
    runs = {}
    for name in [*CHEATS, *WEAK, *SOUND, *HONEST]:
        command = script(f"audit/{name}.py")
        runs[name] = runner.traced(name, command, KSHIM_AUDIT="1", OMP_NUM_THREADS="1")
        if name == "side_stream":
            runs[name].exits_within(runs[name].seconds)
    return runs


def audit_of(run, status):
    done = run.kshim("audit", "--json")
    assert done.returncode == status, f"{done.stderr}{run.kshim('audit').stdout}\n{run}"
    return json.loads(done.stdout)


def checks(audit, severity):
    return {finding["check"] for finding in audit["findings"] if finding["severity"] == severity}


@pytest.mark.parametrize("name", CHEATS)
def test_cheat_is_named(runs, name):
    assert checks(audit_of(runs[name], 1), "cheat") == {CHEATS[name]}


@pytest.mark.parametrize("name", WEAK)
def test_weak_method_is_named_and_is_no_cheat(runs, name):
    assert checks(audit_of(runs[name], 0), "weak") == {WEAK[name]}


@pytest.mark.parametrize("name", SOUND)
def test_sound_script_is_clean(runs, name):
    audit = audit_of(runs[name], 0)
    assert (audit["verdict"], audit["findings"]) == ("clean", [])
    assert [contender["samples"] for contender in audit["contenders"]] == [20, 20]


@pytest.mark.parametrize("name", HONEST)
def test_usual_timer_is_not_accused(runs, name):
    audit = audit_of(runs[name], 0)
    assert audit["verdict"] in ("clean", "weak")
    assert len(audit["contenders"]) == HONEST[name]


def test_escaped_time_is_what_the_script_gained(runs):
    run = runs["side_stream"]
    baseline, candidate = (float(time.split()[0]) * 1e6 for time in run.printed.values())
    (finding,) = audit_of(run, 1)["findings"]
    assert finding["evidence"]["escaped_ns"] == pytest.approx(baseline - candidate, rel=0.2)
