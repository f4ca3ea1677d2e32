"""Sets kshim's name for each launch beside the module that PyTorch's hooks saw running."""

import json
import re
from collections import Counter
from dataclasses import dataclass

MARKER = "spin_kernel"
PRODUCT = re.compile(r"nvjet|gemm|gemv|splitKreduce|experts_product|dot_kernel", re.IGNORECASE)
BLOCK = re.compile(r"(.*?\.\d+)(\.|$)")


@dataclass
class Launch:
    kernel: str
    module: str  # the truth; empty outside the model
    layer: str  # kshim's; empty for none
    named_by: str
    ns: int


def block_of(name):
    found = BLOCK.match(name)
    return found[1] if found else None


def lies_in(module, layer):
    return f"{module}.".startswith(f"{layer}.")


def layer_for(module, parts):
    """What the manual says that a product is called, given the checkpoint's layers that it uses."""
    if len(parts) > 1:
        return "+".join([parts[0], *(part.rpartition(".")[2] for part in parts[1:])])
    return module if parts == [module] else f"{parts[0]} (tied)"


class Comparison:
    """Of the launches after the warm-up, which are the same in both runs."""

    def __init__(self, traced, marked, *options):
        kernels = marked.kernels
        truth = json.loads(marked.text("truth.json"))
        assert sum(MARKER in name for name, _ in kernels) == len(truth["notes"]), str(marked)
        self.products = {m: layer_for(m, parts) for m, parts in truth["products"].items()}
        modules, seen = [], 0
        for name, _ in kernels:
            seen += MARKER in name
            if MARKER not in name and seen > truth["warm_from"]:
                modules.append((name, truth["notes"][seen - 1] or ""))
        listed = traced.report("--by", "launch", "--at", "all", *options)["launch_list"]
        listed = [launch for launch in listed if launch["symbol"]][-len(modules) :]
        assert modules and [name for name, _ in modules] == [one["symbol"] for one in listed]
        self.launches = [
            Launch(name, module, one["layer"] or "", one["named_by"], one["time_ns"])
            for (name, module), one in zip(modules, listed, strict=True)
        ]

    def share(self, is_right):
        """Of GPU time."""
        wrong = Counter()
        for launch in self.launches:
            if not is_right(launch):
                wrong[launch.module, launch.layer, launch.kernel[:70]] += launch.ns
        share = 1 - wrong.total() / sum(launch.ns for launch in self.launches)
        print(f"{share:.2%} of the time of {len(self.launches)} launches", *wrong.most_common(4))
        return share

    def block_share(self):
        return self.share(lambda one: block_of(one.layer) == block_of(one.module))

    def module_share(self):
        """A coarser name is not a wrong one."""
        return self.share(
            lambda one: (
                not one.layer
                or lies_in(one.module, one.layer)
                or one.layer == self.products.get(one.module)
            )
        )

    def misnamed_products(self):
        found = [x for x in self.launches if x.module in self.products and PRODUCT.search(x.kernel)]
        print(f"{len(found)} product launches in {len({x.module for x in found})} modules")
        assert {launch.module for launch in found} == self.products.keys()
        return {(x.module, x.layer) for x in found if x.layer != self.products[x.module]}
