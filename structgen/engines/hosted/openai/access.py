"""A server's key, checked so that it never reaches a message."""

from __future__ import annotations

import os
import re

from structgen.errors import OptionError

DEFAULT_VARIABLE = "OPENAI_API_KEY"
_TELLING = 6  # a run of this many characters of the key is hidden in messages


class Key:
    """Read once from the environment. A server without a key needs none."""

    def __init__(self, variable: object = None) -> None:
        name = DEFAULT_VARIABLE if variable is None else variable
        self._secret = os.environ.get(name, "").strip() if isinstance(name, str) else ""
        if variable is not None and not self._secret:
            # The message leaves the variable's name out, since the user may have given the key
            # there.
            raise OptionError(
                "api_key_env names no environment variable that is set. Export the key, and give "
                "the variable's name."
            )
        self._variable = f"${name}"
        if not (self._secret.isascii() and self._secret.isprintable()):
            raise OptionError(
                f"{self._variable} holds a line break or a character outside ASCII. Set it to the "
                "key alone."
            )

    def headers(self, *, is_azure: bool = False) -> dict[str, str]:
        bearer = {"Authorization": f"Bearer {self._secret}"} if self._secret else {}
        # Azure's older API takes a key under this name, and a user's token as a bearer.
        is_key = bearer and self._secret.count(".") != 2
        return bearer | {"api-key": self._secret} if is_azure and is_key else bearer

    @property
    def complaint(self) -> str:
        if self._secret:
            return f"refused the API key in {self._variable}. Set it to a key for this server."
        return f"needs an API key. Put it in {self._variable}."

    def hidden(self, text: str) -> str:
        """A server's words without the key, which some echo whole and some in part."""
        size = _TELLING
        if len(self._secret) < size:  # so short a key is hidden only where it is a whole word
            word = rf"(?<!\w){re.escape(self._secret)}(?!\w)"
            return re.sub(word, "[key]", text) if self._secret else text
        parts = {self._secret[at : at + size] for at in range(len(self._secret) - size + 1)}
        shown = list(text)
        for at in range(len(text)):
            if text[at : at + size] in parts:
                shown[at : at + size] = "\0" * size
        return re.sub("\0+", "[key]", "".join(shown))
