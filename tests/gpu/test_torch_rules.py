"""The built-in rules on PyTorch's own kernels, which are taken to be right."""

import re

import expect
import pytest
from harness import ROOT, needs, script

RULE_NAME = re.compile(r"^  - name: (torch\..+)$", re.MULTILINE)
# What torch_ops.py launches that has nearly the name of a kernel with a rule.
NEAR_MISS = re.compile(
    r"[Bb]ackward|_bwd_|_grad_|complex|sinh|cosh|expm1|log1p|log10|div_floor|div_trunc|Xor|NanSum"
    r"|pow_tensor_tensor|clamp_kernel_impl|index_fill|scatter_gather_internal_kernel<true"
)
LAUNCH_SHAPES = (
    "::vectorized_elementwise_kernel<",
    "::StoreWithoutCast",
    "::StoreWithCast<",
    "::gpu_kernel_impl_nocast<",
    "::gpu_kernel_impl<",
)

pytestmark = needs("torch")


@pytest.fixture(scope="module")
def run(runner):
    return runner.checked("ops", script("torch_ops.py"), KSHIM_AT="all")


@pytest.fixture(scope="module")
def checks(run):
    found = [check for check in expect.everything(run)["checks"] if check["kernel"]]
    assert found, str(run)
    return found


def test_there_is_no_false_alarm(run):
    expect.no_false_alarm(run)


def test_every_rule_checks_a_launch(run, checks):
    files = (ROOT / "kernels/rules").glob("torch_*.yaml")
    rules = {name for file in files for name in RULE_NAME.findall(file.read_text())}
    assert {check["function"] for check in checks if check["passed"]} == rules, str(run)


@pytest.mark.parametrize("shape", LAUNCH_SHAPES)
def test_each_way_of_launching_a_functor_is_checked(checks, shape):
    assert any(shape in check["kernel"] and check["passed"] for check in checks)


def test_near_misses_stay_unchecked(checks):
    assert not {check["kernel"] for check in checks if NEAR_MISS.search(check["kernel"])}
