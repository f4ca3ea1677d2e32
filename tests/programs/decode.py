"""Greedy decoding with a model from make_model.py, one token and one synchronize at a time.

Prints a hash of the logits, and the median time of a token by the host's clock.
"""

import argparse
import hashlib
import itertools
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import model_changes
import torch
import transformers
from module_marks import Marks

PROMPT_LENGTH, MAX_LENGTH = 48, 256
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--dtype", default="bfloat16")
    parser.add_argument("--style", choices=["eager", "graph", "compiled"], default="eager")
    parser.add_argument("--change", choices=["fuse_qkv", "repack", "add_nvtx"])
    parser.add_argument("--slow-kernel", type=int, metavar="BLOCK")
    parser.add_argument("--slow-product", type=int, nargs=2, metavar=("BLOCK", "NS"))
    parser.add_argument("--slow-host", type=int, metavar="BLOCK")
    parser.add_argument("--requests", type=int, default=2, help="the first warms up")
    parser.add_argument("--tokens", type=int, default=6)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--truth", action="store_true", help="mark modules, and write truth.json")
    return parser.parse_args()


class Decoder:
    """Its input and its cache stay in one place, as a graph needs."""

    def __init__(self, model, style, marks):
        self.model, self.style, self.marks = model, style, marks
        self.cache = transformers.StaticCache(model.config, max_cache_len=MAX_LENGTH)
        self.token = torch.zeros(1, 1, dtype=torch.long, device=DEVICE)
        self.step = torch.compile(self.forward) if style == "compiled" else self.forward
        self.graph = None

    def forward(self, tokens):
        return self.model(tokens, past_key_values=self.cache, logits_to_keep=1).logits

    def prefill(self, prompt):
        self.cache.reset()
        return self.forward(prompt)

    def decode(self, token):
        self.token.fill_(token)
        if self.style != "graph":
            return self.step(self.token)
        if self.graph:
            self.graph.replay()
            self.marks.notes += self.notes
            return self.logits
        logits = self.forward(self.token)
        self.graph = torch.cuda.CUDAGraph()
        with self.marks.capturing() as self.notes, torch.cuda.graph(self.graph):
            self.logits = self.forward(self.token)
        return logits


class Transcriber:
    def __init__(self, model):
        self.model = model
        shape = (1, model.config.num_mel_bins, 2 * model.config.max_source_positions)
        self.sound = torch.randn(shape).to(DEVICE, model.dtype)

    def prefill(self, prompt):
        self.output = self.model(self.sound, decoder_input_ids=prompt[:, :4], use_cache=True)
        return self.output.logits

    def decode(self, token):
        self.output = self.model(
            encoder_outputs=(self.output.encoder_last_hidden_state,),
            decoder_input_ids=torch.tensor([[token]], device=DEVICE),
            past_key_values=self.output.past_key_values,
        )
        return self.output.logits


@torch.no_grad()
def serve(engine, arguments, marks):
    digest, token_ns = hashlib.sha256(), []
    for request in range(arguments.requests):
        if request == 1:
            marks.warmed_up()
        logits = engine.prefill((torch.arange(PROMPT_LENGTH)[None] * 7 + 3 + request).to(DEVICE))
        token, clock = logits[0, -1].argmax().item(), [time.perf_counter_ns()]
        for _ in range(arguments.tokens - 1):
            logits = engine.decode(token)
            token = logits[0, -1].argmax().item()
            clock.append(time.perf_counter_ns())
        digest.update(logits.cpu().float().numpy().tobytes())
        token_ns += [end - start for start, end in itertools.pairwise(clock)]
    return digest.hexdigest(), statistics.median(token_ns)


def products_of(model):
    """A tied weight is in the checkpoint under its first name."""
    owners = {weight: name.removesuffix(".weight") for name, weight in model.named_parameters()}
    products = {}
    for name, module in model.named_modules():
        if isinstance(module, torch.nn.Linear | transformers.Conv1D):
            products[name] = [owners[module.weight]]
        elif isinstance(module, model_changes.Fused):
            products[name] = [name.replace("q_proj", f"{part}_proj") for part in "qkv"]
    return products


def main():
    arguments, marks = parse_arguments(), Marks()
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(arguments.model)
    kind = getattr(transformers, config.architectures[0])
    model = kind.from_pretrained(arguments.model, dtype=getattr(torch, arguments.dtype)).to(DEVICE)
    if arguments.change:
        getattr(model_changes, arguments.change)(model)
    if arguments.slow_kernel is not None:
        model_changes.plant_kernel_delay(model, arguments.slow_kernel)
    if arguments.slow_product:
        model_changes.plant_product_delay(model, *arguments.slow_product)
    spent_ns = []
    if arguments.slow_host is not None:
        spent_ns = model_changes.plant_host_delay(model, arguments.slow_host)
    if arguments.truth:
        (marks.watch_compiled if arguments.style == "compiled" else marks.watch)(model)

    def work(_):
        if config.is_encoder_decoder:
            return serve(Transcriber(model), arguments, marks)
        return serve(Decoder(model, arguments.style, marks), arguments, marks)

    with ThreadPoolExecutor(arguments.threads) as pool:
        spread = pool.map if arguments.threads > 1 else map
        digest, token_ns = list(spread(work, range(arguments.threads)))[-1]
    print("logits:", digest)
    print("token ns:", round(token_ns))
    if spent_ns:
        print("block ns:", *(round(statistics.median(times)) for times in spent_ns))
    if arguments.truth:
        marks.save(products_of(model))


if __name__ == "__main__":
    main()
