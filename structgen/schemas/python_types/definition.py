"""A Python type as a schema: Pydantic validates it, and its core schema gives the shape."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from structgen.errors import SchemaError
from structgen.schemas.limits import check_shape, too_deep
from structgen.schemas.pruning import prune
from structgen.schemas.pydantic_internals import Core
from structgen.schemas.python_types import records
from structgen.schemas.python_types.dumping import Dumper
from structgen.schemas.python_types.gaps import GapValidator
from structgen.schemas.python_types.place import Findings, Place
from structgen.schemas.python_types.reader import Reader
from structgen.schemas.python_types.typed_dicts import backported
from structgen.schemas.quote import QUOTE_KEYWORD, Quote
from structgen.schemas.shape import Json, Shape, quotes_in
from structgen.schemas.spelling import pointer_to


class PythonType:
    def __init__(self, source: Any) -> None:
        self.name = _name(source)
        findings, reader = Findings(), Reader()
        try:
            self._adapter = _adapter(source, self.name)
            self._core: Core = self._adapter.core_schema
            shape = reader.read(self._core, Place(self.name, findings))
            self.shape = _checked(shape, reader, self.name)
        except RecursionError:
            raise too_deep() from None
        self._dumper = Dumper(reader.definitions)
        self._gaps = GapValidator(reader.definitions, reader.shapes)
        self.description = records.description(self._core) or records.docstring(source)
        self.follows_clock = findings.follows_clock
        self.may_refuse = findings.may_refuse

    def json_schema(self) -> dict[str, Any]:
        try:
            return self._adapter.json_schema()
        except Exception as error:
            raise SchemaError(f"{self.name} has no JSON Schema: {_summary(error)}") from error

    def validate(self, text: str) -> tuple[Any, list[tuple[str, str]]]:
        return _outcome(self._adapter.validate_json, text)

    def validate_with_gaps(self, text: str) -> tuple[Any, list[tuple[str, str]]]:
        return _outcome(lambda text: self._gaps.validate(self._core, {}, json.loads(text)), text)

    def to_json(self, value: Any) -> Json:
        return self._dumper.dump(self._core, value, {})


def _outcome(validate: Callable[[str], Any], text: str) -> tuple[Any, list[tuple[str, str]]]:
    try:
        return validate(text), []
    except ValidationError as error:
        details = error.errors(include_url=False)
        data = _loaded(text)
        return None, list(dict.fromkeys((_pointer(data, at), at["msg"]) for at in details))
    except Exception as error:  # Pydantic passes on all but a validator's ValueError
        return None, [("", f"A validator raised {type(error).__name__}: {error}")]


def _adapter(source: Any, name: str) -> TypeAdapter[Any]:
    try:
        try:
            return _finished(source)
        except PydanticUserError as error:
            if error.code != "typed-dict-version":
                raise
        return _finished(backported(source))
    except RecursionError:
        raise
    except Exception as error:
        raise SchemaError(f"Pydantic cannot use {name} as a schema: {_summary(error)}") from error


def _finished(given_type: Any) -> TypeAdapter[Any]:
    """Resolves forward references, or raises the error that names the one that is undefined."""
    if hasattr(given_type, "model_rebuild"):
        given_type.model_rebuild()
    adapter: TypeAdapter[Any] = TypeAdapter(given_type)
    adapter.rebuild(raise_errors=True)
    return adapter


def _checked(shape: Shape, reader: Reader, name: str) -> Shape:
    for place, part in reader.quotes:
        if not quotes_in(part):
            raise place.error("only a string can be a quote", f"Remove {QUOTE_KEYWORD}")
    pruned = prune(shape)
    if pruned is None:
        for place, leaf in reader.leaves:
            if prune(leaf) is None:
                raise place.error("no value meets all of its constraints", "Loosen one of them")
        raise SchemaError(
            f"{name} has no finite value: it must contain itself, or more distinct items than "
            "exist. Make the recursive field optional, or lower min_length."
        )
    check_shape(pruned)
    return pruned


def _name(source: Any) -> str:
    origin = get_origin(source)
    if source is Quote:
        return "Quote"
    if origin is Annotated:
        return _name(get_args(source)[0])
    if origin is None:
        return str(getattr(source, "__name__", None) or repr(source)[:60])
    text = re.sub(r"(?<=[\[ ])(\w+\.|<locals>\.)+(?=\w)|^(\w+\.)+", "", repr(source))
    return text if len(text) <= 60 else str(getattr(origin, "__name__", "Value"))


def _summary(error: Exception) -> str:
    text = str(getattr(error, "message", error)).partition("\n\n")[0]
    return " ".join(text.split()) or type(error).__name__


def _loaded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _pointer(data: Any, error: ErrorDetails) -> str:
    """Pydantic's locations also name the members of unions, which are no part of the data."""
    pointer = ""
    for count, step in enumerate(error["loc"], 1):
        in_list = isinstance(data, list) and isinstance(step, int) and abs(step) < len(data)
        if in_list or (isinstance(data, dict) and step in data):
            data, pointer = data[step], pointer_to(pointer, step)
        elif error["type"] == "missing" and count == len(error["loc"]):
            pointer = pointer_to(pointer, step)
    return pointer
