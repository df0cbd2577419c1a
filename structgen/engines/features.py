"""What an engine can do. A request that asks for anything else is refused, never half served."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias, get_args

from structgen.engines.request import Request
from structgen.engines.sampling import Sampling
from structgen.errors import OptionError
from structgen.filters import ChoiceFilter, Filter, PrefixFilter, RegexFilter, SchemaFilter
from structgen.filters.prefix import opening

Feature: TypeAlias = Literal[
    "schema",  # one SchemaFilter
    "pattern",  # one RegexFilter or ChoiceFilter
    "filters",  # any filters, in any combination
    "parser",  # a choice of parser
    "confidence",
    "surveys",  # scored requests of structgen's own, and the chances of forbidden tokens
    "guidance",
    "completion",  # a string prompt, continued as it stands
    "add_bos",
    "truncate_prompt",
    "stop_tokens",
    "top_k",
    "top_p",
    "top_a",
    "min_p",
    "repetition_penalty",
    "ban_eos",
    "seed",
]
ALL_FEATURES: frozenset[Feature] = frozenset(get_args(Feature))

_SAMPLERS: tuple[Feature, ...] = (
    "top_k", "top_p", "top_a", "min_p", "repetition_penalty", "ban_eos", "seed",
)  # fmt: skip
_NEUTRAL = Sampling()


def check_supported(request: Request, features: frozenset[Feature], engine: str) -> None:
    for feature, asked, fix in _needs(request):
        if feature not in features:
            raise OptionError(
                f"The {engine} engine does not support {asked}. {fix}, or use the torch or "
                "llamacpp engine."
            )


def essential(filters: Sequence[Filter]) -> list[Filter]:
    """`filters` without a prefix filter that only repeats a schema's opening bracket."""
    schemas = [each for each in filters if isinstance(each, SchemaFilter)]
    brackets = {p.strings[0] for each in schemas if (p := opening(each.schema.shape))}
    return [
        each
        for each in filters
        if not (isinstance(each, PrefixFilter) and brackets.intersection(each.strings))
    ]


def _needs(request: Request) -> Iterator[tuple[Feature, str, str]]:
    match essential(request.filters):
        case []:
            pass
        case [SchemaFilter() as only]:
            yield "schema", "SchemaFilter", "Leave it out"
            if only.parser != "llguidance":
                yield "parser", f"parser={only.parser!r}", "Leave it out"
        case [RegexFilter() | ChoiceFilter() as only]:
            yield "pattern", type(only).__name__, "Use a SchemaFilter"
        case several:
            names = " with ".join(type(each).__name__ for each in several)
            yield "filters", names, "Use one SchemaFilter"
    if request.negative_prompt is not None:
        yield "guidance", "guidance", "Leave out negative_prompt and cfg_scale"
    if isinstance(request.prompt, str):
        yield "completion", "string prompts", "Pass a list of chat messages"
    if request.add_bos is not None:
        yield "add_bos", "add_bos", "Leave it out"
    if request.truncate_prompt:
        yield "truncate_prompt", "truncate_prompt", "Shorten the prompt yourself"
    if request.stop_tokens:
        yield "stop_tokens", "token ids in stop_conditions", "Give their text"
    for name in _SAMPLERS:
        if getattr(request.sampling, name) != getattr(_NEUTRAL, name):
            yield name, name, "Leave it out"
