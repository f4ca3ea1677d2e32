"""Shadow checks of cuBLAS and cuBLASLt, against PyTorch's float64 on the CPU."""

import json
import sys

import expect
import pytest
from harness import ABOVE_FAULTY_CUBLAS, needs, script
from product_cases import SUPPORTED, UNSUPPORTED

pytestmark = needs("torch")

NOT_SUPPORTED = (8, 15)  # the statuses of a call that this GPU cannot make
# Call, row, column and value. The row is beyond the last column, so that the two cannot be swapped.
WRONG, NAN = (2, 301, 17, "8"), (5, 129, 40, "nan")


@pytest.fixture(scope="module")
def runs(runner):
    text = " ".join(",".join(map(str, fault)) for fault in (WRONG, NAN))
    faults = ABOVE_FAULTY_CUBLAS | {"FAULTY_CUBLAS": text}
    return {
        "variants": runner.checked("products", script("products.py"), KSHIM_AT="all"),
        "faulty": runner.checked("faulty", script("torch_linear.py"), KSHIM_AT="all", **faults),
        "scaled": runner.checked("scaled", script("scaled_products.py"), KSHIM_AT="all"),
    }


@pytest.fixture
def faulty(runs):
    """For each call of the spoiled Linear: kshim's check, and what the program itself found."""
    run = runs["faulty"]
    checks, truths = expect.calls(expect.everything(run)), json.loads(run.printed["products"])
    assert len(checks) == len(truths), str(run)
    return list(zip(checks, truths, strict=True))


def result_of(run, case):
    result = json.loads(run.printed[case.name])
    if result["status"] in NOT_SUPPORTED:
        pytest.skip(f"cuBLAS does not support {case.name} here")
    assert result["status"] == 0, str(run)
    # Anything larger is no rounding error: the script and cuBLAS read the call differently.
    assert result["error"] < 0.02, f"{result}"
    return result


def checks_of(run, case):
    return [check for check in expect.calls(expect.everything(run)) if check["k"] == case.k]


def assert_errors_agree(check, truth):
    for reported, independent in (("local_error", "error"), ("max_abs", "max_abs")):
        difference = expect.disagreement(check[reported], truth[independent])
        assert difference <= expect.ERROR_TOLERANCE, f"PyTorch finds {truth} for {check}"


@pytest.mark.parametrize("case", SUPPORTED, ids=lambda case: case.name)
def test_error_agrees_with_pytorch_float64(runs, case):
    run = runs["variants"]
    truth, checks = result_of(run, case), checks_of(run, case)
    assert len(checks) == 1, f"{checks}\n{run}"
    check = checks[0]
    print(f"kshim {check['local_error']:.5e}, PyTorch {truth['error']:.5e}")
    assert (check["m"], check["n"], check["k"], check["batch"]) == (*case.shape, case.batch)
    assert_errors_agree(check, truth)
    assert check["beyond_bound"] == check["nonfinite_wrong"] == 0, f"{check}"
    assert check["passed"], f"{check}"


def scaled_product(run, name):
    """What PyTorch finds, and kshim's checks."""
    truth = json.loads(run.printed[name])
    if not truth:
        pytest.skip("this GPU has no fp8")
    checks = [check for check in expect.everything(run)["checks"] if check["k"] == truth["k"]]
    print(truth, [(check["local_error"], check["tolerance"]) for check in checks])
    return truth, checks


@pytest.mark.parametrize("name", ["per-tensor", "fast-sums"])
def test_fp8_with_a_scale_for_each_tensor_is_checked(runs, name):
    truth, checks = scaled_product(runs["scaled"], name)
    assert [check["passed"] for check in checks] == [True], f"{checks}\n{runs['scaled']}"
    assert checks[0]["types"]["input"] == "e4m3"
    assert_errors_agree(checks[0], truth)


def test_fp8_with_a_scale_for_each_row_is_not_misread(runs):
    run = runs["scaled"]
    truth, checks = scaled_product(run, "row-wise")
    for check in checks:
        assert check["passed"], f"{check}"
        assert_errors_agree(check, truth)
    assert checks or expect.everything(run)["unchecked"], str(run)


@pytest.mark.parametrize("case", UNSUPPORTED, ids=lambda case: case.name)
def test_unsupported_call_is_not_passed(runs, case):
    result_of(runs["variants"], case)
    assert not checks_of(runs["variants"], case)


def test_unsupported_calls_are_listed_as_skipped(runs):
    run = runs["variants"]
    failed = [
        case for case in SUPPORTED + UNSUPPORTED if json.loads(run.printed[case.name])["status"]
    ]
    made = len([case for case in UNSUPPORTED if case not in failed])
    skips = expect.skips(expect.everything(run), "shadow")
    print(skips)
    assert all(skip["reason"] for skip in skips)
    # A call that cuBLAS refused may be listed too.
    assert made <= sum(skip["count"] for skip in skips) <= made + len(failed), str(run)


def test_one_wrong_element_is_caught(faulty):
    call, row, column, _ = WRONG
    check, truth = faulty[call]
    print(check, truth)
    assert check["worst"] == {"batch": 0, "row": row, "column": column}
    assert (check["beyond_bound"], check["nans"], check["bitwise_equal"]) == (1, 0, False)
    assert_errors_agree(check, truth)


def test_one_nan_is_caught(faulty):
    call, row, column, _ = NAN
    check, truth = faulty[call]
    print(check, truth)
    assert check["worst"] == {"batch": 0, "row": row, "column": column}
    assert (check["nans"], check["nonfinite_wrong"], check["bitwise_equal"]) == (1, 1, False)
    assert check["local_error"] == pytest.approx(sys.float_info.max)


def test_calls_around_the_faults_pass(faulty):
    for call, (check, truth) in enumerate(faulty):
        if call not in (WRONG[0], NAN[0]):
            assert check["beyond_bound"] == check["nans"] == 0, f"{check}"
            assert_errors_agree(check, truth)
