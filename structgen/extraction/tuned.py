"""A tuned folder: what `tune` writes, and what every door takes as a model."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from structgen.engines import Engine
from structgen.engines.loading import (
    TUNED_MANIFEST,
    TUNING_FOLDER,
    Model,
    check_finished,
    model_name,
)
from structgen.errors import ModelError, SchemaError
from structgen.schemas.differences import differences
from structgen.schemas.schema import Schema
from structgen.schemas.shape import Shape
from structgen.schemas.storing import ShapeTable, StoredSchema, shape_from, shape_table

StudentName: TypeAlias = Literal["encoder", "lora", "examples"]

MANIFEST = TUNED_MANIFEST
WORK_FOLDER = TUNING_FOLDER
CONTENTS = "contents.json"  # what a run put into the folder, and so what the next may remove
FOLDER_VERSION = 1

_TYPES: dict[str, Any] = {
    "student": str,
    "base": str,
    "schema_name": str,
    "instructions": str | None,
    "holds_texts": bool,
    "json_schema": dict,
    "shape": list | None,
}
_DIFFERENCES_SHOWN = 8


@dataclass(frozen=True, kw_only=True)
class TunedFolder:
    """The manifest. The student's own files, the calibration and the card lie beside it."""

    path: Path
    student: StudentName
    base: str  # the model that the student started from
    schema_name: str
    instructions: str | None
    holds_texts: bool  # whether labelled texts can be read from it
    json_schema: dict[str, Any]
    # What the student learnt to write. Without it, that is what `json_schema` reads as.
    shape: ShapeTable | None = field(default=None, repr=False)

    @classmethod
    def for_task(
        cls,
        path: Path,
        schema: Schema,
        *,
        student: StudentName,
        base: str,
        instructions: str | None,
        holds_texts: bool,
    ) -> TunedFolder:
        json_schema: dict[str, Any] = {"title": schema.name}
        with suppress(SchemaError):  # some types have none, and the shape is enough to run on
            json_schema = schema.json_schema
        return cls(
            path=Path(path),
            student=student,
            base=base,
            schema_name=schema.name,
            instructions=instructions,
            holds_texts=holds_texts,
            json_schema=json_schema,
            shape=_table(schema),
        )

    @classmethod
    def find(cls, model: object) -> TunedFolder | None:
        """None if `model` is anything but a tuned folder. Raises if it is one that cannot run."""
        if not isinstance(model, str | os.PathLike) or not os.path.isdir(model):
            return None
        path = Path(model)
        check_finished(path)
        if not os.path.lexists(path / MANIFEST):
            return None
        return cls(path=path, **_read(path))

    def write(self) -> None:
        """In one step, because the manifest marks a folder as finished."""
        stated = {each.name: getattr(self, each.name) for each in fields(self)[1:]}
        partial = self.path / f"{MANIFEST}.partial"
        partial.write_text(json.dumps({"format_version": FOLDER_VERSION} | stated, indent=2) + "\n")
        partial.replace(self.path / MANIFEST)

    @property
    def writes_tokens(self) -> bool:
        """Whether a language model writes its answers, under a parser and within a budget."""
        return self.student != "encoder"

    @property
    def takes_locale(self) -> bool:
        """A student that was trained has learnt from its labels how to read amounts and dates."""
        return self.student == "examples"

    @cached_property
    def schema(self) -> Schema:
        """For a caller who gives none. Its values are plain data."""
        source = self.json_schema if self.shape is None else self._stored()
        try:
            return Schema(source, name=self.schema_name)
        except (SchemaError, ValueError) as error:
            raise _damaged(self.path, f"its schema cannot be read ({error})") from None

    def fit(self, given: Schema) -> Schema:
        """`given` as the validator, with the shape that the student learnt.

        Raises if `given` is another schema.
        """
        table = _table(given)
        if table == self.shape:
            return given
        learnt, shape = self.schema.shape, shape_from(table)
        found = [differences(shape, learnt)]
        found += (differences(*pair) for pair in self._as_json_schemas(given))
        if differing := min(found, key=len):
            named = [f"{each.field or 'the value'} {each.how}" for each in differing]
            if (more := len(named) - _DIFFERENCES_SHOWN) > 0:
                named[_DIFFERENCES_SHOWN:] = [f"and {more} more"]
            raise SchemaError(
                f"{self.path} was tuned for another schema. In this {given.name}, "
                f"{'; '.join(named)}. Leave out the schema to use the folder's own, or tune again."
            )
        if given.follows_clock:
            return given
        return Schema(self._stored(given.source), name=given.name)

    def _stored(self, judge: object = None) -> StoredSchema:
        table = _table(self.schema) if self.shape is None else self.shape
        return StoredSchema(self.json_schema, table, judge)

    def _as_json_schemas(self, given: Schema) -> Iterator[tuple[Shape, Shape]]:
        """A type and its JSON Schema are one schema, though a decimal, say, differs in shape."""
        with suppress(SchemaError):
            if isinstance(given.source, dict):
                yield given.shape, Schema(self.json_schema).shape
            else:
                yield Schema(given.json_schema).shape, self.schema.shape


def tuned_folder(model: Model) -> TunedFolder | None:
    return None if isinstance(model, Engine) else TunedFolder.find(model_name(model))


def _table(schema: Schema) -> ShapeTable:
    return shape_table(schema.shape, follows_clock=schema.follows_clock)


def _read(path: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
    except OSError as error:
        raise ModelError(f"{path / MANIFEST} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise _damaged(path, "it is not JSON") from None
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    if type(version) is not int or version < 1:
        raise _damaged(path, "it has no format_version")
    if version > FOLDER_VERSION:
        raise ModelError(
            f"{path} was tuned by a newer structgen: its format is {version}, and this one reads "
            f"{FOLDER_VERSION}. Upgrade structgen, or tune again."
        )
    for name, kind in _TYPES.items():
        if not isinstance(manifest.get(name), kind):
            raise _damaged(path, f"its {name} is missing or of the wrong type")
    if manifest["student"] not in (known := get_args(StudentName)):
        raise ModelError(
            f"{path} holds the student {manifest['student'][:40]!r}, and this structgen knows "
            f"{', '.join(known)}. Upgrade structgen, or tune again."
        )
    return {name: manifest.get(name) for name in _TYPES}


def _damaged(path: Path, cause: str) -> ModelError:
    return ModelError(
        f"{path / MANIFEST} is damaged: {cause}. Copy the folder anew, or tune again."
    )
