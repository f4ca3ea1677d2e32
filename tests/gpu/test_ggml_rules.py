"""The built-in rules on llama.cpp's llama-simple, whose path is in TEST_LLAMA_SIMPLE."""

import itertools

import expect
import pytest
from harness import LLAMA_SIMPLE, NEEDS_GGML, script

MIXES, TOKENS = ("q4_k", "q4_0"), 8
# The model takes a token for each byte and three for a space, so these have 14 and 344. ggml has
# other products for so few, and fuses the gate into them only for so many.
PROMPTS = {"short": "Hi there", "long": " ".join(["Which layer is my token's time in?"] * 7)}
STEPS = {"prefill": "prefill:0", "decode": "decode"}
CASES = list(itertools.product(MIXES, PROMPTS, STEPS))

pytestmark = NEEDS_GGML
each_case = pytest.mark.parametrize(("mix", "prompt", "step"), CASES)


@pytest.fixture(scope="module")
def commands(runner):
    makers = {m: runner.plain(m, script("make_gguf.py", "model.gguf", "--mix", m)) for m in MIXES}
    for maker in makers.values():
        maker.wait()
    yield {
        (mix, prompt): [LLAMA_SIMPLE, "-m", maker.folder / "model.gguf", "-n", TOKENS, text]
        for mix, maker in makers.items()
        for prompt, text in PROMPTS.items()
    }
    for maker in makers.values():
        (maker.folder / "model.gguf").unlink()


@pytest.fixture(scope="module")
def runs(runner, commands):
    started = {}
    for (mix, prompt), command in commands.items():
        name = f"{mix}-{prompt}"
        started[mix, prompt, "plain"] = runner.plain(name, command)
        for step, at in STEPS.items():
            started[mix, prompt, step] = runner.checked(name, command, KSHIM_AT=at)
    return started


def report_of(runs, mix, prompt, step):
    return runs[mix, prompt, step].report("--at", step)


@each_case
def test_most_kernel_time_is_checked(runs, mix, prompt, step):
    expect.most_time_is_checked(runs[mix, prompt, step], step)


@each_case
def test_there_is_no_false_alarm(runs, mix, prompt, step):
    run = runs[mix, prompt, step]
    expect.no_false_alarm(run, step)
    assert all(check["passed"] for check in run.report("--at", step)["checks"]), str(run)


@each_case
def test_each_op_of_a_block_is_checked(runs, mix, prompt, step):
    ops = {check["op"] for check in report_of(runs, mix, prompt, step)["checks"]}
    assert ops >= {"gemm", "quantize", "rms_norm", "rope", "elementwise"}
    assert ops & {"attention", "softmax"}


@each_case
def test_the_text_is_unchanged(runs, mix, prompt, step):
    checked, plain = runs[mix, prompt, step], runs[mix, prompt, "plain"]
    checked.wait()
    plain.wait()
    text = (plain.folder / "stdout").read_bytes()
    assert len(text) > len(PROMPTS[prompt]), str(plain)
    assert (checked.folder / "stdout").read_bytes() == text


@pytest.mark.parametrize("mix", MIXES)
def test_fp16_accumulation_is_shown_and_passes(runs, mix):
    checks = report_of(runs, mix, "long", "prefill")["checks"]
    narrow = [check for check in checks if check["types"]["accumulate"] == "fp16"]
    assert narrow
    worst = max(check["local_error"] for check in narrow)
    print(f"{len(narrow)} checks of {sorted({c['function'] for c in narrow})}, worst {worst:.1e}")
    assert all(check["passed"] for check in narrow)
    assert worst > 1e-5, "sums in fp32 would be this close"
