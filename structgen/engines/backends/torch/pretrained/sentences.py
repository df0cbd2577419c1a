"""A sentence encoder on the CPU: the mean of a text encoder's last states."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer

from structgen.engines.backends.torch.pretrained.reading import read_part
from structgen.engines.models.hub import fetch

_MOST_TOKENS = 128  # it was trained on no more
_MOST_CHARACTERS = 4000  # so that a long text is not tokenised in vain
_BATCH = 32


class SentenceEncoder:
    def __init__(self, name: str) -> None:
        fetch(name)
        self._tokenizer = read_part(AutoTokenizer.from_pretrained, name)
        self._model = read_part(AutoModel.from_pretrained, name, dtype=torch.float32)

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # The tokenizer refuses lone surrogates.
        starts = [text[:_MOST_CHARACTERS].encode(errors="replace").decode() for text in texts]
        order = sorted(range(len(starts)), key=lambda index: len(starts[index]))
        vectors = np.empty((len(starts), self._model.config.hidden_size), np.float32)
        for first in range(0, len(order), _BATCH):
            batch = order[first : first + _BATCH]
            inputs = self._tokenizer(
                [starts[index] for index in batch],
                padding=True,
                truncation=True,
                max_length=_MOST_TOKENS,
                return_tensors="pt",
            )
            states = self._model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
            vectors[batch] = torch.nn.functional.normalize(states.sum(1)).numpy()
        return vectors
