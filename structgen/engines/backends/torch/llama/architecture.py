"""The sizes of a Llama-like decoder, from its config.json."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

KINDS = ("llama", "mistral", "qwen2", "qwen3")
_STRETCH = ("factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings")


@dataclass(frozen=True, kw_only=True)
class Architecture:
    layers: int
    width: int
    inner_width: int
    heads: int
    key_heads: int
    head_width: int
    vocabulary: int
    context: int
    epsilon: float
    window: int | None
    rope: dict[str, Any]
    tied: bool
    biased: tuple[str, ...]  # the projections that have a bias
    normed_heads: bool

    @classmethod
    def of(cls, config: dict[str, Any]) -> Architecture | None:
        """None for another architecture, or an option or default that is not implemented."""
        kind = config.get("model_type")
        rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
        rope = {"rope_theta": config.get("rope_theta"), "rope_type": rope.get("type"), **rope}
        unstated = {"mistral": "sliding_window", "qwen3": "head_dim"}.get(kind or "")
        if (
            kind not in KINDS
            or config.get("hidden_act") != "silu"
            or any(map(config.get, ("quantization_config", "use_sliding_window", "mlp_bias")))
            or set(config.get("layer_types") or ()) - {"full_attention"}
            or (kind == "mistral" and "layer_types" in config)  # these override sliding_window
            or config.get("is_causal") is False
            or rope["rope_type"] not in (None, "default", "llama3")
            or (rope["rope_type"] == "llama3" and not all(map(rope.get, _STRETCH)))
            or not rope["rope_theta"]
            or rope.get("partial_rotary_factor", config.get("partial_rotary_factor", 1)) != 1
            or (unstated is not None and unstated not in config)
        ):
            return None
        biased = ("q", "k", "v", "o") if config.get("attention_bias") else ()
        try:
            width, heads = config["hidden_size"], config["num_attention_heads"]
            return cls(
                layers=config["num_hidden_layers"],
                width=width,
                inner_width=config["intermediate_size"],
                heads=heads,
                key_heads=config["num_key_value_heads"] or heads,
                head_width=config.get("head_dim") or width // heads,
                vocabulary=config["vocab_size"],
                context=config["max_position_embeddings"],
                epsilon=config["rms_norm_eps"],
                window=config["sliding_window"] if kind == "mistral" else None,
                rope=rope,
                tied=bool(config.get("tie_word_embeddings")),
                biased=("q", "k", "v") if kind == "qwen2" else biased,
                normed_heads=kind == "qwen3",
            )
        except KeyError:
            return None

    def shapes(self) -> dict[str, list[int]]:
        """The name and shape of every tensor that the checkpoint must hold."""
        queries, keys = self.heads * self.head_width, self.key_heads * self.head_width
        attention = {"q": queries, "k": keys, "v": keys, "o": self.width}
        layer = {
            "input_layernorm.weight": [self.width],
            "post_attention_layernorm.weight": [self.width],
            "mlp.gate_proj.weight": [self.inner_width, self.width],
            "mlp.up_proj.weight": [self.inner_width, self.width],
            "mlp.down_proj.weight": [self.width, self.inner_width],
        }
        for name, rows in attention.items():
            layer[f"self_attn.{name}_proj.weight"] = [rows, queries if name == "o" else self.width]
        layer |= {f"self_attn.{name}_proj.bias": [attention[name]] for name in self.biased}
        if self.normed_heads:
            layer |= {f"self_attn.{name}_norm.weight": [self.head_width] for name in "qk"}

        shapes = {f"model.layers.{n}.{k}": v for n in range(self.layers) for k, v in layer.items()}
        shapes["model.norm.weight"] = [self.width]
        for name in ("model.embed_tokens.weight", *(() if self.tied else ["lm_head.weight"])):
            shapes[name] = [self.vocabulary, self.width]
        return shapes

    def frequencies(self) -> Tensor:
        """The rotary embedding's frequencies, in radians per position."""
        rope = self.rope
        exponents = torch.arange(0, self.head_width, 2, dtype=torch.float32) / self.head_width
        plain: Tensor = 1.0 / rope["rope_theta"] ** exponents
        if rope["rope_type"] != "llama3":
            return plain
        # Slow rotations are stretched, quick ones kept, and those between blended.
        turns = rope["original_max_position_embeddings"] * plain / (2 * math.pi)
        low, high = rope["low_freq_factor"], rope["high_freq_factor"]
        kept = ((turns - low) / (high - low)).clamp(0, 1)
        return torch.lerp(plain / rope["factor"], plain, kept)
