"""A server shaped like vLLM. Requests come and go, so the batch changes size. Decoding is padded
to a captured size, and runs as several CUDA graphs with eager attention between them.
"""

import argparse
import hashlib

import torch
from module_marks import Marks
from moe_model import HEADS, HIDDEN, Model
from safetensors.torch import load_file
from torch.nn import functional

GRAPH_SIZES, CONTEXT, STEPS_A_BATCH = (1, 2, 4, 8), 64, 3
# A prompt's length, or 0 for a request that ends. Each is followed by some decoding.
TRAFFIC = (37, 41, 35, 43, 39, 0, 0, 0, 0, 0)


class Server:
    def __init__(self, model, marks):
        self.model, self.marks = model, marks
        shape = (2, max(GRAPH_SIZES), HEADS, CONTEXT, HIDDEN // HEADS)
        blocks = model.model.layers
        self.caches = {b.self_attn: torch.zeros(shape).bfloat16().cuda() for b in blocks}
        self.tokens = torch.zeros(max(GRAPH_SIZES), dtype=torch.long).cuda()
        self.slots = torch.arange(max(GRAPH_SIZES)).cuda()
        self.lengths, self.plans = [], {}

    def attend_prompt(self, attention, qkv):
        parts = qkv.view(len(qkv), 3, HEADS, -1).permute(1, 2, 0, 3)
        self.caches[attention][:, len(self.lengths), :, : len(qkv)] = parts[1:]
        mixed = functional.scaled_dot_product_attention(*parts[:, None], is_causal=True)
        return mixed[0].transpose(0, 1).reshape(len(qkv), HIDDEN)

    def attend_batch(self, attention, qkv, out):
        count, cache = len(self.lengths), self.caches[attention]
        parts = qkv[:count].view(count, 3, HEADS, -1)
        cache[:, self.slots[:count], :, self.positions] = parts[:, 1:]
        queries = parts[:, 0, :, None]
        mixed = functional.scaled_dot_product_attention(queries, *cache[:, :count], self.mask)
        out[:count] = mixed.reshape(count, HIDDEN)

    def capture(self, size):
        """Each attention ends one graph and begins the next."""
        pool, graphs, plan = torch.cuda.graph_pool_handle(), [], []

        def begin():
            graphs.append(torch.cuda.CUDAGraph())
            plan.append(graphs[-1].replay)
            graphs[-1].capture_begin(pool)

        def attend(attention, qkv):
            out = qkv.new_zeros(size, HIDDEN)
            graphs[-1].capture_end()
            plan.append(lambda: self.attend_batch(attention, qkv, out))
            begin()
            return out

        self.model.model(self.tokens[:size], lambda _, qkv: qkv[:, :HIDDEN])
        with self.marks.capturing() as notes:
            begin()
            hidden = self.model.model(self.tokens[:size], attend)
            graphs[-1].capture_end()
        self.plans[size] = plan, hidden, notes

    def sample(self, hidden, first_slot):
        logits = self.model.lm_head(hidden)
        self.tokens[first_slot : first_slot + len(hidden)] = logits.argmax(dim=1)
        return logits.cpu().float().numpy().tobytes()

    def prefill(self, length):
        hidden = self.model.model((torch.arange(length) * length + 1).cuda(), self.attend_prompt)
        self.lengths.append(length)
        return self.sample(hidden[-1:], len(self.lengths) - 1)

    def decode(self):
        count, lengths = len(self.lengths), torch.tensor(self.lengths)
        self.positions = lengths.cuda()
        self.mask = (torch.arange(CONTEXT) <= lengths[:, None])[:, None, None].cuda()
        plan, hidden, notes = self.plans[min(size for size in GRAPH_SIZES if size >= count)]
        for piece in plan:
            piece()
        self.marks.notes += notes
        self.lengths = [min(length + 1, CONTEXT - 1) for length in self.lengths]
        return self.sample(hidden[:count], 0)


def serve(server, digest):
    """Returns each step's kind and tokens, as padded."""
    steps = []
    for length in TRAFFIC:
        if length:
            digest.update(server.prefill(length))
            steps.append(f"prefill/{length}")
        else:
            server.lengths.pop()
        for _ in range(STEPS_A_BATCH if server.lengths else 0):
            digest.update(server.decode())
            steps.append(f"decode/{min(s for s in GRAPH_SIZES if s >= len(server.lengths))}")
    return steps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", help="written by moe_model.py")
    parser.add_argument("--truth", action="store_true", help="mark modules, and write truth.json")
    parser.add_argument("--captures", type=int, default=1, help="times to capture and warm up")
    arguments, marks, digest = parser.parse_args(), Marks(), hashlib.sha256()
    model = Model(load_file(arguments.checkpoint))
    if arguments.truth:
        marks.watch(model)
    server = Server(model, marks)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(arguments.captures):
            for size in reversed(GRAPH_SIZES):
                server.capture(size)
            serve(server, digest)
        marks.warmed_up()
        print("steps:", *serve(server, digest))
    print("logits:", digest.hexdigest())
    if arguments.truth:
        marks.save(model.products())


if __name__ == "__main__":
    main()
