"""From an address to an engine."""

from __future__ import annotations

import math
from dataclasses import replace

from structgen.engines.engine import Engine
from structgen.engines.hosted.openai.access import Key
from structgen.engines.hosted.openai.address import read_address
from structgen.engines.hosted.openai.kinds import KINDS
from structgen.errors import ModelError, OptionError
from structgen.extras import import_extra


def load(
    name: str,
    *,
    base_url: str | None = None,
    server: str | None = None,
    api_key_env: str | None = None,
    timeout: float = 600.0,
    retries: int = 4,
    patience: float | None = None,
    context_length: int | None = None,
    batch_size: int | None = None,
) -> Engine:
    """docs/servers.md describes the options."""
    address, key = read_address(base_url), Key(api_key_env)
    if server not in (None, *KINDS):
        raise OptionError(f"server is {server!r}; use one of {', '.join(KINDS)}.")
    if type(timeout) not in (int, float) or not 0 < timeout < math.inf:
        raise OptionError(f"timeout is {timeout!r}; use a number of seconds above 0.")
    if type(retries) is not int or retries < 0:
        raise OptionError(f"retries is {retries!r}; use a whole number from 0 up.")
    if patience is not None and (type(patience) not in (int, float) or not patience >= 0):
        raise OptionError(f"patience is {patience!r}; use a number of seconds from 0 up.")
    if context_length is not None and (type(context_length) is not int or context_length < 1):
        raise OptionError(f"context_length is {context_length!r}; use a whole number from 1 up.")

    import_extra("httpx2", "openai", "The openai engine", ModelError)
    from structgen.engines.hosted.openai.asking import Asker
    from structgen.engines.hosted.openai.background import Background
    from structgen.engines.hosted.openai.connection import Connection
    from structgen.engines.hosted.openai.discovery import discover
    from structgen.engines.hosted.openai.engine import ServerEngine

    connection = Connection(address, key, timeout)
    background = Background(connection.close)
    kind = KINDS[server] if server else None
    try:
        found = background.start(lambda: discover(connection, name, kind, retries)).result()
    except BaseException:
        background.close()
        raise
    found = replace(
        found,
        context_length=context_length or found.context_length,
        batch_size=batch_size or found.batch_size,
    )
    asker = Asker(connection, found, retries, patience)
    return ServerEngine(found, asker, background, address.root)
