"""One request to a hosted model, from the pieces of its replies to a valid `Completion`.

    reply = Reply(request, dialect)
    while True:
        for piece in ask(reply.request, reply.wire):    # `wire` is None without a schema
            reply.add(piece)
            if reply.stopped:
                break
        if completion := reply.finish("complete", input_tokens, output_tokens):
            return completion

`add` and `finish` call the request's `on_text`, whose pieces join to the completion's text.
"""

from __future__ import annotations

import codecs
import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from structgen.attempts import Attempts, Usage, refused
from structgen.engines.features import essential
from structgen.engines.hosted.replies.reading import Reading
from structgen.engines.hosted.replies.values import GrowingJson
from structgen.engines.hosted.wire.dialects import Dialect
from structgen.engines.hosted.wire.patterns import quote_pattern
from structgen.engines.hosted.wire.schema import Wire, wire_for
from structgen.engines.request import Completion, Ending, Request, Score
from structgen.engines.sampling import Sampling
from structgen.errors import InputError
from structgen.filters import SchemaFilter
from structgen.schemas.closing import Closer
from structgen.schemas.partial import Partial
from structgen.schemas.spelling import Unspellable

_RETRIES = 2
_ADVICE = ". Reword the prompt, or use another model or server."


class Reply:
    def __init__(self, request: Request, dialect: Dialect) -> None:
        self.request = request  # that of the attempt at hand
        schemas = [each for each in essential(request.filters) if isinstance(each, SchemaFilter)]
        self._filter = own = schemas[0] if schemas else None
        self.schema = own.schema if own else None
        self._document = request.text if own is None or own.document is None else own.document
        if own and own.schema.has_quotes and self._closer(own).shortest_length() is None:
            raise InputError(
                f"{own.schema.name} requires a quote, but the document holds no passage that "
                "fits. Check the document, or make the quote optional."
            )
        wanted = f"valid {own.schema.name}" if own else "answer"
        self._attempts = Attempts(wanted, 0 if request.caller_validates else _RETRIES, _ADVICE)
        self._given = ""
        self.wire: Wire | None = None
        self.restart(dialect)

    def restart(self, dialect: Dialect | None = None) -> None:
        """Forget the reply so far, as when its connection broke. That costs no attempt."""
        if dialect and self._filter:
            schema = self._filter.schema
            quotes = quote_pattern(self._document, dialect) if schema.has_quotes else None
            self.wire = wire_for(schema, dialect, quotes)
        self._json = None
        if self._filter and self.wire:
            self._json = GrowingJson(self._filter, self.wire, self._document)
        self._text, self._size, self._is_reasoning_apart = "", 0, False
        self._scores: list[Score] = []
        # JSON can split a character between two events, as two escaped surrogates.
        self._characters = codecs.getincrementaldecoder("utf-16-le")("replace")

    def add(self, piece: str, scores: Sequence[Score] = ()) -> None:
        """The next piece of the reply. The offsets of `scores` count its own bytes."""
        piece = self._characters.decode(piece.encode("utf-16-le", "surrogatepass"))
        self._scores += [
            Score(self._size + a, self._size + b, chance) for a, b, chance, _ in scores
        ]
        self._text += piece
        self._size += len(data := piece.encode())
        if self._json:
            self._json.add(data)
        if self.request.on_text and not (self._filter and self._filter.schema.may_refuse):
            self._give(self._held_back(self._json.settled() if self._json else self._text))

    def note_reasoning(self) -> None:
        """The server has reported some beside the text."""
        self._is_reasoning_apart = True

    @property
    def has_reasoned(self) -> bool:
        return self._is_reasoning_apart or bool(self._json and self._json.has_reasoned)

    @property
    def has_begun(self) -> bool:
        """Whether there is more than reasoning, or whatever else comes before an answer."""
        return self._json.has_begun(self.has_reasoned) if self._json else bool(self._text)

    @property
    def stopped(self) -> bool:
        """A stop string has ended a free text, so the rest is not needed."""
        return self._json is None and self._stop_at(self._text) is not None

    def finish(
        self, ending: Ending, input_tokens: int, output_tokens: int, *, refusal: str | None = None
    ) -> Completion | None:
        """None: ask again, with the new `request`. After the last attempt it raises `Rejected`.

        `ending` is "budget" or "context" for a reply that was cut off, and otherwise "complete".
        """
        text, usage = "" if refusal else self._text, Usage(input_tokens, output_tokens)
        completion = self._attempts.judge(text, usage, lambda: self._accept(ending, refusal))
        if completion is None:
            self._vary_sampling()
            self.restart()
        else:
            self._give(completion.text)
        return completion

    def _accept(self, ending: Ending, refusal: str | None) -> Completion:
        if refusal is not None:
            raise refused(f"the model refused ({refusal})")
        if self.has_reasoned and not self.has_begun:
            raise refused("the model only thought, and gave no answer")
        completion = self._completion(ending)
        if not completion.text.startswith(self._given):
            raise refused("a new reply contradicts what had been streamed already")
        return completion

    def _completion(self, ending: Ending) -> Completion:
        usage = self._attempts.usage.input_tokens, self._attempts.usage.output_tokens
        if not (self._json and self._filter):
            stop = self._stop_at(self._text)
            ending = ending if stop is None else "stop"
            return Completion(self._text[:stop], ending, False, (), *usage)
        reading, is_closed = self._json.finish(cut_off=ending in ("budget", "context"))
        ending = ending if is_closed else "complete"
        # Stop strings apply to the text as it is given out, not to the server's own spacing.
        if (stop := self._stop_at(reading.text)) is not None:
            kept = reading.text[:stop]
            if (rest := self._closer(self._filter).ending(kept.encode())) is None:
                raise Unspellable("", "a stop string leaves no valid value")
            reading = Reading(kept + rest.text.decode(), cut=rest.cut)
            ending, is_closed = "stop", True
        closer = self._closer(self._filter)
        if self._filter.schema.has_quotes and closer.ending(reading.text.encode()) is None:
            raise Unspellable("", "a key is not a quote; copy it exactly from the text")
        if not self.request.caller_validates:
            self._filter.schema.validate(reading.text)
        cut = tuple(dict.fromkeys(reading.cut)) or ("",) * is_closed
        scores = self._scored(reading, self._json.offset)
        return Completion(reading.text, ending, bool(cut), cut, *usage, scores)

    def _scored(self, reading: Reading, offset: int) -> tuple[Score, ...]:
        """A score for each scalar, at its place in the respelt text.

        NaN if the server gave none.
        """
        if self.request.policy is None:
            return ()
        if not (self._scores and reading.sources):
            return (Score(0, len(reading.text.encode()), math.nan),)
        spans = Partial().feed(reading.text.encode()).spans()
        ends = [score.end for score in self._scores]
        found = []
        for pointer, value in reading.sources:
            end = offset + value.end + (type(value.data) in (int, float))  # and what ends a number
            first, last = bisect_right(ends, offset + value.start), bisect_right(ends, end - 1)
            chance = math.prod(score.probability for score in self._scores[first : last + 1])
            found.append(Score(*spans[pointer], chance))
        return tuple(sorted(found))

    def _vary_sampling(self) -> None:
        """The same request would get the same reply."""
        sampling = self.request.sampling
        if sampling.greedy:
            sampling = Sampling(seed=len(self._attempts.refusals))
        elif sampling.seed is not None:
            sampling = replace(sampling, seed=sampling.seed + 1)
        self.request = replace(self.request, sampling=sampling)

    def _give(self, text: str) -> None:
        if self.request.on_text and len(text) > len(self._given) and text.startswith(self._given):
            piece, self._given = text[len(self._given) :], text
            self.request.on_text(piece)

    def _stop_at(self, text: str) -> int | None:
        found = (at for stop in self.request.stop_strings if (at := text.find(stop)) >= 0)
        return min(found, default=None)

    def _held_back(self, text: str) -> str:
        """`text` up to its first stop string, and without an ending that may grow into one."""
        stops = self.request.stop_strings
        begun = (n for stop in stops for n in range(len(stop)) if text.endswith(stop[:n]))
        return text[: len(text) - max(begun, default=0)][: self._stop_at(text)]

    def _closer(self, schema_filter: SchemaFilter) -> Closer:
        return Closer(schema_filter.schema.shape, self._document)
