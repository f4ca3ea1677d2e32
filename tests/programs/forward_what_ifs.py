"""forward.py's pass under each of test_what_ifs.py's what-ifs, made with hooks or edited weights.

Saves the logits of each as raw floats, in a file of its name.
"""

import contextlib
import fnmatch
import sys

import forward
import torch
from forward_changes import exact_product, output_changed, output_scaled, rounded, weight_rounded


def shifted(module, amount):
    return output_changed(module, lambda _, y: y.double() + amount)


def output_rounded(module, name):
    return output_changed(module, lambda _, y: rounded(y, name))


def exact(linear):
    return output_changed(linear, lambda x, _: exact_product(linear, x))


def twinned(linear, factor):
    """As twins/gemm.cu, which rounds to fp32 first."""
    return output_changed(linear, lambda x, _: (factor * exact_product(linear, x)).float())


def zeroed(module):
    return output_changed(module, lambda _, y: torch.zeros_like(y))


def skipped(block):
    return output_changed(block, lambda x, _: x)


# For each case: a pattern for modules, what to do to them, and its arguments.
CASES = {
    "nothing": [],
    "scale": [("*.5.self_attn.v_proj", output_scaled, 1.25)],
    "scale-kernel": [("*.act_fn", output_scaled, 0.75)],
    "shift": [("*.3.mlp.down_proj", shifted, 0.5)],
    "round-fp8": [("*.up_proj", output_rounded, "fp8")],
    "round-integers": [("*.v_proj", output_rounded, "int8"), ("*.o_proj", output_rounded, "int4")],
    "weights-int4": [("*.down_proj", weight_rounded, "int4")],
    "weights-fp8": [("lm_head", weight_rounded, "fp8")],
    "reference": [("*.down_proj", exact)],
    "twin": [("*.2.self_attn.o_proj", twinned, 1.125)],
    "drop-modules": [("*.4.mlp", zeroed), ("*.7.self_attn.o_proj", zeroed)],
    "drop-block": [("model.layers.1", skipped)],
}


def main(folder):
    model = forward.load(folder)
    modules, prompt = dict(model.named_modules()), forward.prompt_for(model)
    for case, changes in CASES.items():
        with contextlib.ExitStack() as stack:
            for pattern, change, *arguments in changes:
                for name in fnmatch.filter(modules, pattern):
                    stack.enter_context(change(modules[name], *arguments))
            forward.answer(model, prompt).tofile(case)


if __name__ == "__main__":
    main(*sys.argv[1:])
