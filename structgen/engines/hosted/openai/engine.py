"""The engine for a server."""

from __future__ import annotations

import math
import re
import weakref
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial

from structgen.engines.engine import Engine
from structgen.engines.hosted.openai.asking import Asker
from structgen.engines.hosted.openai.background import Background
from structgen.engines.hosted.openai.discovery import Server
from structgen.engines.hosted.replies.reply import Reply
from structgen.engines.request import Completion, Prompt, Request
from structgen.errors import ContextError
from structgen.filters import Filter

_ASSUMED_CONTEXT = 8192
_MOST_TOKENS = 16_384  # quotas count a budget in full, and few models may write more
_BYTES_PER_TOKEN = 3.5
# Many models have a token for each digit, and one for the space or mark before a number.
_NUMBER = re.compile(rb"[^A-Za-z\x80-\xff]?[0-9]+")
_TOKENS_PER_MESSAGE = 5


class ServerEngine(Engine):
    kind = "openai"
    most_tokens = _MOST_TOKENS

    def __init__(self, server: Server, asker: Asker, background: Background, root: str) -> None:
        self.name = server.model or root
        self.server = server.kind.name
        self.features = server.kind.features
        self.context_length = server.context_length or _ASSUMED_CONTEXT
        self.knows_context = server.context_length not in (None, server.kind.context_length)
        self.batch_size = server.batch_size
        self._kind = server.kind
        self._asker = asker
        self._background = background
        weakref.finalize(self, background.close)

    def _start(self, requests: Sequence[Request]) -> list[Future[Completion]]:
        if self._kind.cuts_prompts:
            for request in requests:
                self._check_length(request.prompt)
        replies = [Reply(request, self._kind.dialect) for request in requests]
        return [self._background.start(partial(self._complete, reply)) for reply in replies]

    async def _complete(self, reply: Reply) -> Completion:
        """A method, so that the engine is not collected while a request is in flight."""
        return await self._asker.complete(reply)

    def count_tokens(self, prompt: Prompt) -> int:
        """An estimate: the protocol has no tokenizer."""
        texts = [prompt] if isinstance(prompt, str) else [each["content"] for each in prompt]
        data = "".join(texts).encode(errors="replace")
        others = len(_NUMBER.sub(b"", data))
        tokens = len(data) - others + math.ceil(others / _BYTES_PER_TOKEN)
        return tokens + _TOKENS_PER_MESSAGE * len(texts)

    def minimum_tokens(self, filters: Sequence[Filter]) -> int:
        """Any budget will do, because a cut-off reply is closed here, at no cost in tokens."""
        return 1

    def close(self) -> None:
        self._background.close()

    def _check_length(self, prompt: Prompt) -> None:
        if (length := self.count_tokens(prompt)) >= self.context_length:
            raise ContextError(
                f"The prompt has about {length:,} tokens, and Ollama would cut it to its context "
                f"of {self.context_length:,}. Shorten or split the text, or raise "
                "OLLAMA_CONTEXT_LENGTH on the server and give it as context_length."
            )
