"""The calls that every engine offers to users: `generate`, `stream` and `chat`."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping, Sequence
from types import TracebackType
from typing import Any, NoReturn, Self, Unpack, overload

from structgen.engines.chat import Capability, Chat
from structgen.engines.core import EngineCore
from structgen.engines.options import GenerateOptions, is_one_prompt, make_requests
from structgen.engines.request import Message, Prompt, Request
from structgen.engines.streaming import Stream
from structgen.errors import InputError, OptionError


class Engine(EngineCore):
    """A loaded model. Any number of threads may use it; their requests share its batches."""

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise OptionError(
            "A loaded engine cannot be pickled. Give model= a name or a folder, so that each "
            "process loads its own."
        )

    def __repr__(self) -> str:
        return f"<Engine {self.name}>"

    @overload
    def generate(self, prompts: str, **options: Unpack[GenerateOptions]) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def generate(self, prompts: Sequence[Message], **options: Unpack[GenerateOptions]) -> str: ...
    @overload
    def generate(
        self, prompts: Iterable[Prompt], **options: Unpack[GenerateOptions]
    ) -> list[str]: ...
    def generate(self, prompts: Any, **options: Unpack[GenerateOptions]) -> str | list[str]:
        """Complete one prompt, or many as one batch. docs/api.md lists the options."""
        if isinstance(prompts, Mapping) or not isinstance(prompts, Iterable):
            raise InputError(
                f"prompts is {prompts!r:.60}; use a string, or a list of messages or of prompts."
            )
        listed = prompts if isinstance(prompts, str) else list(prompts)
        single = is_one_prompt(listed)
        requests = make_requests([listed] if single else list(listed), options)
        futures = self.submit(requests)
        try:
            texts = [future.result().text for future in futures]
        finally:
            for future in futures:
                future.cancel()
        if not options.get("completion_only", True):
            texts = [f"{each.prompt}{text}" for each, text in zip(requests, texts, strict=True)]
        return texts[0] if single else texts

    def stream(
        self, prompt: Prompt, **options: Unpack[GenerateOptions]
    ) -> Generator[str, None, None]:
        """The text that `generate` gives, in pieces of whole characters. Leaving early stops it."""
        (request,) = make_requests([prompt], options)
        self.check([request])
        return self._pieces(request, echo=not options.get("completion_only", True))

    def chat(
        self,
        system: str | None = None,
        *,
        capability: Capability = "chat",
        **options: Unpack[GenerateOptions],
    ) -> Chat:
        """A conversation, whose every reply is made with `options`."""
        return Chat(self, system, capability, options)

    def _pieces(self, request: Request, *, echo: bool) -> Generator[str, None, None]:
        with Stream(self, request) as pieces:
            if echo and request.prompt:
                yield str(request.prompt)
            yield from pieces
