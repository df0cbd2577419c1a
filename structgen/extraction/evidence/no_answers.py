"""The words that a model writes in place of a value, when it may not write null."""

from __future__ import annotations

import re

_NO_ANSWER = re.compile(
    r"\W*(n/?a|none|null|unknown|unspecified|"
    r"not[ _-](applicable|available|found|given|known|mentioned|provided|specified|stated))\W*",
    re.I,
)


def is_no_answer(value: object) -> bool:
    return isinstance(value, str) and _NO_ANSWER.fullmatch(value) is not None
