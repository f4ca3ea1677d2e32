"""generate.py, with every matrix product worked out again in float64 by PyTorch.

Adds a line "passes: JSON", a list of {tokens, products: [{layer, error}]} for the forward passes.
"""

import json

import generate
import torch
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
PRODUCTS = {aten.mm, aten.bmm, aten.addmm, aten.baddbmm, aten.mv, aten.addmv}


class ProductErrors(TorchDispatchMode):
    """The dispatcher finds the products, inside a Linear or not. Module hooks name them."""

    def __init__(self, model):
        super().__init__()
        self.passes = []
        self.layer = None
        model.get_input_embeddings().register_forward_pre_hook(self.begin_pass)
        for name, module in model.named_modules():
            if isinstance(module, torch.nn.Linear):
                module.register_forward_pre_hook(lambda *_, name=name: self.enter(name))
                module.register_forward_hook(lambda *_: self.enter(None))

    def begin_pass(self, _module, inputs):
        self.passes.append({"tokens": inputs[0].numel(), "products": []})

    def enter(self, layer):
        self.layer = layer

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        output = function(*args, **(kwargs or {}))
        if function.overloadpacket in PRODUCTS:
            reference = function(*(operand.double() for operand in args), **(kwargs or {}))
            error = ((output.double() - reference).norm() / reference.norm()).item()
            self.passes[-1]["products"].append({"layer": self.layer, "error": error})
        return output


def main():
    arguments = generate.parse_arguments()
    model = generate.load(arguments.model)
    with ProductErrors(model) as errors:
        generate.generate(model, arguments.requests, arguments.tokens)
    print("passes:", json.dumps(errors.passes))


if __name__ == "__main__":
    main()
