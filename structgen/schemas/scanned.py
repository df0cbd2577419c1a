"""What `Partial` has scanned: open containers and finished values, as immutable linked lists."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from structgen.schemas.shape import Json

Path: TypeAlias = tuple[str | int, ...]


@dataclass(slots=True, eq=False, repr=False)
class Frame:
    """An open array or object, as it was at one moment."""

    parent: Frame | None
    is_object: bool
    start: int
    depth: int
    length: int = 0  # finished children
    last: Value | None = None
    key: str | None = None  # of the member being written, once its closing quote is there
    key_start: int = 0
    inner_path: Path | None = None  # what `path_in` gave

    @property
    def path(self) -> Path:
        """Where this container stands."""
        return path_in(self.parent)

    @property
    def children(self) -> list[Value]:
        return _chain(self.last)

    def named(self, key: str, start: int) -> Frame:
        return Frame(self.parent, True, self.start, self.depth, self.length, self.last, key, start)

    def after(self, child: Value) -> Frame:
        return Frame(self.parent, self.is_object, self.start, self.depth, self.length + 1, child)


@dataclass(slots=True, eq=False, repr=False)
class Value:
    """A finished value. `data` is shared between states: read it, never change it."""

    frame: Frame | None  # its container just before it ended; None for the whole text
    start: int
    end: int
    data: Json
    raw: bytes = b""  # a scalar's text
    last: Value | None = None  # a container's last child
    notes: dict[Any, Any] | None = None  # for readers to cache what they work out about it

    @property
    def path(self) -> Path:
        return path_in(self.frame)

    @property
    def pointer(self) -> str:
        return to_pointer(self.path)

    @property
    def key(self) -> str | None:
        """Its name, if it is an object's member. The member starts at `frame.key_start`."""
        return self.frame.key if self.frame else None

    @property
    def siblings(self) -> list[Value]:
        """The values before it in its container."""
        return self.frame.children if self.frame else []

    @property
    def children(self) -> list[Value]:
        return _chain(self.last)


def to_pointer(path: Iterable[str | int]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def unescaped(step: str) -> str:
    """The key that one step of a pointer stands for."""
    return step.replace("~1", "/").replace("~0", "~")


def path_in(frame: Frame | None) -> Path:
    if frame is None:
        return ()
    if frame.inner_path is None:
        steps: list[str | int] = []
        outer: Frame | None = frame
        while outer:
            steps.append((outer.key or "") if outer.is_object else outer.length)
            outer = outer.parent
        frame.inner_path = tuple(reversed(steps))
    return frame.inner_path


def _chain(last: Value | None) -> list[Value]:
    values = []
    while last and last.frame:
        values.append(last)
        last = last.frame.last
    return values[::-1]
