"""The interface of every engine: prompts and filters in, text out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from types import TracebackType
from typing import Any, NoReturn, Self, TypeAlias, TypedDict, Unpack, overload

from structgen.engines.request import Completion, Message, Prompt, Request
from structgen.engines.sampling import GREEDY, Sampling
from structgen.errors import InputError, OptionError
from structgen.filters import Filter

DEFAULT_MAX_NEW_TOKENS = 512

# One list of filters for all prompts, or a list (or None) for each.
Filters: TypeAlias = Filter | Sequence[Filter] | Sequence[Sequence[Filter] | None] | None


class GenerateOptions(TypedDict, total=False):
    filters: Filters
    filter_prefer_eos: bool
    max_new_tokens: int | Sequence[int]
    add_bos: bool | None
    stop_conditions: Iterable[str | int] | None
    completion_only: bool
    sampling: Sampling | Sequence[Sampling] | None
    negative_prompt: None
    cfg_scale: float


class Engine(ABC):
    """A loaded model. Any number of threads may use it; their requests share its batches."""

    name: str
    context_length: int
    batch_size: int

    @abstractmethod
    def submit(self, requests: Sequence[Request]) -> list[Future[Completion]]:
        """Start all the requests, or raise and start none. Cancelling a future frees its place."""

    @abstractmethod
    def count_tokens(self, prompt: Prompt) -> int:
        """How much of the context `prompt` takes."""

    @abstractmethod
    def minimum_tokens(self, filters: Sequence[Filter]) -> int:
        """The smallest budget in which `filters` can be satisfied."""

    @abstractmethod
    def close(self) -> None:
        """Stop for good. Unfinished requests fail."""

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
        single = isinstance(listed, str) or (bool(listed) and isinstance(listed[0], Mapping))
        requests = make_requests([listed] if single else list(listed), options)
        echo = not options.get("completion_only", True)
        if echo and not all(isinstance(request.prompt, str) for request in requests):
            raise OptionError("completion_only=False needs string prompts, not chat messages.")

        futures = self.submit(requests)
        try:
            texts = [future.result().text for future in futures]
        finally:
            for future in futures:
                future.cancel()
        if echo:
            texts = [f"{each.prompt}{text}" for each, text in zip(requests, texts, strict=True)]
        return texts[0] if single else texts


def make_requests(prompts: list[Any], options: GenerateOptions) -> list[Request]:
    if unknown := sorted(options.keys() - GenerateOptions.__optional_keys__):
        known = ", ".join(sorted(GenerateOptions.__optional_keys__))
        raise OptionError(f"{unknown[0]!r} is not an option. The options are {known}.")
    if options.get("negative_prompt") is not None or options.get("cfg_scale", 1) != 1:
        raise OptionError("No engine supports guidance. Leave out negative_prompt and cfg_scale.")
    conditions = options.get("stop_conditions") or ()
    stops = [conditions] if isinstance(conditions, str | int) else list(conditions)
    for stop in stops:
        if not isinstance(stop, str | int) or stop == "":
            raise OptionError(f"stop_conditions holds {stop!r}; use token ids and non-empty text.")

    count = len(prompts)
    budgets = _each("max_new_tokens", options.get("max_new_tokens", DEFAULT_MAX_NEW_TOKENS), count)
    samplings = _each("sampling", options.get("sampling") or GREEDY, count)
    filters = _filters_for_each(options.get("filters"), count)
    return [
        Request(
            prompt,
            filters=own_filters,
            max_tokens=budget,
            sampling=sampling,
            prefer_eos=options.get("filter_prefer_eos", False),
            add_bos=options.get("add_bos"),
            stop_strings=tuple(stop for stop in stops if isinstance(stop, str)),
            stop_tokens=frozenset(stop for stop in stops if isinstance(stop, int)),
        )
        for prompt, own_filters, budget, sampling in zip(
            prompts, filters, budgets, samplings, strict=True
        )
    ]


def _each(name: str, value: Any, count: int) -> list[Any]:
    if not isinstance(value, list | tuple):
        return [value] * count
    if len(value) != count:
        raise OptionError(
            f"{name} has {len(value)} entries for {count} prompts. Give one for each prompt."
        )
    return list(value)


def _filters_for_each(filters: Any, count: int) -> list[tuple[Filter, ...]]:
    def listed(entry: Any) -> tuple[Any, ...]:
        if isinstance(entry, list | tuple):
            return tuple(entry)
        return () if entry is None else (entry,)

    if all(isinstance(entry, Filter) for entry in listed(filters)):
        return [listed(filters)] * count
    return [listed(entry) for entry in _each("filters", filters, count)]
