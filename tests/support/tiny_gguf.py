"""A one-layer GGUF file with random weights and a SentencePiece vocabulary."""

import string

import gguf
import numpy as np

WIDTH = 32
WORDS = ["▁", *string.ascii_letters, *'{}":,', "▁a", "th", "the", "▁the", '{"', '":', "é"]


def write_gguf(path, *, template=None, controls=(), byte_tokens=True, vocabulary=True):
    kinds = gguf.TokenType
    tokens = {"<unk>": kinds.UNKNOWN, "<s>": kinds.CONTROL, "</s>": kinds.CONTROL}
    tokens |= {f"<0x{byte:02X}>": kinds.BYTE for byte in range(256) if byte_tokens}
    tokens |= dict.fromkeys(WORDS, kinds.NORMAL) | dict.fromkeys(controls, kinds.CONTROL)

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(1024)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(len(tokens))
    writer.add_tokenizer_model("llama" if vocabulary else "none")
    if vocabulary:
        writer.add_token_list(list(tokens))
        writer.add_token_types(list(tokens.values()))
        writer.add_token_scores([float(len(token)) for token in tokens])
    if template is not None:
        writer.add_chat_template(template)

    random = np.random.default_rng(0)
    matrices = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    rows = {"token_embd": len(tokens), "output": len(tokens)}
    for name, count in (rows | {f"blk.0.{name}": WIDTH for name in matrices}).items():
        writer.add_tensor(f"{name}.weight", random.normal(0, 0.3, (count, WIDTH)).astype("f4"))
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, "f4"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
