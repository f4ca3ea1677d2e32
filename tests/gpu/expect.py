"""What several programs' reports must all satisfy."""

import json
from collections import Counter

COUNTS = ("hooked_kernels", "cupti_kernels", "launches")
ERROR_TOLERANCE = 0.01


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
