"""An engine that says what it is told to, as far as the filters let it."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from structgen.engines import Engine
from structgen.engines.decoding.engine import TokenEngine
from structgen.engines.request import Completion, Request
from structgen.errors import OptionError
from structgen.filters import SchemaFilter
from structgen.schemas.spelling import Unspellable
from structgen.testing.lines import Line, respell
from structgen.testing.pretend import FunctionBackend, small_tokenizer

_SURE = 30.0
_UNSETTLED = 100  # tokens that a wrong draft may still take back
# What it says when it cannot follow its script, best first.
_ENDINGS = (b"null", b"]", b"}", b'"', b",", b"0")


def scripted(texts: Iterable[str]) -> Engine:
    """An engine that tries to say the next of `texts` for each request in turn.

    A retry is a request of its own. After the last text, it starts again from the first. JSON is
    said in the schema's own key order and spelling.
    """
    return _ScriptedEngine([texts] if isinstance(texts, str) else list(texts))


class _ScriptedEngine(TokenEngine):
    features = TokenEngine.features - {"surveys"}  # they would use up its texts

    def __init__(self, texts: list[str]) -> None:
        if not texts or not all(isinstance(text, str) for text in texts):
            raise OptionError("scripted needs a list of one or more strings; use json.dumps.")
        self._texts = texts
        self._turn = 0
        self._turn_lock = threading.Lock()
        self._actor = _Actor()
        super().__init__("the scripted model", FunctionBackend(self._actor), small_tokenizer())

    def _start(self, requests: Sequence[Request]) -> list[Future[Completion]]:
        # The same request may be submitted twice.
        copies = [replace(request) for request in requests]
        with self._turn_lock:
            for turn, request in enumerate(copies, self._turn):
                self._actor.lines[request] = _line(self._texts[turn % len(self._texts)], request)
            futures = super()._start(copies)
            self._turn += len(copies)
        return futures


class _Actor:
    def __init__(self) -> None:
        self.lines: WeakKeyDictionary[Request, Line] = WeakKeyDictionary()
        self._vocabulary = vocabulary = small_tokenizer().vocabulary
        self._last: tuple[list[int], bytes] = [], b""
        self._ids = {piece: token for token, piece in enumerate(vocabulary.token_bytes) if piece}
        self._otherwise = np.zeros(vocabulary.size)
        for rank, ending in enumerate(reversed(_ENDINGS), 1):
            self._otherwise[vocabulary.encode(ending)[0]] = rank
        self._otherwise[list(vocabulary.eos)] = len(_ENDINGS) + 2

    def __call__(
        self, request: Request, prompt: list[int], output: list[int]
    ) -> NDArray[np.floating]:
        line, said = self.lines[request], self._said(output)
        rest = line.rest(said)
        logits = self._otherwise.copy()
        if way := line.way_out(said, rest):
            logits[self._ids[way]] = len(_ENDINGS) + 1
        # Shorter pieces of the same text come second, for where the filters forbid the first.
        for length in range(1, 8):
            if (token := self._ids.get(rest[:length])) is not None:
                logits[token] = _SURE
        ahead = self._vocabulary.encode(rest[:24])[:1] or self._vocabulary.eos
        logits[ahead[0]] = 2 * _SURE
        return logits

    def _said(self, output: list[int]) -> bytes:
        """Most of a long output is as it was at the last call."""
        (tokens, text), decode = self._last, self._vocabulary.decode
        if output[: len(tokens)] != tokens:
            tokens, text = [], b""
        if (settled := len(output) - _UNSETTLED) > len(tokens) + _UNSETTLED:
            self._last = tokens, text = (
                output[:settled],
                text + decode(output[len(tokens) : settled]),
            )
        return text + decode(output[len(tokens) :])


def _line(text: str, request: Request) -> Line:
    schemas = [each for each in request.filters if isinstance(each, SchemaFilter)]
    if schemas:
        text = respell(schemas[0].schema.shape, text)
        # The filter also knows the other forms that validate, such as a second alias.
        with suppress(ValueError, RecursionError, Unspellable):
            text = schemas[0].spell(json.loads(text))
    return Line(text.encode(errors="replace"))
