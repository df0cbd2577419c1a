"""Where a server's API is, checked so that no secret can reach a message."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from structgen.engines.hosted.openai.access import DEFAULT_VARIABLE
from structgen.errors import OptionError

_EXAMPLE = "such as http://localhost:8080/v1"
_AZURE_HOST = re.compile(r"\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$")
_DEPLOYMENT = re.compile(r"/openai/deployments/([^/]+)$")
_VERSION = re.compile(r"\?api-version=[\w.-]+$", re.ASCII)
_FIRST_WITH_SCHEMAS = "?api-version=2024-10-21"


class Address(NamedTuple):
    root: str  # the URL under which `/chat/completions` stands
    is_azure: bool = False
    deployment: str = ""  # Azure's name for a model, if the root has it
    query: str = ""


def read_address(base_url: object) -> Address:
    if not base_url:
        raise OptionError(
            "The openai engine has no default server. Give its address as base_url (--base-url), "
            f"{_EXAMPLE}."
        )
    # The URL is never repeated here: it may be malformed around a password.
    malformed = OptionError(f"base_url is no HTTP address. Use one {_EXAMPLE}.")
    if not isinstance(base_url, str) or not base_url.strip().isprintable():
        raise malformed
    query = version[0] if (version := _VERSION.search(base_url.strip())) else ""
    url = base_url.strip().removesuffix(query)
    if re.search("[@?#]", url):
        raise OptionError(
            "base_url holds a user name, a password or a query, which would end up in logs. "
            f"Leave that out, and put the key in ${DEFAULT_VARIABLE}."
        )
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or " " in parts.netloc:
        raise malformed
    host = f"{parts.scheme}://{parts.netloc}"
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    if deployment := _DEPLOYMENT.search(path):
        return Address(host + path, True, unquote(deployment[1]), query or _FIRST_WITH_SCHEMAS)
    if _AZURE_HOST.search(parts.hostname or ""):
        return Address(f"{host}/openai/v1", is_azure=True)  # whichever of its APIs was named
    path += "" if re.search("/v[0-9]", path) else "/v1"
    return Address(host + path, is_azure=bool(query), query=query)
