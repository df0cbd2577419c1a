"""A server's reply, whole or as a stream of events, read into a `Reply`."""

from __future__ import annotations

import itertools
import json
import math
from contextlib import suppress
from typing import Any

from structgen.engines.hosted.openai.faults import Fault
from structgen.engines.hosted.replies.reply import Reply
from structgen.engines.models.control_tokens import JOINER
from structgen.engines.request import Score


class Events:
    """For one HTTP request. With `shielded`, the marks that broke up control tokens are removed."""

    def __init__(self, reply: Reply, *, scored: bool, shielded: bool) -> None:
        self._reply = reply
        self._scored = scored
        self._mark = JOINER if shielded else ""
        self._thoughts: list[str] = []
        self.has_choice = False
        self.finish_reason: str | None = None
        self.refusal = ""
        self.input_tokens = self.output_tokens = 0

    def take(self, event: dict[str, Any]) -> bool:
        """True once the rest is not needed."""
        try:
            piece, scores = self._read(event)
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
            raise Fault("broken", "its reply is not a completion") from None
        if piece:
            self._reply.add(piece, scores)
        return self._reply.stopped

    def take_misplaced_answer(self) -> None:
        """Where a template opens `<think>` and the schema binds from the first token, the block is
        never closed, and some servers then report the whole value as reasoning.
        """
        if self._reply.schema and not self._reply.has_begun:
            thoughts = "".join(self._thoughts).replace(self._mark, "")
            with suppress(ValueError, RecursionError):
                json.loads(thoughts)
                self._reply.restart()
                self._reply.add(thoughts)

    def _read(self, event: dict[str, Any]) -> tuple[str, list[Score]]:
        if usage := event.get("usage"):
            self.input_tokens = int(usage.get("prompt_tokens") or 0)
            # Some count their reasoning only in the total.
            rest = int(usage.get("total_tokens") or 0) - self.input_tokens
            self.output_tokens = max(int(usage.get("completion_tokens") or 0), rest)
            details = usage.get("completion_tokens_details") or {}
            if details.get("reasoning_tokens"):
                self._reply.note_reasoning()
        if not event.get("choices"):
            return "", []
        choice = event["choices"][0]
        self.has_choice = True
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        message = choice.get("message") or choice.get("delta") or {}
        self.refusal += message.get("refusal") or ""
        thought = str(message.get("reasoning_content") or message.get("reasoning") or "")
        self._thoughts.append(thought)
        if thought.strip():
            self._reply.note_reasoning()
        content = message.get("content") or choice.get("text") or ""
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        piece = content.replace(self._mark, "")
        if not (self._scored and piece):
            return piece, []
        return piece, self._scores(piece, (choice.get("logprobs") or {}).get("content") or [])

    def _scores(self, piece: str, tokens: list[dict[str, Any]]) -> list[Score]:
        """NaN where the tokens do not spell the piece, or the server has not scored them."""
        data = piece.encode(errors="replace")
        spellings = [
            bytes(token.get("bytes") or token["token"].encode()).replace(self._mark.encode(), b"")
            for token in tokens
        ]
        # The tokens also spell what the server has taken out, such as reasoning.
        start = b"".join(spellings).rfind(data)
        if start < 0:
            return [Score(0, len(data), _chance(tokens[0]) if len(tokens) == 1 else math.nan)]
        edges = itertools.pairwise(itertools.accumulate(map(len, spellings), initial=-start))
        return [
            Score(max(first, 0), min(last, len(data)), _chance(token))
            for token, (first, last) in zip(tokens, edges, strict=True)
            if first < len(data) and last > max(first, 0)
        ]


def _chance(token: dict[str, Any]) -> float:
    """The token's probability. llama-server reports a false 1, with no alternatives, for its
    drafts.
    """
    if token.get("top_logprobs") == [] or token.get("logprob") is None:
        return math.nan
    return math.exp(min(token["logprob"], 0))
