"""Decodes with llama.cpp, through the libllama.so that lies beside its llama-simple.

Prints a hash of every token's logits. With --turns it takes turns for tests/bench instead.
"""

import argparse
import ctypes
import hashlib
import itertools
from pathlib import Path

import turns

PROMPT_LENGTH, CONTEXT = 16, 1024


class Opaque(ctypes.Structure):
    """Room for a struct that is passed in memory, and of which only the first field is needed."""

    _fields_ = (("first", ctypes.c_uint32), ("rest", ctypes.c_uint32 * 127))


class Llama:
    def __init__(self, folder, path):
        self.library = ctypes.CDLL(str(next(folder.glob("libllama.so*"))))
        self.call("backend_init", None)
        model = self.call(
            "model_load_from_file",
            ctypes.c_void_p,
            path.encode(),
            self.call("model_default_params", Opaque),
        )
        settings = self.call("context_default_params", Opaque)
        settings.first = CONTEXT
        self.context = self.call("init_from_model", ctypes.c_void_p, model, settings)
        vocabulary = self.call("model_get_vocab", ctypes.c_void_p, model)
        self.words = self.call("vocab_n_tokens", ctypes.c_int, vocabulary)

    def call(self, name, kind, *arguments):
        function = getattr(self.library, f"llama_{name}")
        function.restype = kind
        result = function(*arguments)
        return ctypes.c_void_p(result) if kind is ctypes.c_void_p else result

    def decode(self, tokens):
        array = (ctypes.c_int32 * len(tokens))(*tokens)
        batch = self.call("batch_get_one", Opaque, array, len(tokens))
        assert self.call("decode", ctypes.c_int, self.context, batch) == 0
        logits = self.call("get_logits_ith", ctypes.c_void_p, self.context, -1)
        return ctypes.string_at(logits, 4 * self.words)

    def request(self):
        """The logits of a prompt, and then of one token after another."""
        memory = self.call("get_memory", ctypes.c_void_p, self.context)
        self.call("memory_clear", None, memory, False)
        yield self.decode(range(3, 3 + PROMPT_LENGTH))
        for position in range(PROMPT_LENGTH, CONTEXT):
            yield self.decode([position * 7 % self.words])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_simple", type=Path)
    parser.add_argument("model")
    parser.add_argument("--tokens", type=int, default=1000)
    parser.add_argument("--turns", action="store_true")
    arguments = parser.parse_args()
    llama = Llama(arguments.llama_simple.parent, arguments.model)
    if arguments.turns:
        turns.take(lambda count: sum(1 for _ in itertools.islice(llama.request(), count)))
        return
    digest, distinct = hashlib.sha256(), set()
    for logits in itertools.islice(llama.request(), 1 + arguments.tokens):
        digest.update(logits)
        distinct.add(hash(logits))
    print("logits:", digest.hexdigest())
    print("distinct:", len(distinct))


if __name__ == "__main__":
    main()
