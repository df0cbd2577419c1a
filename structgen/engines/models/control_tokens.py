"""Keeps a user's text from spelling a control token, where a prompt is sent as one string."""

from __future__ import annotations

import re
from collections.abc import Collection

JOINER = "\u2060"  # invisible, and no control token has it

_WELL_KNOWN = (
    r"<(?=[|｜][^\s<>]{1,40}>|[a-z_]{1,30}\|>|/?(?:s|think)>|(?:bos|eos|pad|unk|(?:start|end)_of_\w+)>|<?/?SYS>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS|gMASK)\])"
)


def shield(text: str, control_tokens: Collection[str] = ()) -> str:
    """Break up each of `control_tokens`, or the well-known ones if a server has named none."""
    spellings = "|".join(map(re.escape, control_tokens))
    return re.sub(f"(?s)(?={spellings})." if spellings else _WELL_KNOWN, rf"\g<0>{JOINER}", text)
