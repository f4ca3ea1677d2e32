"""Changes to a model, in plain PyTorch. Each lasts as long as its `with`."""

import contextlib

import torch

# The elements that share a scale, where None is a whole row, and what the largest is scaled to.
FORMATS = {"fp8": (None, 448), "int8": (None, 127), "int4": (128, 7)}


def narrowed(values, dtype):
    """PyTorch goes by way of fp32, and so rounds twice. Rounding that step to odd makes it once."""
    single = values.float()
    if dtype == torch.float32:
        return single
    other = single.nextafter(torch.where(values > single, torch.inf, -torch.inf))
    is_kept = (single == values) | (single.view(torch.int32) % 2 == 1)
    return torch.where(is_kept, single, other).to(dtype)


def rounded(values, name):
    """The values that the format would hold, in float64."""
    length, largest = FORMATS[name]
    groups = values.double().unflatten(-1, (-1, length or values.shape[-1]))
    step = groups.abs().amax(-1, keepdim=True) / torch.tensor(largest, device=values.device)
    levels = groups / step
    levels = narrowed(levels, torch.float8_e4m3fn).double() if name == "fp8" else levels.round()
    return (levels * step).flatten(-2)


def exact_product(linear, x):
    bias = None if linear.bias is None else linear.bias.double()
    return torch.nn.functional.linear(x.double(), linear.weight.double(), bias)


def output_changed(module, change):
    """`change` is given the input and the output. Its result is rounded to the output's type."""
    return module.register_forward_hook(lambda _, x, y: narrowed(change(x[0], y), y.dtype))


def output_scaled(module, factor):
    return output_changed(module, lambda _, y: y.double() * factor)


@contextlib.contextmanager
def weight_rounded(linear, name):
    original = linear.weight.data
    linear.weight.data = rounded(original, name).to(original.dtype)
    yield
    linear.weight.data = original
