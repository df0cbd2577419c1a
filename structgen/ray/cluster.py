"""Starting a private Ray, or joining the cluster that the user has named."""

from __future__ import annotations

import logging
import os
import re
import secrets
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from structgen.errors import OptionError
from structgen.extras import import_extra
from structgen.ray import internals

LOCAL = "local"

_HOST_AND_PORT = re.compile(r"(?:ray://)?(?P<host>[\w.-]+|\[[0-9a-fA-F:.]+\]):(?P<port>[0-9]{1,5})")
_LOOPBACK = ("localhost", "127.0.0.1")
_CONNECT_SECONDS = 5

# Ray has no arguments for these. It reads them on import, and its processes inherit them.
_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run` it would upload the working directory
}
_ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # despite its name, on any system
# A token keeps this machine's other users out. Ray would otherwise leave one in the home folder.
_PRIVATE = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
_IMPATIENT = {"RAY_NUM_REDIS_GET_RETRIES": "1", "RAY_py_gcs_connect_timeout_s": "10"}


def import_ray(module: str = "ray") -> Any:
    return import_extra(module, "ray", "Running on Ray", OptionError)


def is_address(text: str) -> bool:
    match = _HOST_AND_PORT.fullmatch(text)
    return text in (LOCAL, "auto") or (match is not None and 0 < int(match["port"]) < 2**16)


@contextmanager
def connected(address: str, *, cpus: int | None = None) -> Iterator[None]:
    """A private Ray has at least `cpus` cores. A connection that exists is used as it is."""
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    variables = dict(_ALWAYS)
    if address == LOCAL:
        variables |= _ON_LOOPBACK | _PRIVATE
    else:
        variables |= {name: os.environ.get(name, value) for name, value in _IMPATIENT.items()}
    if match := _HOST_AND_PORT.fullmatch(address):
        _knock(address, match["host"].strip("[]"), int(match["port"]))
        variables |= _ON_LOOPBACK if match["host"] in _LOOPBACK else {}

    with _environment(variables), ExitStack() as stack:
        ray = import_ray()
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            with _stdout_kept_clear(), _termination_kept():
                _start(ray, cpus) if address == LOCAL else _join(ray, address)
        yield


def _start(ray: Any, cpus: int | None) -> None:
    try:
        with internals.kept_to_this_machine():
            cores = max(cpus or 1, internals.detected_cores())
            # With no TPUs, because Ray would ask a cloud's metadata address about any it found.
            _init(ray, LOCAL, num_cpus=cores, resources={"TPU": 0}, include_dashboard=False)
    except Exception as error:
        raise OptionError(
            f"Ray cannot start on this machine: {_cause(error)}. Try again when it is less busy, "
            "or set $RAY_TMPDIR to a short path with free space."
        ) from error


def _join(ray: Any, address: str) -> None:
    try:
        _init(ray, address)
    except Exception as error:
        refusal = f"Ray at {address} cannot be joined: {_cause(error)}."
        if isinstance(error, ConnectionError):  # Ray's other errors name their own fix
            refusal += (
                " Use the address that `ray start --head` printed, on a machine of that cluster; "
                "from outside, use ray://HOST:10001."
            )
        raise OptionError(refusal) from error


def _init(ray: Any, address: str, **options: Any) -> None:
    ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **options)


def _knock(address: str, host: str, port: int) -> None:
    """Fail at once if nothing listens there. Ray itself would keep trying for many minutes."""
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).lower()
        raise OptionError(
            f"Ray at {address} cannot be reached: {reason}. Check the address, or start a cluster "
            "there with `ray start --head`; --ray alone uses this machine."
        ) from None


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def _stdout_kept_clear() -> Iterator[None]:
    """Point stdout at stderr. Ray's native code prints, and its children would hold a pipe open."""
    with ExitStack() as stack:
        with suppress(OSError):
            stdout = os.dup(1)
            stack.callback(os.close, stdout)
            stack.callback(os.dup2, stdout, 1)
            os.dup2(2, 1)
        yield


@contextmanager
def _termination_kept() -> Iterator[None]:
    """Ray takes over SIGTERM. A job should end in the same way with it and without it."""
    before = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if before is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, before)


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:600].rstrip(".") or type(error).__name__
