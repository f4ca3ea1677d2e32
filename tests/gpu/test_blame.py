"""Blame in Hugging Face models, against the same errors added to an fp32 copy by PyTorch."""

import json
import math
import statistics
from collections import Counter

import blames
import pytest
from harness import ABOVE_FAULTY_CUBLAS, SOURCES, abridged, needs, script

pytestmark = needs("torch", "transformers")

TOLERANCE, LEAST_WITHIN, LEAST_CORRELATION = 0.2, 0.9, 0.95
FORMATS = ("fp8", "int4")
QUERIES, VALUES = "model.layers.2.self_attn.q_proj", "model.layers.5.self_attn.v_proj"
# A block makes seven products, of which these are the first and the third.
SCALED_CALLS = f"{2 * 7},1.25 {5 * 7 + 2},1.25"
SHIFTED = "transformer.h.5.mlp.c_proj"
# The next block's norm follows the one, and the final norm the other.
DOWNS = ("model.layers.7.mlp.down_proj", "model.layers.15.mlp.down_proj")
KEYS = "model.decoder.layers.0.self_attn.k_proj"

each_planting = pytest.mark.parametrize("planting", ["what-ifs", "cublas"])


@pytest.fixture(scope="module")
def runs(runner, model_folder):
    folders = model_folder("qwen3", "gpt2", "llama", "opt")

    def blamed(name, kind, what_ifs, *options, **variables):
        config = {"blame": {"steps": 1}} | ({"what_ifs": what_ifs} if what_ifs else {})
        command = script("forward.py", folders[kind], *options)
        return runner.blamed(name, command, runner.config(json.dumps(config)), **variables)

    def oracle(name, kind, *options):
        return runner.plain(f"{name}-oracle", script("forward_effects.py", folders[kind], *options))

    faults = ABOVE_FAULTY_CUBLAS | {"FAULTY_CUBLAS_SCALES": SCALED_CALLS}
    qwen3, keys = script("forward.py", folders["qwen3"]), [{"layer": KEYS, "shift": 0.5}]
    return {
        "sound": blamed("sound", "qwen3", [], KSHIM_PRECISION=",".join(FORMATS)),
        "sound oracle": oracle("sound", "qwen3", "--formats", *FORMATS),
        "what-ifs": runner.blamed("planted", qwen3, SOURCES / "qwen3_planted.yaml"),
        "cublas": blamed("faulty", "qwen3", [], **faults),
        "planted oracle": oracle("planted", "qwen3", "--scaled", QUERIES, VALUES),
        "gpt2": blamed("gpt2", "gpt2", [{"layer": SHIFTED, "shift": 0.5}]),
        "llama": blamed("llama", "llama", [{"layer": name, "scale": 1.25} for name in DOWNS]),
        "llama oracle": oracle("llama", "llama", "--scaled", *DOWNS),
        "keys dropped": blamed("keys-dropped", "opt", keys),
        "keys read": blamed("keys-read", "opt", keys, "--decodes", 2, KSHIM_AT="prefill"),
    }


def effects(oracle):
    return json.loads(oracle.printed["effects"])


def ranks(values):
    """Equal values share the mean of their ranks."""
    return [sum((other < one) + (other == one) / 2 for other in values) for one in values]


def assert_agreement(runs, figure):
    """`figure` takes a number from kshim's row for a product, or from PyTorch's."""
    run, pairs = runs["sound"], {}
    for name, truth in effects(runs["sound oracle"]).items():
        pairs[name] = (figure(blames.row(run, "prefill", name)) or 0, figure(truth))
    ratios = {name: found / truth for name, (found, truth) in pairs.items()}
    misses = [name for name, ratio in ratios.items() if abs(ratio - 1) > TOLERANCE]
    within = 1 - len(misses) / len(pairs)
    table = "\n".join(
        f"{name}: {pairs[name][0]:.3e}, truth {pairs[name][1]:.3e}, {row['verdict']}, "
        f"bound {row['output_error_bound']}, {row['reason']}"
        for name in misses
        for row in [blames.row(run, "prefill", name)]
    )
    detail = f"{table}\n{blames.summary(blames.of(run, 'prefill'))}\n{run}"
    assert any(ratios.values()), f"nothing was measured\n{detail}"
    correlation = statistics.correlation(*map(ranks, zip(*pairs.values(), strict=True)))
    print(f"{within:.1%} of {len(pairs)} within {TOLERANCE:.0%}; Spearman {correlation:.4f}")
    spread = [min(ratios.values()), *statistics.quantiles(ratios.values()), max(ratios.values())]
    print("least, quartiles and greatest of kshim / truth:", *(f"{one:.3f}" for one in spread))
    print(table)
    assert within >= LEAST_WITHIN and correlation >= LEAST_CORRELATION, detail


def test_output_is_the_logits_and_the_replay_reproduces_them(runs):
    blame = blames.of(runs["sound"], "prefill")
    print(blames.summary(blame))
    expected = {"layer": "lm_head", "type": "bf16", "rows": 64, "columns": 32000, "logits": True}
    assert {key: blame["output"][key] for key in expected} == expected
    assert blame["reproduced"] and blame["noise_floor"] > 0 and not blame["what_ifs"]


def test_local_errors_are_those_that_pytorch_finds(runs):
    truths = {name: one["local_error"] for name, one in effects(runs["sound oracle"]).items()}
    found = {name: blames.row(runs["sound"], "prefill", name)["local_error"] for name in truths}
    print(f"{len(found)} products; lm_head {found['lm_head']}, PyTorch {truths['lm_head']}")
    assert len(truths) == 12 * 7 + 1
    assert found == pytest.approx(truths, rel=0.01)


def test_output_errors_agree_with_the_truth(runs):
    assert_agreement(runs, lambda row: blames.is_resolved(row) and row["output_error"])


def test_kl_divergences_agree_with_the_truth(runs):
    """A divergence goes as the square of an error, so their roots are compared."""
    assert_agreement(runs, lambda row: blames.is_resolved(row) and math.sqrt(row["kl"] or 0))


def if_rounded(row, form, key):
    return ((row["precision"] or {}).get(form) or {}).get(key)


@pytest.mark.parametrize("form", FORMATS)
def test_precision_map_rounds_weights_as_pytorch_does(runs, form):
    found, truths = {}, {}
    for name, truth in effects(runs["sound oracle"]).items():
        found[name] = if_rounded(blames.row(runs["sound"], "prefill", name), form, "local_error")
        truths[name] = if_rounded(truth, form, "local_error")
    print(f"lm_head {found['lm_head']}, PyTorch {truths['lm_head']}")
    assert found == pytest.approx(truths, rel=0.01)


@pytest.mark.parametrize("form", FORMATS)
def test_precision_map_agrees_with_rounded_weights(runs, form):
    assert_agreement(runs, lambda row: if_rounded(row, form, "output_error"))


def test_rounding_is_not_called_cancelled(runs):
    """Rounding error is random, so nothing can remove much more of it than of random error."""
    rows = [blames.row(runs["sound"], "prefill", name) for name in effects(runs["sound oracle"])]
    print(Counter(row["verdict"] for row in rows))
    assert not abridged([row for row in rows if row["verdict"] == "cancelled"])


@each_planting
def test_only_the_planted_products_are_wrong(runs, planting):
    run = runs[planting]
    blame = blames.of(run, "prefill")
    wrong = {r["name"]: r["local_error"] for r in blame["layers"] if (r["local_error"] or 0) > 0.1}
    altered = {r["name"] for r in blame["layers"] if any(one["altered"] for one in r["sources"])}
    print(wrong, blame["what_ifs"])
    assert wrong == pytest.approx({QUERIES: 0.25, VALUES: 0.25}, rel=0.01), str(run)
    assert altered == (wrong.keys() if planting == "what-ifs" else set()), str(run)


@each_planting
def test_scaled_queries_are_cancelled_by_their_norm(runs, planting):
    run = runs[planting]
    row = blames.row(run, "prefill", QUERIES)
    print(abridged(row), effects(runs["planted oracle"])[QUERIES], sep="\n")
    expected = ("cancelled", "model.layers.2.self_attn.q_norm")
    assert (row["verdict"], row["cancelled_by"]) == expected, blames.account(
        run, "prefill", QUERIES
    )


@each_planting
def test_scaled_values_rank_first(runs, planting):
    run = runs[planting]
    leaders = blames.leaders(run, "prefill")
    print(*leaders, sep="\n")
    assert leaders[0][0] == VALUES, blames.account(run, "prefill", VALUES)


def assert_reaches_the_logits(run, oracle, name):
    row, truth = blames.row(run, "prefill", name), effects(oracle)[name]
    print(abridged(row), f"truth: {truth}", sep="\n")
    detail = f"truth: {truth}\n{blames.account(run, 'prefill', name)}"
    assert row["verdict"] in blames.REACHES and not row["cancelled_by"], detail
    assert row["output_error"] == pytest.approx(truth["output_error"], rel=TOLERANCE), detail
    assert math.sqrt(row["kl"]) == pytest.approx(math.sqrt(truth["kl"]), rel=TOLERANCE), detail
    # Of 64 rows, bf16's own noise turns a few.
    assert row["top1"] == pytest.approx(truth["top1"], abs=0.15), detail


@each_planting
def test_scaled_values_move_the_logits_as_in_pytorch(runs, planting):
    assert_reaches_the_logits(runs[planting], runs["planted oracle"], VALUES)


def test_constant_in_the_residual_stream_is_cancelled_by_layer_norms(runs):
    run = runs["gpt2"]
    row, detail = blames.row(run, "prefill", SHIFTED), blames.account(run, "prefill", SHIFTED)
    print(abridged(row))
    assert row["local_error"] > 0.1, detail
    assert (row["verdict"], row["cancelled_by"]) == ("cancelled", "transformer.h.6.ln_1"), detail
    assert "layer_norm" in row["cancelled_in"], detail


def test_every_later_layer_norm_has_to_cancel_that_constant(runs):
    cancellers = blames.row(runs["gpt2"], "prefill", SHIFTED)["cancellers"]
    print(cancellers)
    norms = [f"transformer.h.{block}.ln_{n}" for block in range(6, 12) for n in (1, 2)]
    expected = [*norms, "transformer.ln_f"]
    assert cancellers == expected, blames.account(runs["gpt2"], "prefill", SHIFTED)


@pytest.mark.parametrize("name", DOWNS)
def test_scaled_branch_is_not_cancelled_by_the_norm_after_it(runs, name):
    assert_reaches_the_logits(runs["llama"], runs["llama oracle"], name)


def test_constant_in_keys_is_cancelled_when_the_cache_is_dropped(runs):
    run = runs["keys dropped"]
    row = blames.row(run, "prefill", KEYS)
    print(abridged(row))
    assert (row["verdict"], row["kept_by"]) == ("cancelled", None), blames.account(
        run, "prefill", KEYS
    )


def test_constant_in_keys_is_not_cancelled_when_decoding_reads_them(runs):
    run = runs["keys read"]
    row, detail = blames.row(run, "prefill", KEYS), blames.account(run, "prefill", KEYS)
    print(abridged(row))
    assert row["local_error"] > 0.1 and (row["output_error"] or 0) < 0.02, detail
    assert row["verdict"] not in ("cancelled", "not_measured") and row["kept_by"], detail
