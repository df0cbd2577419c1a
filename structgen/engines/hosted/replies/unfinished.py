"""A reply that has not ended: what of it is final already, and how it is closed."""

from __future__ import annotations

from collections.abc import Mapping

from structgen.engines.hosted.replies.reading import (
    Container,
    Parts,
    Reader,
    Reading,
    deepest,
    joined,
    shape_at,
)
from structgen.schemas.closing import Closer
from structgen.schemas.closing.layout import options
from structgen.schemas.partial import Frame, Partial, Position, split_string
from structgen.schemas.shape import Array, Enum, Number, Object, Shape
from structgen.schemas.spelling import Unspellable, identity, pointer_to, spell_string


class Unfinished:
    """`frames` are the open containers, outermost first; `scalar` is the open value inside."""

    def __init__(self, reader: Reader, frames: list[Frame], scalar: str) -> None:
        self._reader = reader
        self._frames = frames
        self._scalar = scalar
        self._known: dict[tuple[Container, int], Reading | Unspellable] = {}

    def settled(self, shape: Shape, level: int = 0, at: str = "") -> str:
        """The text that will begin the value however the reply goes on, if it stays valid."""
        if level == len(self._frames):
            is_text = self._scalar.startswith('"') and not any(
                isinstance(option, Number) and option.quoted for option in options(shape)
            )
            fits = is_text and Closer(shape, self._reader.document).ending(self._scalar.encode())
            return self._scalar if fits else ""
        frame = self._frames[level]
        fitting = self._containers(shape, frame)
        if len(fitting) != 1 or len(self._constants(shape)):
            return ""  # the order of its keys depends on which it turns out to be
        (option,) = fitting
        parts = self._reader.parts(option, frame.children, at)
        texts = {step: part.text for step, part in parts.items()}
        step = self._open_step(level, parts)
        if step is not None:
            texts[step] = self.settled(shape_at(option, step, at), level + 1, pointer_to(at, step))
        said = {child.key for child in frame.children}
        kept = {}
        for place in _order(option, texts):
            if texts.get(place):
                kept[place] = texts[place]
            if place == step or (place not in texts and place not in said):
                break  # a server may write the missing key later
        return _begun(option, kept) if kept else ""

    def closed(self, shape: Shape, level: int = 0, at: str = "") -> Reading:
        """A valid value that keeps all that was said. Raises `Unspellable` if there is none."""
        if level == len(self._frames):
            return self._ended(shape, self._scalar, at)
        outcomes = []
        for option in self._containers(shape, self._frames[level]):
            if (option, level) not in self._known:
                try:
                    self._known[option, level] = self._container(option, level, at)
                except Unspellable as failure:
                    self._known[option, level] = failure
            outcomes.append(self._known[option, level])
        if readings := [each for each in outcomes if isinstance(each, Reading)]:
            return min(readings, key=lambda reading: len(reading.cut))
        if self._constants(shape):
            return self._ended(shape, "", at)
        kind = "an object" if self._frames[level].is_object else "an array"
        failures = [each for each in outcomes if isinstance(each, Unspellable)]
        raise deepest(failures or [Unspellable(at, f"{kind} is not allowed")])

    def _container(self, shape: Container, level: int, at: str) -> Reading:
        parts = self._reader.parts(shape, self._frames[level].children, at)
        if (step := self._open_step(level, parts)) is not None:
            last = self.closed(shape_at(shape, step, at), level + 1, pointer_to(at, step))
            is_set = isinstance(shape, Array) and shape.unique
            if not (is_set and identity(last.data) in {identity(p.data) for p in parts.values()}):
                parts[step] = last
        for member in shape.properties if isinstance(shape, Object) else ():
            if member.required and member.name not in parts:
                parts[member.name] = self._ended(member.shape, "", pointer_to(at, member.name))
        texts = {step: parts[step].text for step in _order(shape, parts) if step in parts}
        begun = _begun(shape, texts)
        # The space tells the closer that a last number is whole.
        ending = Closer(shape, self._reader.document).ending(f"{begun} ".encode())
        if ending is None:
            raise Unspellable(at, "it has more members than the schema allows")
        cut = (at + pointer for pointer in ending.cut)
        return joined(begun + ending.text.decode(), parts.values(), cut)

    def _ended(self, shape: Shape, begun: str, at: str) -> Reading:
        ending = Closer(shape, self._reader.document).ending(begun.encode())
        if ending is None:
            raise Unspellable(at, "it was cut off, and no valid value begins like it")
        cut = tuple(at + pointer for pointer in ending.cut or ("",))
        return Reading(begun + ending.text.decode(), cut=cut)

    def _open_step(self, level: int, parts: Parts) -> str | int | None:
        frame = self._frames[level]
        if frame.is_object:
            return None if frame.key in parts else frame.key
        return len(parts) if self._scalar or level + 1 < len(self._frames) else None

    @staticmethod
    def _containers(shape: Shape, frame: Frame) -> list[Container]:
        return [
            option
            for option in options(shape)
            if isinstance(option, Array | Object) and isinstance(option, Object) == frame.is_object
        ]

    @staticmethod
    def _constants(shape: Shape) -> list[object]:
        enums = (option for option in options(shape) if isinstance(option, Enum))
        return [value for each in enums for value in each.values if isinstance(value, list | dict)]


def open_scalar(partial: Partial) -> str:
    """The value being written, respelt, and without half an escape or character."""
    if partial.position is Position.IN_STRING:
        text = split_string(partial.pending)[0]
        return spell_string(text)[:-1] if text else ""
    is_bare = partial.position in (Position.IN_NUMBER, Position.IN_LITERAL)
    return partial.pending.decode() if is_bare else ""


def _order(shape: Container, members: Mapping[str | int, object]) -> list[str | int]:
    declared = [member.name for member in shape.properties] if isinstance(shape, Object) else []
    return list(dict.fromkeys([*declared, *members]))


def _begun(shape: Container, texts: Mapping[str | int, str]) -> str:
    if isinstance(shape, Array):
        return "[" + ", ".join(texts.values())
    return "{" + ", ".join(f"{spell_string(str(key))}: {text}" for key, text in texts.items())
