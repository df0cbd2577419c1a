"""The values that a model gave only because the schema demands one.

The prompt lets every field be null, and the filters do not. So the probability of the forbidden
null shows the model's wish to say nothing, and is weighed against the value as any null is.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping

from structgen.extraction.evidence.fields import Leaf, is_demanded, leaves
from structgen.extraction.evidence.kinds import kinds_of
from structgen.extraction.evidence.no_answers import is_no_answer
from structgen.extraction.generative.priors import UNSTATED, Priors
from structgen.schemas.partial import Path
from structgen.schemas.shape import Enum, Json, Shape

# A doubt costs a look and loses no value, so null needs less here than where it may be written.
_WEIGHT = 2.0
_CHOICE_WEIGHT, _FEW_CHOICES = 8.0, 8  # one of a few choices is easy to guess
_SENTENCE = 4  # words


def unstated(
    shape: Shape,
    answer: str,
    priors: Priors,
    scores: Mapping[str, float],
    null_chances: Mapping[str, float],
) -> Iterator[str]:
    """Their JSON pointers."""
    said: dict[Path, list[Json]] = defaultdict(list)  # by the object that holds it
    for leaf in leaves(shape, json.loads(answer)):
        if isinstance(leaf.value, list | dict):
            continue
        earlier = said[leaf.path[:-1]]
        if is_demanded(shape, leaf.path):
            score, wish = scores.get(leaf.pointer, 1.0), null_chances.get(leaf.pointer, 0.0)
            if _is_forced(leaf, score, wish, priors.of(leaf, earlier)):
                yield leaf.pointer
                continue
        earlier.append(leaf.value)


def _is_forced(leaf: Leaf, score: float, wish: float, prior: float) -> bool:
    if leaf.is_choice:  # doubt among many choices says little against there being one
        count = sum(len(each.values) for each in leaf.shapes if isinstance(each, Enum))
        weight = _CHOICE_WEIGHT if count <= _FEW_CHOICES else _WEIGHT
        return min(1 - wish, score * max(count / 2, 1)) * prior < weight * wish
    if leaf.is_quote or any(map(kinds_of, leaf.shapes)):
        return score * prior < _WEIGHT * wish
    if prior == UNSTATED and (leaf.value == "" or is_no_answer(leaf.value)):
        return True
    # Nor does doubt among wordings; and a sentence need not stand in the text.
    if len(str(leaf.value).split()) >= _SENTENCE:
        return wish > 1 - wish
    return (1 - wish if prior == UNSTATED else score) * prior < _WEIGHT * wish
