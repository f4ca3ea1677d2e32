"""Changes to a model, in plain PyTorch. Each lasts as long as its `with`."""

import contextlib

import torch

# The elements that share a scale, where None is a whole row, and what the largest is scaled to.
SCALED_FORMATS = {"fp8": (None, 448), "int8": (None, 127), "int4": (128, 7)}


def rounded(values, name):
    """The values that the format would hold, in float64."""
    if name not in SCALED_FORMATS:
        return values.to({"fp16": torch.float16, "bf16": torch.bfloat16}[name]).double()
    length, largest = SCALED_FORMATS[name]
    groups = values.double().unflatten(-1, (-1, length or values.shape[-1]))
    step = groups.abs().amax(-1, keepdim=True) / torch.tensor(largest, device=values.device)
    levels = groups / step
    levels = levels.to(torch.float8_e4m3fn).double() if name == "fp8" else levels.round()
    return (levels * step).flatten(-2)


def exact_product(linear, x):
    bias = None if linear.bias is None else linear.bias.double()
    return torch.nn.functional.linear(x.double(), linear.weight.double(), bias)


def output_changed(module, change):
    """`change` is given the input and the output. Its result is rounded to the output's type."""
    return module.register_forward_hook(lambda _, x, y: change(x[0], y).to(y.dtype))


def output_scaled(module, factor):
    return output_changed(module, lambda _, y: y.double() * factor)


@contextlib.contextmanager
def weight_rounded(linear, name):
    original = linear.weight.data
    linear.weight.data = rounded(original, name).to(original.dtype)
    yield
    linear.weight.data = original
