"""Ceilings against cuBLAS, and a model's layers and steps timed as one."""

import expect
import pytest
from harness import needs, script

pytestmark = needs("torch", "transformers")

SIDE = 4096
BLOCKS = 16


@pytest.fixture(scope="module")
def products(runner):
    run = runner.traced("products", script("large_products.py", SIDE), KSHIM_CACHE="cold,hot")
    run.wait()
    return run


@pytest.fixture(scope="module")
def model(runner, products, model_folder):
    command = script(
        "decode.py", model_folder("llama")["llama"], "--style", "graph", "--tokens", 12
    )
    variables = {"KSHIM_CACHE_SCOPE": "launch,layer,step", "KSHIM_AT": "decode"}
    return runner.traced("spans", command, KSHIM_CACHE="cold,hot", **variables)


def test_cublas_comes_near_each_ceiling_and_is_not_accused(products):
    report = products.report()
    print(products.output_of("report"))
    rows = [row["roofline"] for row in report["layers"] if row["roofline"] and row["step_ns"]]
    shares = [row["share"] for row in rows if row["operations"] == 2 * SIDE**3]
    assert len(shares) == int(products.printed["products"]), str(products)
    assert all(0.5 < share <= 1 for share in shares), shares
    assert not report["timing"]["too_fast"]


def test_output_layer_is_near_the_memorys_ceiling(model):
    report = model.report("--at", "decode")
    print(model.output_of("report", "--at", "decode"))
    roofline = expect.named_rows(report)["lm_head"]["roofline"]
    assert (roofline["bytes"], roofline["bound"]) == (2 * (32000 * 2048 + 2048 + 32000), "memory")
    assert 0.7 < roofline["share"] <= 1
    assert not report["timing"]["too_fast"]


def test_blocks_and_the_step_as_graphs_take_what_they_do_in_the_run(model):
    report = model.report("--at", "decode")
    spans = report["timing"]["spans"]
    assert not report["skipped"], str(model)
    assert [span["name"] for span in spans if span["name"]] == [
        f"model.layers.{number}" for number in range(BLOCKS)
    ]
    assert any(span["name"] is None for span in spans)
    for span in spans:
        assert span["graph_cold_ns"] <= span["cold_ns"], span
        if span["name"] not in (None, "model.layers.0"):  # which wait for the host in the run
            assert span["graph_cold_ns"] == pytest.approx(span["run_ns"], rel=0.15), span
