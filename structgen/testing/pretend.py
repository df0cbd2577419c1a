"""An engine whose model is a Python function."""

from __future__ import annotations

import json
import string
import zlib
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from structgen.engines import Engine
from structgen.engines.decoding.backend import Backend, Decision, Feed, Limits, Masks
from structgen.engines.decoding.engine import TokenEngine
from structgen.engines.decoding.host_sampler import choose
from structgen.engines.models.tokenizer import Tokenizer
from structgen.engines.policy import Pick
from structgen.engines.request import Request
from structgen.filters.masks import Mask
from structgen.filters.vocabulary import Vocabulary

# From a request, its prompt's tokens and the tokens generated so far, to the next token's logits.
Logits = Callable[[Request, list[int], list[int]], NDArray[np.floating]]

LIMITS = Limits(
    context_length=131_072, cache_slots=2**20, batch_size=32, step_tokens=8192, overhead_tokens=8
)


class FunctionBackend(Backend):
    def __init__(self, logits: Logits, limits: Limits = LIMITS) -> None:
        self.limits = limits
        self._logits = logits
        self._launched: list[Feed] = []

    def launch(self, feeds: list[Feed]) -> None:
        self._launched = feeds

    def sample(self, masks: Masks) -> list[Pick]:
        feeds, self._launched = self._launched, []
        places = ((feed, decision) for feed in feeds for decision in feed.decisions)
        return [self._pick(*place, mask) for place, mask in zip(places, masks, strict=True)]

    def _pick(self, feed: Feed, decision: Decision, mask: Mask | None) -> Pick:
        start = feed.prompt_length
        prompt, output = feed.tokens[:start], feed.tokens[start : decision.index + 1]
        return choose(self._logits(feed.request, prompt, output), decision, mask)


def pretend(
    logits: Logits,
    vocabulary: Vocabulary | None = None,
    *,
    limits: Limits = LIMITS,
    drafts: bool = True,
) -> TokenEngine:
    """Run any logits function on any vocabulary; by default, on that of `small_tokenizer`."""
    tokenizer = small_tokenizer() if vocabulary is None else _tokenizer_for(vocabulary)
    return TokenEngine("a test model", FunctionBackend(logits, limits), tokenizer, drafts=drafts)


def noise(seed: int = 0) -> Engine:
    """An engine whose model is random, yet always the same for one seed and one text."""
    return pretend(noise_logits(seed, small_tokenizer().vocabulary.size))


def noise_logits(seed: int, size: int) -> Logits:
    def logits(request: Request, prompt: list[int], output: list[int]) -> NDArray[np.floating]:
        text = zlib.crc32(np.array(prompt + output, dtype=np.int32).tobytes())
        return 2 * np.random.default_rng([seed % 2**64, text]).standard_normal(size)

    return logits


def _tokenizer_for(vocabulary: Vocabulary) -> Tokenizer:
    import tokenizers

    return Tokenizer.wrap(tokenizers.Tokenizer.from_str(vocabulary.tokenizer_json), vocabulary)


@cache
def small_tokenizer() -> Tokenizer:
    """Every byte, pairs of small letters, and JSON's usual runs, as real tokenizers have them."""
    from tokenizers.pre_tokenizers import ByteLevel

    runs = ['":', '",', '{"', '["', '"}', '"]', "},", "],", "[]", 'Ġ"', "Ġ{", "Ġ["]
    pairs = ["".join(pair) for pair in product("Ġ" + string.ascii_lowercase, "aeinorstu")]
    merges = [list(run) for run in (*runs, *pairs)]
    merges += [["Ġ", '{"'], ["Ġ", '["'], ['"}', ","], ['"]', ","], ["Ġn", "u"], ["l", "l"]]
    merges += [["Ġnu", "ll"]]
    end = "<|end|>"
    names = [end, *sorted(ByteLevel.alphabet()), *("".join(merge) for merge in merges)]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    description: dict[str, Any] = {
        "added_tokens": [{"id": 0, "content": end, "special": True, **flags}],
        "pre_tokenizer": level,
        "decoder": level,
        "model": {"type": "BPE", "vocab": {n: i for i, n in enumerate(names)}, "merges": merges},
    }
    return _tokenizer_for(Vocabulary(json.dumps(description), eos=[0]))
