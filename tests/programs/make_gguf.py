"""Saves a 12-block Llama with seeded random weights as GGUF. As in the usual mixed quantizations,
some blocks keep two of their matrices in a wider type.
"""

import sys

import gguf
import numpy as np

BLOCKS, HIDDEN, INNER, HEADS, KEY_HEADS, VOCABULARY = 12, 1024, 2816, 16, 4, 4096
WIDER_BLOCKS = (0, 1, 4, 7, 10, 11)
NARROW, WIDE = gguf.GGMLQuantizationType.Q4_0, gguf.GGMLQuantizationType.Q8_0


def tensors():
    """Each one's name, shape and type."""
    key_width = HIDDEN // HEADS * KEY_HEADS
    yield "token_embd", (VOCABULARY, HIDDEN), NARROW
    for number in range(BLOCKS):
        mixed = WIDE if number in WIDER_BLOCKS else NARROW
        yield f"blk.{number}.attn_norm", (HIDDEN,), None
        yield f"blk.{number}.attn_q", (HIDDEN, HIDDEN), NARROW
        yield f"blk.{number}.attn_k", (key_width, HIDDEN), NARROW
        yield f"blk.{number}.attn_v", (key_width, HIDDEN), mixed
        yield f"blk.{number}.attn_output", (HIDDEN, HIDDEN), NARROW
        yield f"blk.{number}.ffn_norm", (HIDDEN,), None
        yield f"blk.{number}.ffn_gate", (INNER, HIDDEN), NARROW
        yield f"blk.{number}.ffn_up", (INNER, HIDDEN), NARROW
        yield f"blk.{number}.ffn_down", (HIDDEN, INNER), mixed
    yield "output_norm", (HIDDEN,), None
    yield "output", (VOCABULARY, HIDDEN), WIDE


def describe(writer):
    writer.add_context_length(2048)
    writer.add_block_count(BLOCKS)
    writer.add_embedding_length(HIDDEN)
    writer.add_feed_forward_length(INNER)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    tokens = {"<unk>": gguf.TokenType.UNKNOWN}
    tokens |= dict.fromkeys(["<s>", "</s>"], gguf.TokenType.CONTROL)
    tokens |= {f"<0x{byte:02X}>": gguf.TokenType.BYTE for byte in range(256)}
    tokens |= {f"word{n}": gguf.TokenType.NORMAL for n in range(len(tokens), VOCABULARY)}
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(tokens))
    writer.add_token_types(list(tokens.values()))
    writer.add_token_scores([0.0] * VOCABULARY)


def main():
    writer, random = gguf.GGUFWriter(sys.argv[1], "llama"), np.random.default_rng(0)
    describe(writer)
    for name, shape, kind in tensors():
        values = random.standard_normal(shape, np.float32) * 0.03 + np.float32(kind is None)
        data = values if kind is None else gguf.quantize(values, kind)
        writer.add_tensor(f"{name}.weight", data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
