"""The `lmfe` parser of a `SchemaFilter`, and its matcher."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from structgen.errors import SchemaError
from structgen.filters.base import Matcher
from structgen.filters.lmfe.machine import Machine, State
from structgen.filters.masks import Mask
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.closing.closer import impossible_nodes
from structgen.schemas.shape import Array, Object, Shape, children, nodes, quotes_in

if TYPE_CHECKING:
    from structgen.filters.lmfe.enforcer import Enforcer

_MAX_STATES = 50_000  # past these, new sequences start on a new machine


class LMFEParser:
    def __init__(self, shape: Shape, name: str) -> None:
        self._shape = shape
        self._machine = functools.lru_cache(8)(self._build)
        for quote in quotes_in(shape):
            if quote.pattern is not None:
                raise SchemaError(
                    f"{name}{_path_to(quote, shape)} is a quote with a pattern or format, which "
                    "the 'lmfe' parser cannot enforce. Use 'llguidance', or drop the pattern."
                )

    def matcher(self, vocabulary: Vocabulary, document: str) -> Matcher:
        from structgen.filters.lmfe.enforcer import Enforcer

        if len(self._machine(document)) > _MAX_STATES:
            self._machine.cache_clear()
        return _Matcher(vocabulary, vocabulary.cached(Enforcer), self._machine(document).start)

    def _build(self, document: str) -> Machine:
        return Machine(self._shape, document, impossible_nodes(self._shape, document))


class _Matcher(Matcher):
    def __init__(self, vocabulary: Vocabulary, enforcer: Enforcer, start: State) -> None:
        super().__init__(vocabulary)
        self._enforcer = enforcer
        self._states = [start]

    def accepts(self, tokens: Sequence[int]) -> int:
        state = self._states[-1]
        for count, token in enumerate(tokens):
            if (following := state.read(self._enforcer.texts[token])) is None:
                return count
            state = following
        return len(tokens)

    def advance(self, token: int) -> None:
        texts = self._enforcer.texts
        self._states.append(functools.reduce(State.after, texts[token], self._states[-1]))

    def rollback(self, count: int) -> None:
        del self._states[len(self._states) - count :]

    def mask(self) -> Mask:
        return self._enforcer.mask(self._states[-1])

    def forced(self) -> list[int]:
        return list(self._enforcer.forced(self._states[-1]))

    @property
    def complete(self) -> bool:
        return self._states[-1].complete

    @property
    def exhausted(self) -> bool:
        return not self._states[-1].allowed


def _path_to(target: Shape, root: Shape) -> str:
    paths = {root: ""}
    for node in nodes(root):
        names = {f.shape: f".{f.name}" for f in node.properties} if isinstance(node, Object) else {}
        other = "[]" if isinstance(node, Array | Object) else ""
        for child in children(node):
            paths.setdefault(child, paths[node] + names.get(child, other))
    return paths[target]
