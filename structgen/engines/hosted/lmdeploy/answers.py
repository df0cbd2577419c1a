"""From the tokens that TurboMind sends to a completion. Nothing that it enforces is trusted."""

from __future__ import annotations

import codecs
from dataclasses import replace
from typing import Any

from structgen.engines.decoding.sequence import Outlet
from structgen.engines.decoding.transcript import Transcript
from structgen.engines.hosted.lmdeploy.regex import write_regex
from structgen.engines.hosted.replies.reply import Reply
from structgen.engines.hosted.wire.dialects import LMDEPLOY, bare
from structgen.engines.request import Completion, Ending, Request
from structgen.filters.vocabulary import Vocabulary

_BLANKS_IN_A_LOOP = 64  # its grammar allows white space without end, and models get stuck there


class TextAnswer:
    """Free text, or text under a pattern: followed token by token, and closed as anywhere else."""

    def __init__(self, request: Request, transcript: Transcript) -> None:
        self.request = request
        self.response_format: dict[str, Any] | None = None
        if request.filters:
            regex = write_regex(request.filters[0])
            self.response_format = {"type": "regex_schema", "regex_schema": regex}
        self._transcript = transcript
        self._outlet = request.on_text and Outlet(request.on_text)

    def add(self, token: int) -> Ending | None:
        """Why no more tokens are wanted, if so."""
        transcript = self._transcript
        transcript.advance(token)
        if self._outlet:
            self._outlet.give(transcript.settled(len(transcript)), final=False)
        return transcript.ending()

    def finish(self, ending: Ending, input_tokens: int) -> Completion | None:
        data, completion = self._transcript.close(ending, input_tokens)
        if self._outlet:
            self._outlet.give(data, final=True)
        return completion

    def simplify(self) -> bool:
        return False


class JsonAnswer:
    """A value, in whatever spelling TurboMind's grammar let the model choose."""

    def __init__(self, request: Request, vocabulary: Vocabulary) -> None:
        self._reply = Reply(request, LMDEPLOY)
        self._bytes = vocabulary.token_bytes
        self._is_bare = False
        self._characters = codecs.getincrementaldecoder("utf-8")("replace")
        self._tokens = self._blanks = 0

    @property
    def request(self) -> Request:
        return self._reply.request

    @property
    def response_format(self) -> dict[str, Any] | None:
        return self._reply.wire.response_format if self._reply.wire else None

    def add(self, token: int) -> Ending | None:
        piece = self._bytes[token]
        self._tokens += 1
        self._blanks = 0 if piece.strip() else self._blanks + 1
        self._reply.add(self._characters.decode(piece))
        return "loop" if self._blanks >= _BLANKS_IN_A_LOOP else None

    def finish(self, ending: Ending, input_tokens: int) -> Completion | None:
        """None: ask again."""
        tokens, self._tokens, self._blanks = self._tokens, 0, 0
        self._characters.reset()
        cut_short = ending in ("loop", "stop")
        completion = self._reply.finish("budget" if cut_short else ending, input_tokens, tokens)
        if completion and cut_short and completion.ending == "budget":
            return replace(completion, ending=ending)
        return completion

    def simplify(self) -> bool:
        """Leave the schema's limits to the check afterwards. False if that was tried already."""
        was_bare, self._is_bare = self._is_bare, True
        self._reply.restart(bare(LMDEPLOY))
        return not was_bare
