"""The forward pass of a Llama-like decoder over one packed step."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear, rms_norm

from structgen.engines.backends.torch.attention.layout import Layout
from structgen.engines.backends.torch.attention.step import Step
from structgen.engines.backends.torch.backend import TorchBackend
from structgen.engines.backends.torch.linear.kernels import Kernel, MakeKernel
from structgen.engines.backends.torch.llama.architecture import Architecture
from structgen.engines.backends.torch.llama.rows import Rows, rows_for
from structgen.engines.decoding.backend import Feed, Limits, Masks
from structgen.filters.masks import unpack

Read = Callable[[str], Tensor]

_FEW_TOKENS = 1024  # up to this many allowed tokens, computing only their logits is quicker


class Decoder:
    def __init__(self, shape: Architecture, read: Read, dtype: torch.dtype, make: MakeKernel):
        self.shape = shape
        self._dtype = dtype
        self._embeddings = read("model.embed_tokens.weight")
        self._rows = rows = rows_for(shape, dtype)
        self._layers = [
            _Layer(shape, lambda name, n=n: read(f"model.layers.{n}.{name}").to(dtype), make, rows)  # type: ignore[misc]
            for n in range(shape.layers)
        ]
        self._norm = read("model.norm.weight").to(dtype)
        self._outputs = self._embeddings if shape.tied else read("lm_head.weight")
        self._head = make(self._outputs.to(dtype), None)
        self._frequencies = shape.frequencies()

    def __call__(self, step: Step) -> Tensor:
        """The last hidden state at each of the step's decisions."""
        layout = step.layout
        state = self._embeddings[torch.tensor(layout.tokens)].to(self._dtype)
        angles = torch.tensor(layout.positions, dtype=torch.float32)[:, None] * self._frequencies
        turn = angles.cos()[:, None], angles.sin()[:, None]

        # Each layer's change is added to the state as the next one takes its norm.
        change = torch.zeros_like(state)
        *lower, top = self._layers
        for layer in lower:
            change = layer.think(state, layer.attend(state, change, turn, step))
        attended = top.attend(state, change, turn, step)
        if not layout.decision_rows:
            return state[:0]
        # The other rows have put their keys and values in the cache, and are not needed further.
        rows = torch.tensor(layout.decision_rows)
        state = state[rows]
        return self._rows.add_and_norm(state, top.think(state, attended[rows]), self._norm)

    def logits(self, state: Tensor, tokens: list[int] | None = None) -> Tensor:
        """Given `tokens`, only their logits are computed, and the others are -inf."""
        if tokens is None:
            return self._head(state)
        logits = state.new_full((len(state), self.shape.vocabulary), -torch.inf)
        logits[:, tokens] = linear(state, self._outputs[tokens].to(self._dtype))
        return logits


class _Layer:
    def __init__(self, shape: Architecture, read: Read, make: MakeKernel, rows: Rows) -> None:
        def product(part: str, *names: str) -> Kernel:
            def joined(kind: str) -> Tensor:
                tensors = [read(f"{part}.{name}_proj.{kind}") for name in names]
                return torch.cat(tensors) if len(tensors) > 1 else tensors[0]

            return make(joined("weight"), joined("bias") if names[0] in shape.biased else None)

        self._shape = shape
        self._rows = rows
        self._norms = read("input_layernorm.weight"), read("post_attention_layernorm.weight")
        self._into_heads = product("self_attn", "q", "k", "v")
        self._from_heads = product("self_attn", "o")
        self._widen, self._narrow = product("mlp", "gate", "up"), product("mlp", "down")
        self._head_norms = None
        if shape.normed_heads:
            counts = {"q": shape.heads, "k": shape.key_heads}
            norms = [read(f"self_attn.{n}_norm.weight").expand(c, -1) for n, c in counts.items()]
            self._head_norms = torch.cat(norms)
        self._options = {"sliding_window": shape.window}

    def attend(
        self, state: Tensor, change: Tensor, turn: tuple[Tensor, Tensor], step: Step
    ) -> Tensor:
        shape, rows = self._shape, self._rows
        normed = rows.add_and_norm(state, change, self._norms[0])
        heads = self._into_heads(normed).view(len(state), -1, shape.head_width)
        turning, value = heads.split_with_sizes([shape.heads + shape.key_heads, shape.key_heads], 1)
        if self._head_norms is not None:
            turning = rms_norm(turning, [shape.head_width], None, shape.epsilon) * self._head_norms
        turned = rows.turn(turning, *turn).transpose(0, 1)
        query, key = turned.split_with_sizes([shape.heads, shape.key_heads])
        return step.attend(self, query, key, value.transpose(0, 1), self._options).flatten(1)

    def think(self, state: Tensor, attended: Tensor) -> Tensor:
        normed = self._rows.add_and_norm(state, self._from_heads(attended), self._norms[1])
        return self._narrow(self._rows.gate(self._widen(normed)))


class LlamaBackend(TorchBackend):
    def __init__(self, model: Decoder, limits: Limits) -> None:
        super().__init__(limits)
        self.model = model

    def forward(self, feeds: list[Feed]) -> Tensor:
        return self.model(Step(Layout(feeds), self._store))

    def logits(self, rows: Tensor, feeds: list[Feed], masks: Masks) -> Tensor:
        return self.model.logits(rows, _tokens_that_matter(feeds, masks))


def _tokens_that_matter(feeds: list[Feed], masks: Masks) -> list[int] | None:
    """The allowed tokens if they are few. None if all matter, as they do for a policy's scores."""
    narrow = [mask for mask in masks if mask is not None]
    if len(narrow) < len(masks) or any(feed.request.policy and feed.decisions for feed in feeds):
        return None
    tokens = unpack(np.bitwise_or.reduce(narrow))
    return tokens if len(tokens) <= _FEW_TOKENS else None
