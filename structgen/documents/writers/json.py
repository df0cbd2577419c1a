"""Records become JSON. Also what all writers have in common."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeAlias

Record: TypeAlias = Mapping[str, Any]
Send: TypeAlias = Callable[[bytes], None]

# JSON allows these unescaped, but a terminal acts on the controls, some programs end a line at the
# separators, and UTF-8 cannot hold a lone surrogate.
_BETTER_ESCAPED = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def encode_json(data: object, indent: int | None = None) -> bytes:
    text = json.dumps(data, ensure_ascii=False, indent=indent)
    return _BETTER_ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode()


class Writer(Protocol):
    """Sends each record whole, as soon as it has it."""

    def write(self, record: Record) -> None: ...

    def close(self) -> None:
        """Make what was sent a complete file, also after an interruption."""


class JsonLinesWriter:
    def __init__(self, send: Send, begun: bool = False) -> None:
        self._send = send

    def write(self, record: Record) -> None:
        self._send(encode_json(record) + b"\n")

    def close(self) -> None:
        pass


class JsonArrayWriter:
    def __init__(self, send: Send, begun: bool = False) -> None:
        self._send = send
        self._begun = begun

    def write(self, record: Record) -> None:
        self._send((b",\n" if self._begun else b"[\n") + encode_json(record))
        self._begun = True

    def close(self) -> None:
        if self._begun:
            self._send(b"\n]\n")


class ValueWriter(JsonLinesWriter):
    """The value alone, for one plain document."""

    def write(self, record: Record) -> None:
        if record["status"] != "failed":
            self._send(encode_json(record["value"], indent=2) + b"\n")
