"""A tiny GGUF file with random weights and a SentencePiece vocabulary."""

import string

import gguf
import numpy as np

WIDTH = 32
WORDS = ["▁", *string.ascii_letters, *'{}":,', "▁a", "th", "the", "▁the", '{"', '":', "é"]
SQUARE = (WIDTH, WIDTH)
FEED_FORWARD = dict.fromkeys(("ffn_gate", "ffn_up", "ffn_down"), SQUARE)
ATTENTION = dict.fromkeys(("attn_q", "attn_k", "attn_v", "attn_output"), SQUARE)
NORMED_ATTENTION = ATTENTION | {"attn_q_norm": WIDTH, "attn_k_norm": WIDTH}
NORMS = {"attn_norm": WIDTH, "ffn_norm": WIDTH}
QWEN_NORMS = {"attn_norm": WIDTH, "post_attention_norm": WIDTH}
CONVOLUTION = {
    "shortconv.conv": (WIDTH, 3),
    "shortconv.in_proj": (3 * WIDTH, WIDTH),
    "shortconv.out_proj": SQUARE,
}
DELTA_NET = {
    "attn_qkv": (3 * WIDTH, WIDTH),
    "attn_gate": SQUARE,
    "ssm_conv1d": (3 * WIDTH, 4),
    "ssm_dt.bias": 2,
    "ssm_a": 2,
    "ssm_beta": (2, WIDTH),
    "ssm_alpha": (2, WIDTH),
    "ssm_norm": WIDTH // 2,
    "ssm_out": SQUARE,
}
MAMBA = {
    "ssm_in": (4 * WIDTH, WIDTH),
    "ssm_conv1d": (2 * WIDTH, 4),
    "ssm_conv1d.bias": 2 * WIDTH,
    "ssm_x": (34, 2 * WIDTH),
    "ssm_dt": (2 * WIDTH, 2),
    "ssm_dt.bias": 2 * WIDTH,
    "ssm_a": (2 * WIDTH, 16),
    "ssm_d": 2 * WIDTH,
    "ssm_out": (WIDTH, 2 * WIDTH),
}
STATE = {"ssm.conv_kernel": 4, "ssm.state_size": 16, "ssm.time_step_rank": 2}
# For each architecture: its settings, and the shapes of each layer's tensors.
ARCHITECTURES = {
    "llama": ({}, [ATTENTION | FEED_FORWARD | NORMS]),
    "lfm2": (
        {"shortconv.l_cache": 3, "attention.head_count_kv": [0, 1]},
        [mixer | FEED_FORWARD | NORMS for mixer in (CONVOLUTION, NORMED_ATTENTION)],
    ),
    "qwen35": (
        STATE
        | {"ssm.inner_size": WIDTH, "ssm.group_count": 2, "full_attention_interval": 2}
        | {"rope.dimension_sections": [6, 5, 5, 0]},
        [
            mixer | FEED_FORWARD | QWEN_NORMS
            for mixer in (DELTA_NET, NORMED_ATTENTION | {"attn_q": (2 * WIDTH, WIDTH)})
        ],
    ),
    "mamba": (STATE | {"ssm.inner_size": 2 * WIDTH}, [MAMBA | {"attn_norm": WIDTH}]),
}


def write_gguf(
    path, *, architecture="llama", template=None, controls=(), byte_tokens=True, vocabulary=True
):
    settings, layers = ARCHITECTURES[architecture]
    kinds = gguf.TokenType
    tokens = {"<unk>": kinds.UNKNOWN, "<s>": kinds.CONTROL, "</s>": kinds.CONTROL}
    tokens |= {f"<0x{byte:02X}>": kinds.BYTE for byte in range(256) if byte_tokens}
    tokens |= dict.fromkeys(WORDS, kinds.NORMAL) | dict.fromkeys(controls, kinds.CONTROL)

    writer = gguf.GGUFWriter(path, architecture)
    for key, value in settings.items():
        add = writer.add_array if isinstance(value, list) else writer.add_uint32
        add(f"{architecture}.{key}", value)
    writer.add_context_length(1024)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(len(layers))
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
    shapes = dict.fromkeys(("token_embd", "output"), (len(tokens), WIDTH))
    for number, layer in enumerate(layers):
        shapes |= {f"blk.{number}.{name}": shape for name, shape in layer.items()}
    shapes["token_embd_norm" if architecture == "lfm2" else "output_norm"] = WIDTH
    for name, shape in shapes.items():
        values = np.ones(shape) if name.endswith("norm") else random.normal(0, 0.3, shape)
        if name.endswith("ssm_a"):  # a slow decay, so that a wrong state shows for long
            values = np.full(shape, -0.02)
        whole = name if name.endswith((".bias", "ssm_a", "ssm_d")) else f"{name}.weight"
        writer.add_tensor(whole, values.astype("f4"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
