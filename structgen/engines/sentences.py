"""Texts become vectors that lie close together if their meanings do, in whatever language."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from structgen.engines.backends.torch.pretrained.sentences import SentenceEncoder

Vectors: TypeAlias = NDArray[np.float32]  # a row of length 1 for each text

# Tuned folders hold vectors that it made, so another model needs another version of their format.
SENTENCE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_one_at_a_time = threading.Lock()


def sentence_vectors(texts: Sequence[str]) -> Vectors:
    # On a thread that ends, or the caller's would keep OpenMP threads that slow the engine's down.
    with _one_at_a_time, ThreadPoolExecutor(1) as briefly:
        return briefly.submit(lambda: _encoder(SENTENCE_MODEL)(texts)).result()


@cache
def _encoder(name: str) -> SentenceEncoder:
    from structgen.engines.backends.torch.pretrained.sentences import SentenceEncoder

    return SentenceEncoder(name)
