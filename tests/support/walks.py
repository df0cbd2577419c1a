"""Random members of a regular language, leaning to the ends of its classes and counts."""

from functools import lru_cache

from structgen.schemas.regex.derivatives import derivative, leading_classes, partition
from structgen.schemas.regex.search import completions
from structgen.schemas.regex.tree import NOTHING

_groups = lru_cache(maxsize=None)(partition)


def walk(regex, random, longest=60):
    """One match of `regex`, or None if it has none."""
    if next(completions(regex), None) is None:
        return None
    text, state = "", regex
    for _ in range(random.randint(0, longest)):
        groups = _groups(leading_classes(state))
        groups = [group for group in groups if derivative(state, group[0][0]) != NOTHING]
        if not groups:
            break
        low, high = random.choice(random.choice(groups))
        code = random.choice([low, high, random.randint(low, high)])
        if next(completions(derivative(state, code)), None) is not None:
            text, state = text + chr(code), derivative(state, code)
    return text + next(completions(state))
