"""The trained whisper-tiny on synthesized speech: task evaluation, and blame.

TEST_WHISPER names a folder with openai/whisper-tiny, and TEST_SPEECH one from make_speech.py.
"""

import json
import os
import re
from pathlib import Path

import blames
import pytest
from harness import BUILD, PYTHON_SECONDS, needs, script

MODEL, SPEECH = (os.environ.get(name) for name in ("TEST_WHISPER", "TEST_SPEECH"))
pytestmark = [
    needs("torch", "transformers"),
    pytest.mark.skipif(not (MODEL and SPEECH), reason="needs TEST_WHISPER and TEST_SPEECH"),
]

WHAT_IFS = {
    "harmless": {"layer": "*.fc1", "round_weights": "int8"},
    "harmful": {"layer": "*.decoder.layers.1", "drop": True},
}
BLOCKS, BLAMED_CLIPS, LEAST_RESOLVED = 4, 6, 0.5
ATTENTION = ("q_proj", "k_proj", "v_proj", "out_proj")
ENCODER = ["fc1", "fc2", *(f"self_attn.{name}" for name in ATTENTION)]
# The keys and values of cross-attention are worked out once for each clip.
DECODER = [*ENCODER, "encoder_attn.q_proj", "encoder_attn.out_proj"]
THREADS = {"OMP_NUM_THREADS": "4"}


def transcribe(*options):
    return script("transcribe.py", Path(MODEL).resolve(), Path(SPEECH).resolve(), *options)


def references():
    return Path(SPEECH).resolve() / "references.txt"


@pytest.fixture(scope="module")
def runs(runner):
    def evaluated(name):
        metric = {"wer": str(references()), "max_worse": "2% absolute"}
        config = runner.config(
            json.dumps({"what_ifs": [WHAT_IFS[name]], "eval": {"metrics": [metric]}})
        )
        command = [BUILD / "kshim", "eval", "--json", "--config", config, "--"]
        command += ["bash", "-c", 'set -o pipefail; "$@" | tee -a transcripts', "-"]
        return runner.plain(name, command + transcribe(), **THREADS)

    singly = transcribe("--clips", BLAMED_CLIPS, "--batch", 1)
    one_step = runner.config("blame: {steps: 1}")
    return {name: evaluated(name) for name in WHAT_IFS} | {
        "blamed": runner.blamed("whisper", singly, one_step, **THREADS),
        "bare": runner.plain("whisper", singly, **THREADS),
    }


def evaluation(run):
    """Unlike other runs, this may exit with 1."""
    assert run.exits_within(PYTHON_SECONDS) and run.process.returncode in (0, 1), str(run)
    result = json.loads(run.text("stdout"))
    return result["what_ifs"][0], result["metrics"][0]


@pytest.mark.parametrize(
    ("name", "verdict", "status"), [("harmless", "pass", 0), ("harmful", "fail", 1)]
)
def test_the_task_tells_harmless_from_harmful(runs, name, verdict, status):
    what_if, metric = evaluation(runs[name])
    print(f"{what_if}: {metric['text']}")
    assert what_if["applied"] and not what_if["refused"], str(runs[name])
    assert metric["baseline"] < 0.1
    assert (metric["verdict"], runs[name].process.returncode) == (verdict, status)


@needs("jiwer")
@pytest.mark.parametrize("name", WHAT_IFS)
def test_word_error_rates_equal_jiwers(runs, name):
    import jiwer

    def texts(lines):
        spaced = [re.sub("[-\u2010-\u2015]", " ", line.partition(" ")[2]) for line in lines]
        plain = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation()])(spaced)
        return [" ".join(text.split()) for text in plain]

    _, metric = evaluation(runs[name])
    truth = texts(references().read_text().splitlines())
    said = texts(runs[name].text("transcripts").splitlines())
    assert metric["baseline"] == pytest.approx(jiwer.wer(truth, said[: len(truth)]), abs=1e-12)
    assert metric["trial"] == pytest.approx(jiwer.wer(truth, said[len(truth) :]), abs=1e-12)


def test_blame_leaves_the_transcripts_alone(runs):
    for name in ("blamed", "bare"):
        runs[name].wait()
    assert len(runs["bare"].text("stdout").splitlines()) == BLAMED_CLIPS
    assert runs["blamed"].text("stdout") == runs["bare"].text("stdout"), str(runs["blamed"])


@pytest.mark.parametrize(
    ("kind", "half", "products", "output"),
    [
        ("prefill", "encoder", ENCODER, r"model\.encoder\..*"),
        ("decode", "decoder", DECODER, r"proj_out|lm_head|model\.decoder\.embed_tokens \(tied\)"),
    ],
)
def test_blame_measures_the_products(runs, kind, half, products, output):
    run = runs["blamed"]
    print(run.output_of("report", "--by", "step", "--at", "all")[:3000])
    blame = blames.of(run, kind)
    print(blames.summary(blame), blames.leaders(run, kind))
    assert re.fullmatch(output, blame["output"]["layer"])
    assert blame["reproduced"]
    names = [f"model.{half}.layers.{block}.{name}" for block in range(BLOCKS) for name in products]
    rows = [blames.row(run, kind, name) for name in names]
    assert not [row for row in rows if row["verdict"] == "not_measured"]
    resolved = [row for row in rows if blames.is_resolved(row) and row["output_error"]]
    print(f"{len(resolved)} of {len(rows)} products were resolved")
    assert len(resolved) >= LEAST_RESOLVED * len(rows)
