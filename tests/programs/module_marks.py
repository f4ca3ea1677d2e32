"""The truth about which module launched each kernel, from PyTorch's own hooks.

Each entry to and exit from a module launches a marker kernel, and notes the module that is then
running. In a log of the kernels, the nth marker is followed by the work of the nth note.
"""

import contextlib
import json
from pathlib import Path

import torch


class Marks:
    """Does nothing until a model is watched."""

    def __init__(self):
        self.notes, self.running, self.warm_from = [], [None], 0

    def mark(self):
        self.notes.append(self.running[-1])
        torch.cuda._sleep(0)

    def enter(self, name):
        self.running.append(name)
        self.mark()

    def leave(self):
        self.running.pop()
        self.mark()

    def watch(self, model):
        for name, module in model.named_modules():
            module.register_forward_pre_hook(lambda *_, name=name: self.enter(name))
            module.register_forward_hook(lambda *_: self.leave())

    def watch_compiled(self, model):
        """Hooks would break up the compiled code, so only its calls to cuBLAS are marked."""
        from torch._inductor.select_algorithm import extern_kernels

        owners = {p.data_ptr(): n.removesuffix(".weight") for n, p in model.named_parameters()}

        def marked(product):
            def run(*operands, **options):
                self.enter(owners.get(operands[-1].data_ptr()))
                result = product(*operands, **options)
                self.leave()
                return result

            return run

        extern_kernels.mm = marked(extern_kernels.mm)
        extern_kernels.addmm = marked(extern_kernels.addmm)

    @contextlib.contextmanager
    def capturing(self):
        """Gives the notes of the markers that were captured, to add again at each replay."""
        before, self.notes = self.notes, []
        yield self.notes
        self.notes = before

    def warmed_up(self):
        self.warm_from = len(self.notes)

    def save(self, products):
        """`products` gives the checkpoint's layers that each multiplying module uses."""
        truth = {"notes": self.notes, "warm_from": self.warm_from, "products": products}
        Path("truth.json").write_text(json.dumps(truth))
