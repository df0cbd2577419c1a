"""One sequence under its filters: what may come next, and how it ends within its budget."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from structgen.errors import BudgetError
from structgen.filters.base import Filter
from structgen.filters.constraints.checks import Checks, Repeat
from structgen.filters.constraints.closing import Closing, Output, clip
from structgen.filters.constraints.endings import Endings
from structgen.filters.constraints.loops import Loops, depth
from structgen.filters.constraints.plan import plan_for
from structgen.filters.constraints.track import Track
from structgen.filters.masks import Mask, only
from structgen.filters.schema import SchemaFilter
from structgen.filters.vocabulary import Vocabulary
from structgen.schemas.closing import MAX_DEPTH
from structgen.schemas.partial import Partial
from structgen.schemas.tidying import without_tidy_spellings

__all__ = ["Constraint", "Output", "minimum_tokens"]

_DROPS_IN_A_LOOP = 5


def minimum_tokens(filters: Iterable[Filter], vocabulary: Vocabulary, source: str = "") -> int:
    """The smallest budget that `Constraint` takes for these filters."""
    return plan_for(filters, vocabulary, source).minimum_tokens


class _Before(NamedTuple):
    """The state to restore when undoing an advance that did more than add its token."""

    tokens: list[int]
    pieces: list[bytes]
    dropped: tuple[Repeat, ...]


class Constraint:
    """No tokens are reserved for the ending: `close` walks back to where one fits.

    `pieces` holds what each advanced token adds to the text. That is its bytes, unless they were
    part of a repeated item or key: the model is left to say those, and they are then dropped.
    `source` is the prompt's text, against which repetitions are judged and quotes checked.
    """

    def __init__(
        self,
        filters: Iterable[Filter],
        vocabulary: Vocabulary,
        max_tokens: int,
        *,
        prefer_eos: bool = False,
        source: str = "",
    ) -> None:
        filters = tuple(filters)
        self._plan = plan = plan_for(filters, vocabulary, source, max_tokens)
        if max_tokens < plan.minimum_tokens:
            raise BudgetError(
                f"{plan.subject} needs at least {plan.minimum_tokens} tokens, but max_tokens is "
                f"{max_tokens}. Raise max_tokens to {plan.minimum_tokens} or more."
            )
        self._vocabulary = vocabulary
        self._token_bytes = vocabulary.token_bytes
        self._max_tokens = max_tokens
        self._prefer_eos = prefer_eos and bool(filters)
        self._track = Track(plan.filters, vocabulary)
        self._endings = Endings(plan.filters, vocabulary, plan.needs.any)
        self._closing = Closing(plan, self._endings, vocabulary, max_tokens)

        self._checks = Checks(plan.schemas, plan.needs, vocabulary) if plan.needs.any else None
        self._loops = (
            Loops(_joined(source, filters), plan.labels, self._endings.distance)
            if plan.schemas
            else None
        )

        self.pieces: list[bytes] = []
        self._scan = Partial()  # kept up only if there are checks
        self._dropped: tuple[Repeat, ...] = ()
        self._stop: int | None = None  # how many bytes are worth keeping, if it cannot go on
        self._history: list[tuple[Partial, int | None, _Before | None]] = []
        self._forced: list[int] | None = None
        self._deep_from = MAX_DEPTH if plan.is_recursive else math.inf

    def mask(self) -> Mask:
        """The tokens that may come next, EOS among them where the text may end. Never empty.

        Where text is forced, only its usual first token is offered: odd splits mislead the model.
        """
        vocabulary = self._vocabulary
        complete = self._complete()
        if self._stop is not None or (complete and self._ends_early()):
            return vocabulary.eos_mask.copy()
        if not complete and (forced := self._forced_run()):
            return only(forced[0], vocabulary.size)
        mask = self._track.mask()
        if self._checks:
            mask = self._checks.narrow(self._scan, mask)
        if complete and not self._track.failed:
            return mask | vocabulary.eos_mask
        if np.count_nonzero(mask):
            return mask
        self._stop = len(self._track.text)  # a dead end, or a matcher that has failed
        return vocabulary.eos_mask.copy()

    def forced(self) -> list[int]:
        """The tokens that must come next, as far as the budget reaches."""
        if self._stop is not None or self._complete():
            return []
        return self._forced_run()[: max(self._max_tokens - len(self.pieces), 0)]

    def allows(self, token: int) -> bool:
        """Whether the token's bytes may come next, however forced text would be split."""
        if token in self._vocabulary.eos:
            return self._complete()
        piece = self._token_bytes[token]
        if not piece or self._stop is not None or not self._track.accepts([token]):
            return False
        if self._prefer_eos and self._complete() and self._ends_early():
            return False
        return not self._checks or self._checks.allows(self._scan, piece)

    def advance(self, token: int, *, is_forced: bool = False) -> None:
        """Add a token other than EOS. One that the filters refuse ends the sequence instead.

        `is_forced` says that it is the next of those that `forced` gave.
        """
        track, piece = self._track, self._token_bytes[token]
        self._forced = None
        is_control = not piece and self._plan.filters
        if is_control or self._stop is not None or not (is_forced or track.accepts([token])):
            self._history.append((self._scan, self._stop, self._before()))
            self.pieces.append(b"")
            self._stop = len(track.text) if self._stop is None else self._stop
            return

        scan = self._scan.feed(piece) if self._checks else self._scan
        repeat = self._checks.repeat(scan) if self._checks and scan.ended else None
        self._history.append((self._scan, None, repeat and self._before()))
        self._scan = scan
        self.pieces.append(piece)
        track.advance(token)
        if repeat:
            self._drop(repeat)
            return
        if self._checks and scan.ended:
            self._checks.note(scan)
        if len(track.text) > self._deep_from and self._is_too_deep():
            self._stop = len(track.text) - len(piece)
        elif self._loops:
            self._stop = self._loops.find(track.text)

    def rollback(self, count: int) -> None:
        """Undo the last `count` advances exactly."""
        if not 0 <= count <= len(self._history):
            raise ValueError(f"Cannot undo {count} of {len(self._history)} tokens.")
        plain = 0
        for _ in range(count):
            self._scan, self._stop, before = self._history.pop()
            if before:
                self._track.restore(before.tokens)
                self.pieces[:], self._dropped, plain = before.pieces, before.dropped, 0
            else:
                self.pieces.pop()
                plain += 1
        self._track.rollback(plain)
        self._closing.forget(len(self.pieces))
        if self._checks:
            self._checks.forget(len(self._track.text))
        self._forced = None
        self._recheck_depth()

    @property
    def finished(self) -> bool:
        """The text is valid, and either nothing can follow or ending is preferred."""
        return self._complete() and (self._ends_early() or self._track.exhausted)

    @property
    def looping(self) -> bool:
        """The sequence should be closed now: it loops, nests too deeply or cannot go on."""
        return self._stop is not None

    def settled(self) -> int:
        """How many leading bytes of the text are sure to be in the output."""
        text = bytes(self._track.text)
        kept = self._checks.kept(self._scan) if self._checks else len(text)
        if self._loops:
            kept = self._loops.kept(text[:kept])
        return self._closing.settled(
            self.pieces, kept if self._stop is None else min(kept, self._stop)
        )

    def close(self, *, eos: bool = False) -> Output:
        """The valid text that this sequence becomes. Changes nothing.

        `eos` says that the model chose to end. It matters only for a bare number that has used
        the whole budget, which otherwise counts as cut short.
        """
        output = self._closed(eos)
        if self._loops and (runaways := self._loops.runaways(output.text)):
            cut = tuple(dict.fromkeys([*runaways, *output.cut]))
            return replace(output, cut=cut, truncated=True)
        return output

    def _closed(self, eos: bool) -> Output:
        spent = len(self.pieces)
        lost = [repeat for repeat in self._dropped if repeat.lost is not None]
        if self._complete() and spent <= self._max_tokens and self._endings.confirms(self._scan):
            cut = tuple(dict.fromkeys(repeat.lost or "" for repeat in lost))
            if spent == self._max_tokens and not eos and self._could_grow():
                cut = ("",)
            return Output(list(self.pieces), b"", spent, cut, truncated=bool(cut))
        return self._closing.walk_back(self.pieces, self._stop, lost)

    def _complete(self) -> bool:
        if self._stop is not None or not self._track.complete:
            return False
        return not self._checks or self._checks.may_end(self._scan)

    def _ends_early(self) -> bool:
        return self._prefer_eos and not self._could_grow()

    def _could_grow(self) -> bool:
        """Whether a complete text is a bare number that may yet get more digits."""
        is_number = bool(self._plan.schemas) and self._track.text[-1:].isdigit()
        return is_number and not self._track.exhausted

    def _forced_run(self) -> list[int]:
        if self._forced is None:
            self._forced = tokens = self._track.forced()
            if tokens and self._checks:
                # Stop at a repeat: once that is dropped, other tokens may be forced.
                scan = self._scan
                for index, token in enumerate(tokens[:-1]):
                    scan = scan.feed(self._token_bytes[token])
                    if self._checks.repeat(scan):
                        self._forced = tokens[: index + 1]
                        break
        return self._forced

    def _before(self) -> _Before:
        return _Before(list(self._track.tokens), list(self.pieces), self._dropped)

    def _drop(self, repeat: Repeat | None) -> None:
        """Take a repeat out, and keep what the filters accept of its last token's other bytes."""
        track = self._track
        while repeat and self._checks:
            head, rest = bytes(track.text[: repeat.start]), bytes(track.text[repeat.end :])
            # A closing bracket is refused if the list is now too short: it must go on.
            options = [rest[:end] for end in range(len(rest), 0, -1)] + [b"," if rest else b""]
            rest = next((option for option in options if track.seek(head + option)), b"")
            self.pieces[:] = clip(self.pieces, repeat.start)
            self.pieces[-1] += rest
            self._scan = Partial().feed(head).feed(rest)

            self._dropped = (*(r for r in self._dropped if r.start <= repeat.start), repeat)
            in_a_row = [earlier.start for earlier in self._dropped].count(repeat.start)
            if in_a_row >= _DROPS_IN_A_LOOP or track.text != head + rest:
                self._stop = repeat.start
                break
            repeat = self._checks.repeat(self._scan)
        self._recheck_depth()

    def _is_too_deep(self) -> bool:
        """A byte opens at most one container, so the next check can wait for `room` more bytes."""
        room = MAX_DEPTH - depth(self._track.text)
        self._deep_from = len(self._track.text) + room
        return room < 0

    def _recheck_depth(self) -> None:
        if self._plan.is_recursive:
            self._deep_from = MAX_DEPTH


def _joined(source: str, filters: Iterable[Filter]) -> str:
    """`source`, and the documents that are not part of it."""
    schemas = (each for each in filters if isinstance(each, SchemaFilter))
    documents = {without_tidy_spellings(each.document or "") for each in schemas}
    return "\n".join([source, *(document for document in documents if document not in source)])
