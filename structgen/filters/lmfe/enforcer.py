"""Masks from lm-format-enforcer's `TokenEnforcer`. Importing it imports torch, if that is there."""

from __future__ import annotations

import functools
import re
from bisect import bisect_left
from typing import Any

import numpy as np
from lmformatenforcer import (  # type: ignore[import-untyped]
    CharacterLevelParser,
    TokenEnforcer,
    TokenEnforcerTokenizerData,
)

from structgen.errors import FilterError
from structgen.filters.lmfe.machine import State
from structgen.filters.lmfe.strings import ESCAPED
from structgen.filters.masks import Mask, pack
from structgen.filters.vocabulary import Vocabulary

_NOT_PLAIN = re.compile(f"[{re.escape(ESCAPED)}\udc80-\udcff]")
_KEPT_STATES = 2048
_LONGEST_FORCED = 256
_MERGING_TOKENS = 4  # how far back a longer token may replace the forced ones


class _Parser(CharacterLevelParser):  # type: ignore[misc]
    def __init__(self, state: State) -> None:
        self._state = state

    def add_character(self, new_character: str) -> _Parser:
        return _Parser(self._state.after(new_character))

    def get_allowed_characters(self) -> frozenset[str]:
        return self._state.allowed  # the enforcer only intersects it, and a set is quicker

    def can_end(self) -> bool:
        return self._state.complete


class Enforcer:
    """What may follow each state, in one vocabulary.

    Most tokens are plain: whole characters that need no escape. They have a prefix tree of their
    own, since inside a free string only their length matters and the tree need not be walked.
    The library's shortcut for this lets control characters through, and would count bytes.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.texts = [piece.decode("latin-1") for piece in vocabulary.token_bytes]
        self._sorted_texts = sorted(self.texts)
        lengths = {
            token: len(text)
            for token, piece in enumerate(vocabulary.token_bytes)
            if piece and not _NOT_PLAIN.search(text := piece.decode(errors="surrogateescape"))
        }
        self._plain_tokens = np.array(list(lengths))
        self._plain_lengths = np.array(list(lengths.values()))
        self._plain = self._tree(list(lengths))
        self._other = self._tree(
            [t for t, text in enumerate(self.texts) if text and t not in lengths]
        )
        self.mask = functools.lru_cache(_KEPT_STATES)(self._mask)
        self.forced = functools.lru_cache(_KEPT_STATES)(self._forced)

    def _tree(self, tokens: list[int]) -> Any:
        return TokenEnforcerTokenizerData(
            regular_tokens=[(token, self.texts[token], True) for token in tokens],
            decoder=lambda tokens: "".join(self.texts[token] for token in tokens),
            eos_token_id=[],
            use_bitmask=False,
            vocab_size=self._vocabulary.size,
        )

    def _mask(self, state: State) -> Mask:
        def allowed_in(tree: Any) -> Mask:
            # An enforcer remembers every prefix and can neither skip a token nor go back.
            # So each state is the root of a new one, which costs nothing to make.
            allowed = TokenEnforcer(tree, _Parser(state)).get_allowed_tokens([])
            return pack(allowed.allowed_tokens, self._vocabulary.size)

        if state.room is None:
            return allowed_in(self._other) | allowed_in(self._plain)
        fitting = self._plain_tokens[self._plain_lengths <= state.room]
        return allowed_in(self._other) | pack(fitting.tolist(), self._vocabulary.size)

    def _forced(self, state: State) -> tuple[int, ...]:
        text = ""
        while len(state.allowed) == 1 and not state.complete and len(text) < _LONGEST_FORCED:
            (byte,) = state.allowed
            text, state = text + byte, state.after(byte)
        try:
            tokens = self._vocabulary.encode(text.encode("latin-1"))
        except FilterError:
            return ()
        for kept in range(max(len(tokens) - _MERGING_TOKENS, 0), len(tokens)):
            tail = "".join(self.texts[token] for token in tokens[kept:])
            if self._has_longer_token(tail, state):
                return tuple(tokens[:kept])
        return tuple(tokens)

    def _has_longer_token(self, tail: str, state: State) -> bool:
        """Whether some token spells `tail` and then more that `state` allows."""
        texts = self._sorted_texts
        for byte in state.allowed:
            start, end = (bisect_left(texts, tail + byte + last) for last in ("", "\u0100"))
            if any(state.read(text[len(tail) :]) for text in texts[start:end]):
                return True
        return False
