"""A text encoder, and the heads that a form calls for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from structgen.extraction.encoder.form import Form
from structgen.extraction.encoder.links import Links
from structgen.extraction.encoder.passage import MARKS, SPELLINGS, Passage, Splitter, Window
from structgen.extraction.encoder.readings import WAYS

_PADDING_STEP = 8  # tokens
_TOKENS_IN_A_PASS = 4096
_TABLE_GAIN = 10.0  # a table's entry is one weight, so it must move further than those of a product
_PRIOR = (-2.0, -1.0, -2.0)  # few words start a span, lie in one, or end one


class Seen(NamedTuple):
    """What the heads make of one passage."""

    words: list[Tensor]  # for each group, as its links take them
    tags: Tensor  # words, slots, (start, inside, end)
    ways: Tensor  # words, slots, ways
    constants: list[Tensor]  # for each slot: the scores of nothing, and of each of its constants


class Heads(nn.Module):
    centre: Tensor
    scale: Tensor
    layers: Tensor

    def __init__(self, form: Form, width: int, embedding_width: int) -> None:
        super().__init__()
        slots = len(form.slots)
        self.token_marks = _zeros(MARKS, embedding_width)
        self.word_marks = _zeros(MARKS, slots * 3)
        self.spellings = _zeros(SPELLINGS, slots * 3)
        self.tags = _zeros(2 * width, slots * (3 + WAYS))
        self.attention = _zeros(width, slots)
        self.constants = nn.ParameterList(
            _zeros(width + 1, 1 + len(slot.constants)) for slot in form.slots
        )
        self.links = nn.ModuleList(Links(form, 2 * width) for _ in form.groups)
        # Encoders' states lie in a narrow cone, far from zero. Heads learn faster without it.
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("scale", torch.ones(()))
        layers = [
            [slot.kind is not None and slot.layer == layer for slot in form.slots]
            for layer in range(1 + max(slot.layer for slot in form.slots))
        ]
        self.register_buffer("layers", torch.tensor(layers), persistent=False)

    def gists(self, states: Tensor) -> Tensor:
        """For each slot, the mean of the states that it attends to, with a 1 for the bias."""
        means = (states @ self.attention).softmax(0).T @ states
        gists = functional.normalize(means, dim=-1) * means.shape[-1] ** 0.5
        return functional.pad(gists, (0, 1), value=_TABLE_GAIN)

    def forward(self, states: Tensor, passage: Passage, opening: int) -> Seen:
        edges = np.stack([passage.first_tokens, passage.last_tokens], 1) + opening
        words = states[torch.as_tensor(edges)].flatten(1)
        tags, ways = (words @ self.tags).unflatten(1, (-1, 3 + WAYS)).split([3, WAYS], -1)
        looked_up = self.word_marks[torch.as_tensor(passage.word_marks)].sum(1)
        looked_up = looked_up + self.spellings[torch.as_tensor(passage.spellings)]
        tags = tags + _TABLE_GAIN * looked_up.view(tags.shape) + tags.new_tensor(_PRIOR)
        scores = [gist @ own for gist, own in zip(self.gists(states), self.constants, strict=True)]
        linked = [cast("Links", links).parts(words) for links in self.links]
        return Seen(linked, tags, ways, [each - each[0] for each in scores])


class Network(nn.Module):
    def __init__(self, body: Any, splitter: Splitter, form: Form) -> None:
        super().__init__()
        self.body = body
        self.splitter = splitter
        self.form = form
        embedding_width = body.get_input_embeddings().embedding_dim
        self.heads = Heads(form, body.config.hidden_size, embedding_width)

    def see(self, states: Tensor, passage: Passage) -> Seen:
        seen: Seen = self.heads(states, passage, len(self.splitter.opening))
        return seen

    def states(self, passages: Sequence[Passage]) -> list[Tensor]:
        """For each passage, one for each token, with those that open and close it."""
        frame = len(self.splitter.opening) + len(self.splitter.closing)
        passes: dict[int, list[tuple[Passage, Window]]] = defaultdict(list)
        for passage in passages:
            for window in passage.windows:
                # Padded to a length of its own, a text is computed alike in any batch. Few
                # lengths also mean few kernels to build.
                steps = -(-(window.end - window.start + frame) // _PADDING_STEP)
                passes[steps * _PADDING_STEP].append((passage, window))
        if self.training:
            passes = {max(passes): [each for windows in passes.values() for each in windows]}
        kept: dict[tuple[Passage, Window], Tensor] = {}
        for length, windows in passes.items():
            count = max(1, _TOKENS_IN_A_PASS // length)
            for start in range(0, len(windows), count):
                some = windows[start : start + count]
                kept.update(zip(some, self._read(some, length), strict=True))
        return [
            (torch.cat([kept[each, window] for window in each.windows]).float() - self.heads.centre)
            / self.heads.scale
            for each in passages
        ]

    def _read(self, windows: Sequence[tuple[Passage, Window]], length: int) -> list[Tensor]:
        opening, closing = self.splitter.opening, self.splitter.closing
        length = min(length, self.splitter.window)
        tokens, mask = np.zeros((2, len(windows), length), np.int64)
        marks = np.zeros((len(windows), length, MARKS), np.float32)
        parts = []
        for row, (passage, (start, end, kept_start, kept_end)) in enumerate(windows):
            framed = [*opening, *passage.tokens[start:end].tolist(), *closing]
            tokens[row, : len(framed)], mask[row, : len(framed)] = framed, 1
            inner = marks[row, len(opening) : len(opening) + end - start]
            np.put_along_axis(inner, passage.token_marks[start:end], 1, axis=1)
            shift = len(opening) - start
            is_last = end == len(passage.tokens)
            parts.append(
                slice(start and kept_start + shift, len(framed) if is_last else kept_end + shift)
            )
        device = self.heads.centre.device
        embedded = self.body.get_input_embeddings()(torch.as_tensor(tokens, device=device))
        marked = embedded + torch.as_tensor(marks, device=device) @ self.heads.token_marks
        states = self.body(
            inputs_embeds=marked.to(embedded.dtype),
            attention_mask=torch.as_tensor(mask, device=device),
        ).last_hidden_state
        return [each[part] for each, part in zip(states, parts, strict=True)]


def _zeros(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(rows, columns))
