"""A prompt format, such as `<human>: {prompt}\\n<bot>:`, in place of the chat template."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from structgen.engines.request import Message
from structgen.errors import OptionError

_SLOT = "{prompt}"
_JOINER = "\u2060"  # invisible, and no control token has it
# For a server, which does not tell its model's control tokens.
_USUAL_CONTROL = r"<(?:[^\s<>]{0,40}[|｜_][^\s<>]{0,40}|/?s|[be]os)>|\[/?[A-Z_]{4,40}\]"


def check_format(prompt_format: object) -> None:
    if not isinstance(prompt_format, str) or _SLOT not in prompt_format:
        raise OptionError(
            f"prompt_format is {prompt_format!r:.60}; use a string with {_SLOT} where the input "
            "goes, or None for the model's chat template."
        )


class PromptFormat:
    """The format may spell control tokens. What is filled into it cannot."""

    def __init__(self, text: str, control_tokens: Collection[str]) -> None:
        self._text = text
        spellings = "|".join(map(re.escape, control_tokens)) or _USUAL_CONTROL
        self._control_start = re.compile(f"(?s)(?={spellings}).")

    def fill(self, messages: Sequence[Message]) -> str:
        said = "\n\n".join(message["content"] for message in messages)
        return self._text.replace(_SLOT, self._control_start.sub(rf"\g<0>{_JOINER}", said))
