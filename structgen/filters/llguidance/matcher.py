"""llguidance's matcher behind the `Matcher` interface."""

from __future__ import annotations

import re
import threading
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from structgen.errors import FilterError
from structgen.filters.base import Matcher
from structgen.filters.masks import Mask
from structgen.filters.vocabulary import Vocabulary

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLParserLimits, LLTokenizer

_CONTROL_MARK = b"\xff"
_GENERATIONS = 3


def find_fault(grammar: str) -> str | None:
    """Why llguidance refuses the grammar, if it does. Needs no tokenizer."""
    from llguidance import LLMatcher

    refused, messages = LLMatcher.validate_grammar_with_warnings(grammar, limits=_limits(grammar))
    return _reason(messages[0]) if refused else None


class GrammarMatcher(Matcher):
    """Raises `FilterError` if the grammar does not compile."""

    def __init__(self, vocabulary: Vocabulary, grammar: str) -> None:
        super().__init__(vocabulary)
        template = vocabulary.cached(_Template, grammar)
        self._matcher, self._generation = template.copy()
        self._template = template
        self._is_used = False
        self._words = (vocabulary.size + 31) // 32
        self._tokens: list[int] = []
        self._last_mask, self._masked_at = b"", 0
        self._branched_at: int | None = None  # off the way that led to the last mask

    def accepts(self, tokens: Sequence[int]) -> int:
        return self._matcher.validate_tokens(list(tokens))

    def advance(self, token: int) -> None:
        if len(self._tokens) < self._masked_at:
            self._branched_at = self._masked_at = len(self._tokens)
        self._matcher.consume_token(token)
        self._tokens.append(token)

    def rollback(self, count: int) -> None:
        self._matcher.rollback(count)
        del self._tokens[len(self._tokens) - count :]

    def mask(self) -> Mask:
        if not self._is_used:
            self._is_used = True
            self._template.learn_from(self, self._matcher, self._generation)
        mask = self._matcher.compute_bitmask()
        if self._branched_at is not None and mask == self._last_mask:
            mask = self._mask_anew(min(self._branched_at, len(self._tokens)))
        if not self.forced_bytes():  # or llguidance has kept the mask before this one
            self._last_mask, self._masked_at, self._branched_at = mask, len(self._tokens), None
        return np.frombuffer(mask, np.int32, self._words)

    def _mask_anew(self, shared: int) -> bytes:
        """llguidance keeps its last mask through a rollback, and gives it again for any text with
        as many lexemes that ends in a like one: that of `[["a"]` for ` [["b"`.

        A mask for tokens that both texts share takes its place.
        """
        self._matcher.rollback(len(self._tokens) - shared)
        while shared and self.forced_bytes():
            shared -= 1
            self._matcher.rollback(1)
        self._matcher.compute_bitmask()
        self._matcher.consume_tokens(self._tokens[shared:])
        return self._matcher.compute_bitmask()

    def forced(self) -> list[int]:
        return self._matcher.compute_ff_tokens()

    def forced_bytes(self) -> bytes:
        return self._matcher.compute_ff_bytes()

    @property
    def complete(self) -> bool:
        return self._matcher.is_accepting() and not self._matcher.is_error()

    @property
    def exhausted(self) -> bool:
        return self._matcher.is_stopped() or super().exhausted

    @property
    def failed(self) -> bool:
        return self._matcher.is_error()


class _Template:
    """A compiled grammar. Copies of it share nothing, so each may run on its own thread.

    llguidance builds its lexer as it goes, which for a format such as e-mail takes milliseconds a
    mask. So the first few finished copies, with their lexers, replace the template. Only a few: a
    lexer that kept growing would reach its limit.
    """

    def __init__(self, vocabulary: Vocabulary, grammar: str) -> None:
        from llguidance import LLMatcher

        tokenizer = vocabulary.cached(load_tokenizer)
        matcher = LLMatcher(tokenizer, grammar, log_level=0, limits=_limits(grammar))
        if matcher.is_error():
            raise FilterError(
                f"llguidance cannot compile the filter ({_reason(matcher.get_error())}). "
                "Simplify its patterns, or shorten the document that it quotes."
            )
        self._current = (matcher, 0)
        self._lock = threading.Lock()

    def copy(self) -> tuple[LLMatcher, int]:
        matcher, generation = self._current
        with self._lock:
            return matcher.deep_copy(), generation

    def learn_from(self, owner: object, matcher: LLMatcher, generation: int) -> None:
        """Adopt `matcher` once its owner is gone."""
        if generation < _GENERATIONS:
            weakref.finalize(owner, self._adopt, matcher, generation).atexit = False

    def _adopt(self, matcher: LLMatcher, generation: int) -> None:
        # This may run inside any allocation, so it must not wait for the lock.
        if generation == self._current[1] and not matcher.is_error() and matcher.reset():
            matcher.compute_bitmask()  # in place of the last one, which llguidance keeps
            self._current = (matcher, generation + 1)


def load_tokenizer(vocabulary: Vocabulary) -> LLTokenizer:
    from llguidance import LLTokenizer, TokenizerWrapper

    return LLTokenizer(TokenizerWrapper(_Tokens(vocabulary)))


class _Tokens:
    """What llguidance needs of a tokenizer.

    Its own reader of `tokenizer.json` would normalise forced text, and turn "<|im_end|>" in it
    into the control token.
    """

    bos_token_id = None

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.eos_token_id = vocabulary.eos[0]
        self.tokens = [
            piece
            if piece and not piece.startswith(_CONTROL_MARK)
            else _CONTROL_MARK + b"%d" % token
            for token, piece in enumerate(vocabulary.token_bytes)
        ]
        self._encode = vocabulary.encoder.encode

    def __call__(self, data: bytes) -> list[int]:
        try:
            return self._encode(data)
        except FilterError:  # an exception would cross into Rust as a panic
            return []


def _limits(grammar: str) -> LLParserLimits:
    """Well above the defaults, and growing with the grammar, which may hold a whole document."""
    from llguidance import LLParserLimits

    size = len(grammar)
    return LLParserLimits(
        max_items_in_row=50_000,
        step_max_items=2_000_000,
        initial_lexer_fuel=5_000_000 + 100 * size,
        step_lexer_fuel=5_000_000 + 100 * size,
        max_lexer_states=500_000 + size,
        max_grammar_size=2_000_000,
        precompute_large_lexemes=False,
        verbose_errors=False,
    )


def _reason(message: str) -> str:
    """The words of an error before it starts to quote the grammar, which may hold a document."""
    first_line = re.sub(r"^(at \d+\(\d+\): )+", "", message).partition("\n")[0]
    return re.split(r"[\"'`]", first_line)[0].strip(" :")[:120]
