"""A prompt format, such as `<human>: {prompt}\\n<bot>:`, in place of the chat template."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from structgen.engines.models.control_tokens import shield
from structgen.engines.request import Message
from structgen.errors import OptionError

_SLOT = "{prompt}"


def check_format(prompt_format: object) -> None:
    if not isinstance(prompt_format, str) or _SLOT not in prompt_format:
        raise OptionError(
            f"prompt_format is {prompt_format!r:.60}; use a string with {_SLOT} where the input "
            "goes, or None for the model's chat template."
        )


class PromptFormat:
    """Control tokens in the format count as such. Those in the input stay plain text."""

    def __init__(self, text: str, control_tokens: Collection[str]) -> None:
        self._text = text
        self._control_tokens = control_tokens

    def fill(self, messages: Sequence[Message]) -> str:
        said = "\n\n".join(message["content"] for message in messages)
        return self._text.replace(_SLOT, shield(said, self._control_tokens))
