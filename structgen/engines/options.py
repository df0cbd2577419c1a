"""The keyword arguments of `generate`, `stream` and `chat`, and the requests that they make."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

from structgen.engines.request import Prompt, Request
from structgen.engines.sampling import GREEDY, Sampling
from structgen.errors import OptionError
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
    truncate_prompt: bool
    sampling: Sampling | Sequence[Sampling] | None
    negative_prompt: Prompt | Sequence[Prompt | None] | None
    cfg_scale: float | Sequence[float]


def make_requests(prompts: list[Any], options: GenerateOptions) -> list[Request]:
    if unknown := sorted(options.keys() - GenerateOptions.__optional_keys__):
        known = ", ".join(sorted(GenerateOptions.__optional_keys__))
        raise OptionError(f"{unknown[0]!r} is not an option. The options are {known}.")
    conditions = options.get("stop_conditions")
    stops = [conditions] if isinstance(conditions, str | int) else list(conditions or ())
    for stop in stops:
        if isinstance(stop, bool) or not isinstance(stop, str | int) or stop == "":
            raise OptionError(f"stop_conditions holds {stop!r}; use token ids and non-empty text.")

    count = len(prompts)
    budgets = _each("max_new_tokens", options.get("max_new_tokens", DEFAULT_MAX_NEW_TOKENS), count)
    samplings = _each("sampling", options.get("sampling") or GREEDY, count)
    filters = _filters_for_each(options.get("filters"), count)
    negative = options.get("negative_prompt")
    negatives = (
        [negative] * count if is_one_prompt(negative) else _each("negative_prompt", negative, count)
    )
    scales = _each("cfg_scale", options.get("cfg_scale", 1.0), count)
    if not options.get("completion_only", True) and not all(isinstance(p, str) for p in prompts):
        raise OptionError("completion_only=False needs string prompts, not chat messages.")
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
            truncate_prompt=options.get("truncate_prompt", False),
            negative_prompt=own_negative,
            cfg_scale=scale,
        )
        for prompt, own_filters, budget, sampling, own_negative, scale in zip(
            prompts, filters, budgets, samplings, negatives, scales, strict=True
        )
    ]


def is_one_prompt(prompts: object) -> bool:
    """A string or one chat, as opposed to a list of those."""
    if isinstance(prompts, list | tuple):
        return bool(prompts) and isinstance(prompts[0], Mapping)
    return isinstance(prompts, str)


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
