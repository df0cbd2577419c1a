"""Outlines' greedy answers in less time, for measuring accuracy. Never timed.

`transformers.generate` reads the schema and the examples again for every document, and keeps
a finished row in its batch. Here all rows lie in one sequence behind one copy of their common
prefix, and a mask keeps them apart. Prompts, weights and Outlines' logits processor are the
same, so the answers are too, up to rounding.
"""

import copy
import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from transformers import DynamicCache

_SHARED = -1


@dataclass
class _Row:
    index: int
    tokens: list[int]
    prompt_length: int
    cached: int
    processor: Any = None


class _Pack:
    """One cache for all rows, which knows the row and the position of each entry."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._cache = DynamicCache()
        self._owners = self._positions = torch.empty(0, dtype=torch.long)

    def step(self, rows: list[_Row]) -> torch.Tensor:
        """Feed what is not cached, and return the next token's logits for each row."""
        fed = [(r.index, p, r.tokens[p]) for r in rows for p in range(r.cached, len(r.tokens))]
        owners, positions, tokens = torch.tensor(fed).T
        self._owners = torch.cat([self._owners, owners])
        self._positions = torch.cat([self._positions, positions])
        own = (self._owners == owners[:, None]) | (self._owners == _SHARED)
        visible = own & (self._positions <= positions[:, None])
        last = torch.tensor([len(row.tokens) - row.cached for row in rows]).cumsum(0) - 1
        for row in rows:
            row.cached = len(row.tokens)
        output = self._model(
            input_ids=tokens[None],
            position_ids=positions[None],
            attention_mask=visible[None, None],
            cache=self._cache,
            logits_to_keep=last,
        )
        return output.logits[0].float()

    def forget(self, row: _Row) -> None:
        kept = self._owners != row.index
        self._owners, self._positions = self._owners[kept], self._positions[kept]
        for layer in self._cache.layers:
            layer.keys, layer.values = layer.keys[:, :, kept], layer.values[:, :, kept]


@torch.no_grad()
def decode(
    generator: Any, chats: list[Any], max_tokens: int, batch_size: int
) -> Iterator[tuple[int, str]]:
    tokenizer = generator.model.hf_tokenizer
    texts = tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
    prompts = tokenizer(texts).input_ids
    prefix = os.path.commonprefix([prompt[:-1] for prompt in prompts])  # noqa: RUF071 (tokens)
    pack = _Pack(generator.model.model)
    pack.step([_Row(_SHARED, prefix, len(prefix), 0)])

    generator.logits_processor.reset()
    waiting = deque(
        _Row(index, prompt, len(prompt), len(prefix), copy.copy(generator.logits_processor))
        for index, prompt in enumerate(prompts)
    )
    running: list[_Row] = []
    while waiting or running:
        while waiting and len(running) < batch_size:
            running.append(waiting.popleft())
        for row, logits in zip(running.copy(), pack.step(running), strict=True):
            token = int(row.processor(torch.tensor([row.tokens]), logits[None]).argmax())
            row.tokens.append(token)
            answer = row.tokens[row.prompt_length :]
            if token == tokenizer.eos_token_id or len(answer) == max_tokens:
                running.remove(row)
                pack.forget(row)
                yield row.index, tokenizer.decode(answer, skip_special_tokens=True)
