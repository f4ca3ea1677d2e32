"""How long it takes to blame every layer of a prefill and of a decode: blame_step.py BUILD MODEL.

The times are by the program's own clock, and the other steps of the same process are the baseline.
MODEL is a folder from tests/programs/make_model.py. The exit status is 1 if the target is missed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

TOKENS, PASSES, TARGET_SECONDS = 64, 12, 10


def serve(model_folder):
    """The program under the shim. It prints the seconds that each pass of each kind took."""
    import torch
    from transformers import AutoModelForCausalLM

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = AutoModelForCausalLM.from_pretrained(model_folder, dtype=torch.bfloat16).to(device)
    prompt = torch.arange(3, 3 + TOKENS, device=device)[None]
    seconds = {"prefill": [], "decode": []}

    @torch.no_grad()
    def step(kind, tokens, cache=None):
        start = time.perf_counter()
        output = model(tokens, past_key_values=cache, logits_to_keep=1)
        output.logits.argmax().item()
        seconds[kind].append(time.perf_counter() - start)
        return output.past_key_values

    for _ in range(PASSES):
        cache = step("prefill", prompt)
    for _ in range(PASSES):
        # Attention is planned anew for each length, so the length stays the same.
        step("decode", prompt[:, :1], cache).crop(-1)
    print(json.dumps(seconds))


def describe(kind, seconds, blame):
    """Says whether the target was met. The first pass is cold, and all delay after it counts."""
    usual = statistics.median(seconds[1:])
    delay = sum(seconds[1:]) - usual * len(seconds[1:])
    verdicts = Counter(layer["verdict"] for layer in blame["layers"])
    left = [layer for layer in blame["layers"] if layer["verdict"] == "not_measured"]
    print(f"{kind}: blame took {delay:.2f} s (target {TARGET_SECONDS} s); a pass {usual:.4f} s")
    print(f"  by kshim's clock {blame['seconds']} s; steps blamed: {blame['steps']}")
    print(
        f"  {verdicts.total() - len(left)} of {verdicts.total()} layers measured: {dict(verdicts)}"
    )
    print(f"  coverage: {blame['coverage']}")
    print(f"  passes: {' '.join(f'{one:.3f}' for one in seconds)}")
    for reason, count in Counter(layer["reason"] for layer in left).items():
        print(f"  {count} not measured: {reason}")
    for refusal in blame["refused"]:
        print(f"  refused step {refusal['step']}: {refusal['reason']}")
    # A blame that was cut short is quick for the wrong reason.
    is_cut = any(
        source["verdict"] == "not_measured"
        for layer in blame["layers"]
        for source in layer["sources"]
    )
    return blame["steps"] and not is_cut and delay < TARGET_SECONDS


def main(build, model):
    build = Path(build).resolve()
    with tempfile.TemporaryDirectory() as folder:
        config, trace = Path(folder, "kshim.yaml"), Path(folder, "trace.kst")
        config.write_text("blame: {steps: 1}")
        variables = {
            "LD_PRELOAD": str(build / "libkshim.so"),
            "KSHIM_OUTPUT": str(trace),
            "KSHIM_CONFIG": str(config),
            "KSHIM_BLAME": "1",
        }
        command = [sys.executable, __file__, "--serve", model]
        passes = json.loads(subprocess.check_output(command, env=os.environ | variables))
        missed = []
        for kind, seconds in passes.items():
            command = [build / "kshim", "blame", trace, "--json", "--at", kind]
            done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
            if not done.stdout or not describe(kind, seconds, json.loads(done.stdout)):
                missed.append(kind)
    if missed:
        sys.exit(f"not every layer was blamed within {TARGET_SECONDS} s in: {', '.join(missed)}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    if sys.argv[1] == "--serve":
        serve(sys.argv[2])
    else:
        main(*sys.argv[1:])
