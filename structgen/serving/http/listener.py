"""The socket that the server listens on."""

from __future__ import annotations

import errno
import resource
import socket
from contextlib import suppress

from structgen.errors import OptionError

_OPEN_FILES = 10_240  # the most that macOS gives


def bind(host: str, port: int) -> socket.socket:
    """Takes the port, but refuses connections until the server runs on it."""
    try:
        options = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(options, key=lambda o: o[0] != socket.AF_INET)
        listener = socket.socket(family, kind, protocol)
    except (OSError, UnicodeError):
        raise OptionError(f"--host {host!r} is no address. Use one such as 127.0.0.1.") from None
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise cannot_listen(host, port, error) from None
    return listener


def allow_many_connections() -> None:
    """The usual 256 or 1,024 open files would run out in a flood, before it could get its 429s."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def cannot_listen(host: str, port: int, error: OSError) -> OptionError:
    option = "--host" if error.errno == errno.EADDRNOTAVAIL else "--port"
    return OptionError(
        f"Cannot listen on {host}:{port}: {error.strerror}. Choose another {option}."
    )
