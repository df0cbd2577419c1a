"""A tiny random model of each family that people use, with the settings that set it apart."""

from typing import NamedTuple

import torch
from transformers import AutoConfig, AutoModelForImageTextToText

from tests.support.models import SMALL, tiny_model

WINDOW = {"sliding_window": 20}
ALTERNATING = {**WINDOW, "layer_types": ["sliding_attention", "full_attention"]}
DELTA_NET = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "head_dim": 16,
}
MAMBA_2 = {"mamba_n_heads": 4, "mamba_d_head": 16, "mamba_d_state": 8, "mamba_chunk_size": 16}
SHORT_LENGTH = 64
LONG_ROPE = {
    "rope_type": "longrope",
    "rope_theta": 1e4,
    "short_factor": [1.0, 1.1],
    "long_factor": [2.0, 9.0],
    "partial_rotary_factor": 0.5,
    "original_max_position_embeddings": SHORT_LENGTH,
}
PHI_4_MINI = {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": SHORT_LENGTH}


class Family(NamedTuple):
    kind: str
    settings: dict


FAMILIES = {
    "Llama 3, SmolLM2": Family("llama", {"tie_word_embeddings": True}),
    "Qwen2.5": Family("qwen2", {}),
    "Qwen3": Family("qwen3", {}),
    "Mistral": Family("mistral", WINDOW),
    "Mistral 3 (its text model)": Family("mistral3", {}),
    "Ministral": Family("ministral", ALTERNATING),
    "SmolLM3": Family("smollm3", {"no_rope_layer_interval": 2}),
    "Gemma 3": Family("gemma3_text", ALTERNATING),
    "Gemma 4": Family(
        "gemma4_text",
        {
            **WINDOW,
            "num_hidden_layers": 4,
            "layer_types": ["sliding_attention", "full_attention"] * 2,
            "num_kv_shared_layers": 2,
            "global_head_dim": 16,
            "vocab_size_per_layer_input": 512,
            "hidden_size_per_layer_input": 8,
        },
    ),
    "Phi-4-mini": Family("phi3", PHI_4_MINI),
    "gpt-oss": Family("gpt_oss", {**WINDOW, "num_local_experts": 4, "num_experts_per_tok": 2}),
    "OLMo 3": Family("olmo3", ALTERNATING),
    "Granite 3": Family("granite", {}),
    "Qwen3.5": Family("qwen3_5_text", DELTA_NET),
    "LFM2": Family("lfm2", {"layer_types": ["conv", "full_attention"]}),
    "Granite 4 H": Family(
        "granitemoehybrid",
        {
            **MAMBA_2,
            "layer_types": ["mamba", "attention"],
            "num_local_experts": 0,
            "shared_intermediate_size": 64,
        },
    ),
    "Falcon-H1": Family("falcon_h1", {**MAMBA_2, "mamba_d_ssm": 64}),
    "Mamba": Family("mamba", {"state_size": 4}),
    "BLOOM": Family("bloom", {}),
}
# Its answers have forks and detours, which go back to kept states.
NULLS = {
    "type": "object",
    "properties": {name: {"enum": ["alpha beta", "alpha gamma", "delta", None]} for name in "abcd"},
    "required": list("abcd"),
}


def model_of(name):
    kind, settings = FAMILIES[name]
    if kind != "mistral3":
        return tiny_model(kind, **settings)
    torch.manual_seed(0)
    seeing = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "head_dim": 8}
    config = AutoConfig.for_model(
        kind,
        text_config={"model_type": "ministral3", **SMALL},
        vision_config={"model_type": "pixtral", "num_attention_heads": 2, **seeing},
        image_token_index=511,
        tie_word_embeddings=False,
    )
    return AutoModelForImageTextToText.from_config(config, attn_implementation="eager").eval()
