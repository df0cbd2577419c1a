"""The model's bias among the choices of a field that must have one, as for a text's topic.

It favours short and common words, and what the examples show, whatever the text says. Its
probabilities for an empty text measure that.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TypeAlias

from structgen.engines import Engine
from structgen.engines.request import Request
from structgen.errors import StructgenError
from structgen.extraction.generative.prompt import Prompt
from structgen.extraction.generative.scores import value_scores
from structgen.extraction.generative.weighing import Weighing
from structgen.filters import SchemaFilter
from structgen.schemas.closing.layout import is_nullable
from structgen.schemas.partial import Path
from structgen.schemas.shape import Enum, Object, Property, Shape, alternatives

Leanings: TypeAlias = dict[tuple[Path, str], float]  # by a field's path and a choice

_SHARE = 0.5  # of the bias, on a log scale; some of it is knowledge of what is common
_LEAST = 1e-9
_MOST_CHOICES = 100  # of all fields together, since each costs a request
_MOST_TOKENS = 256


def corrections(engine: Engine, prompt: Prompt, shape: Shape) -> Leanings:
    """The factor for each choice. It costs a few tokens for each, once."""
    answers = dict(_answers(shape))
    if not ("surveys" in engine.features and 0 < len(answers) <= _MOST_CHOICES):
        return {}
    with suppress(StructgenError):  # whatever is wrong, the first document will report it
        requests = [
            Request(
                prompt.ask(""),
                (SchemaFilter(answer),),
                _MOST_TOKENS,
                prefer_eos=True,
                shared_messages=len(prompt.shared),
                policy=Weighing(None),
            )
            for answer in answers.values()
        ]
        scores = [min(value_scores(each.result()).values()) for each in engine.submit(requests)]
        return {key: max(p, _LEAST) ** -_SHARE for key, p in zip(answers, scores, strict=True)}
    return {}


def _answers(shape: Shape) -> Iterator[tuple[tuple[Path, str], Shape]]:
    """For each choice, the shape of an answer that holds nothing else."""
    for root in alternatives(shape):
        for choice in _demanded(root):
            yield ((), choice), Enum((choice,))
        for member in root.properties if isinstance(root, Object) else ():
            for choice in _demanded(member.shape):
                yield ((member.name,), choice), Object((Property(member.name, Enum((choice,))),))


def _demanded(shape: Shape) -> list[str]:
    enums = (each for each in alternatives(shape) if isinstance(each, Enum))
    choices = [value for each in enums for value in each.values if isinstance(value, str)]
    return [] if is_nullable(shape) or len(choices) < 3 else choices
