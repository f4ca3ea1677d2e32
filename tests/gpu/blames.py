"""Reads `kshim blame`, and says enough about it when a test fails."""

import json

from harness import abridged

REACHES = {"damped", "carried", "amplified"}  # the verdicts on an error that is not gone


def summary(blame):
    return abridged({key: value for key, value in blame.items() if key not in ("layers", "path")})


def of(run, kind):
    """The blame of a kind of step, of which some must have been replayed."""
    blame = run.blame("--at", kind)
    assert blame["steps"] and blame["layers"], f"no {kind} step was blamed: {summary(blame)}\n{run}"
    return blame


def row(run, kind, name):
    rows = {one["name"]: one for one in of(run, kind)["layers"]}
    assert name in rows, f"{name} is not in {list(rows)[:24]}...\n{summary(of(run, kind))}\n{run}"
    return rows[name]


def account(run, kind, name):
    """A layer's row, and the start of the path that its error took."""
    path = run.blame("--at", kind, "--layer", name)["path"]
    parts = [row(run, kind, name), summary(of(run, kind)), f"path: {json.dumps(path)[:3000]}", run]
    return "\n".join(str(abridged(part) if isinstance(part, dict) else part) for part in parts)


def leaders(run, kind):
    keys = ("name", "local_error", "output_error", "verdict")
    return [tuple(one[key] for key in keys) for one in of(run, kind)["layers"][:6]]


def is_resolved(layer):
    return layer.get("verdict") not in ("unresolved", "not_measured")
