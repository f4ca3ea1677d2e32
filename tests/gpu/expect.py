"""What several programs' reports must all satisfy."""

import json
from collections import Counter

from harness import abridged

COUNTS = ("hooked_kernels", "cupti_kernels", "launches")
ERROR_TOLERANCE = 0.01
SAME_ERROR = 1e-5  # two fp64 workings of one output's error are no further apart
LEAST_CHECKED = 0.9


def counts_agree(run, logged):
    """The hooks, kshim's CUPTI records and the bare client of another run count alike."""
    report, names = run.report(), Counter(name[:60] for name, _ in logged.kernels)
    figures = {key: report[key] for key in (*COUNTS, "unhooked", "dropped", "complete")}
    print(figures, "bare CUPTI:", names.total())
    assert names, str(logged)
    expected = dict.fromkeys(COUNTS, names.total())
    expected |= {"unhooked": 0, "dropped": 0, "complete": True}
    assert figures == expected, f"{figures}\nbare CUPTI: {names.most_common(6)}\n{run}"


def disagreement(reported, independent):
    """Their relative difference; infinite when only the second is zero."""
    if reported == independent:
        return 0.0
    return abs(reported - independent) / independent if independent else float("inf")


def safetensors_header(path):
    """Gives the tensors' entries, and where their data starts."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        header.pop("__metadata__", None)
        return header, file.tell()


def checkpoint_layers(*paths):
    """Each weight's layer name, and whether it is used in a matrix product."""
    return {
        name.removesuffix(".weight"): len(entry["shape"]) == 2 and "embed_tokens" not in name
        for path in paths
        for name, entry in safetensors_header(path)[0].items()
    }


def named_rows(report):
    return {row["name"]: row for row in report["layers"] if row["named_by"] == "checkpoint"}


def weights_are_named(run, layers, kind):
    """A step uses each weight in one launch; a product may add a second, to sum a split k."""
    report = run.report("--at", kind, "--by", "launch")
    step = report["launch_list"][-1]["step"]
    kernels = [one for one in report["launch_list"] if one["symbol"] and one["step"] == step]
    launches = Counter(one["layer"] for one in kernels if one["has_weight"])
    print(
        f"{len(launches)} of {len(layers)} named; layers by launches:", Counter(launches.values())
    )
    print("coverage:", report["coverage"])
    missing, extra = (
        sorted(layers.keys() - launches.keys()),
        sorted(launches.keys() - layers.keys()),
    )
    assert not missing, f"{len(missing)} weights name no row: {missing[:8]}\n{run}"
    assert not extra, f"not in the checkpoint: {extra[:8]}\n{run}"
    wrong = [(n, c) for n, c in launches.items() if c not in ((1, 2) if layers[n] else (1,))]
    assert not wrong, f"{len(wrong)} rows have wrong launches in a {kind} step: {wrong[:8]}\n{run}"


def weights_are_timed(run, layers):
    rows = named_rows(run.report("--at", "decode"))
    timed = [row for row in rows.values() if row["cold_ns"] and row["hot_ns"]]
    print({key: sum(row[key] for row in timed) for key in ("step_ns", "cold_ns", "hot_ns")})
    untimed = sorted(layers.keys() - {row["name"] for row in timed})
    assert not untimed, f"{len(untimed)} layers have no cold or hot time: {untimed[:8]}\n{run}"


def kernel_row(run, part, *options):
    """The one row whose name holds `part`."""
    layers = run.report(*options)["layers"]
    rows = [row for row in layers if part in row["name"]]
    assert len(rows) == 1, f"{part} in {[row['name'][:100] for row in layers]}\n{run}"
    return rows[0]


def skips(report, feature):
    return [skip for skip in report["skipped"] if skip["feature"] == feature]


def calls(report):
    """The checks of cuBLAS calls."""
    return [check for check in report["checks"] if check["call"]]


def everything(run):
    return run.report("--at", "all")


def kernel_of(record):
    """The name of a plain function, with no parameters."""
    return (record["kernel"] or "").partition("(")[0]


def checks_of(run, kernel):
    checks = [check for check in everything(run)["checks"] if kernel_of(check) == kernel]
    assert checks, f"{kernel} was not checked\n{run}"
    return checks


def failures(run, at="all"):
    return [finding for finding in run.report("--at", at)["findings"] if finding["fails"]]


def margins_print(checks):
    """For each rule, the check that came nearest to its tolerance, or went furthest past it."""
    bounded = [check for check in checks if check["tolerance"] and check["local_error"] is not None]
    bounded.sort(key=lambda check: check["local_error"] / check["tolerance"])
    for name, check in {check["function"]: check for check in bounded}.items():
        print(f"{name}: error {check['local_error']:.2e}, tolerance {check['tolerance']:.2e}")


def no_false_alarm(run, at="all"):
    checks = run.report("--at", at)["checks"]
    print(len(checks), "checks;", run.report("--at", at)["reruns"])
    margins_print(checks)
    failed = [check for check in checks if check["passed"] is False]
    examples = list({check["function"]: abridged(check) for check in failed}.values())
    assert checks, str(run)
    assert not failed, f"{len(failed)} checks failed, such as {examples[:4]}\n{run}"
    assert not failures(run, at), f"{abridged(failures(run, at)[:6])}\n{run}"


def failures_are(run, kernel, expected):
    """`expected` gives, for each kind of failure that the kernel has, keys that all must have."""
    margins_print(checks_of(run, kernel))
    found = [finding for finding in failures(run) if kernel_of(finding) == kernel]
    print(*{finding["text"] for finding in found}, sep="\n")
    detail = f"{abridged(checks_of(run, kernel)[0])}\n{run}"
    assert {finding["kind"] for finding in found} == expected.keys(), detail
    for finding in found:
        wanted = expected[finding["kind"]]
        assert {key: finding[key] for key in wanted} == wanted, f"{finding}\n{detail}"


def most_time_is_checked(run, kind):
    """Copies and memsets are left out of the count, and kernels that only move data are not."""
    report = run.report("--at", kind)
    print(kind, report["coverage"], *abridged(report["unchecked"][:8]), sep="\n")
    assert report["coverage"]["checked_kernels"] >= LEAST_CHECKED, str(run)


def op_errors_agree(run, oracle, op, kernel_part):
    """Each error that kshim finds in such a kernel is one that PyTorch finds for the op."""
    truths = json.loads(oracle.printed["ops"])[op]
    checks = [
        check for check in everything(run)["checks"] if kernel_part in (check["kernel"] or "")
    ]
    # A launch's largest output is its first: a norm also writes each row's statistics.
    checks = {c["launch"]: c for c in sorted(checks, key=lambda c: c["compared"])}.values()
    assert checks, f"no {kernel_part} was checked\n{run}"
    gaps = [(min(disagreement(c["local_error"], one) for one in truths), c) for c in checks]
    worst, check = max(gaps, key=lambda pair: pair[0])
    print(f"{len(checks)} launches; worst disagreement {worst:.1e}, of {check['local_error']:.4e}")
    assert worst <= SAME_ERROR, f"{abridged(check)}\nPyTorch finds {truths[:6]}..."
