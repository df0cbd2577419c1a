"""A server's address and its key, checked so that no secret can reach a message."""

from __future__ import annotations

import os
import re
from urllib.parse import urlsplit

from structgen.errors import OptionError

DEFAULT_VARIABLE = "OPENAI_API_KEY"
_EXAMPLE = "such as http://localhost:8080/v1"
_TELLING = 6  # a run of this many characters of the key is hidden in messages


def api_root(base_url: object) -> str:
    """The URL under which `/chat/completions` stands."""
    if not base_url:
        raise OptionError(
            "The openai engine has no default server. Give its address as base_url (--base-url), "
            f"{_EXAMPLE}."
        )
    # The URL is never repeated here: it may be malformed around a password.
    malformed = OptionError(f"base_url is no HTTP address. Use one {_EXAMPLE}.")
    if not isinstance(base_url, str) or not base_url.strip().isprintable():
        raise malformed
    if re.search("[@?#]", base_url):
        raise OptionError(
            "base_url holds a user name, a password or a query, which would end up in logs. "
            f"Leave that out, and put the key in ${DEFAULT_VARIABLE}."
        )
    try:
        parts = urlsplit(base_url.strip())
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or " " in parts.netloc:
        raise malformed
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return f"{parts.scheme}://{parts.netloc}{path}{'' if re.search('/v[0-9]', path) else '/v1'}"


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

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._secret}"} if self._secret else {}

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
