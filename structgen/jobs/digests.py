"""Digests of what a job depends on. They are stored, so none may change within a format version."""

from __future__ import annotations

import hashlib
import inspect
import json
import os
import re
import stat
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from structgen.documents import Document
from structgen.documents.io.files import STDIN
from structgen.errors import SchemaError
from structgen.extraction.tuned import MANIFEST
from structgen.schemas.schema import Schema

_BLOCK = 2**16
_BLOCKS_SAMPLED = 64
_MODEL_FILES = re.compile(
    r".*\.(safetensors|bin|gguf|pth?|model|jinja)"
    r"|(\w*config|tokenizer|vocab|special_tokens_map|added_tokens|chat_template)\.json"
)
_LIBRARIES = {"pydantic", "pydantic_core", "structgen", *sys.stdlib_module_names}


def of_data(data: object) -> str:
    return _digest([json.dumps(data, default=str).encode()])


def of_document(document: Document) -> tuple[str, str]:
    """A digest of where the document comes from, and one of its id, text and pages."""
    said = (document.id, document.text, document.pages)
    return of_data(document.source)[:8], of_data(said)[:16]


def of_file(path: str) -> str | None:
    """None for what cannot be read twice, or at all."""
    target = sys.stdin.fileno() if path == STDIN else path
    with suppress(OSError):
        if stat.S_ISREG(os.stat(target).st_mode):
            with open(target, "rb", buffering=0, closefd=path != STDIN) as file:
                place = file.tell()  # stdin may have been partly read already
                file.seek(0)
                try:
                    return _digest(iter(lambda: file.read(16 * _BLOCK), b""))
                finally:
                    file.seek(place)
    return None


def of_model(name: str) -> str:
    """A model on disk is known by samples of its huge files, and any other by its name."""
    with suppress(OSError):
        if os.path.isfile(name):
            return _digest(_samples(Path(name)))
        if Path(name, MANIFEST).is_file():
            return of_data([(each, _digest(_samples(Path(name, each)))) for each in _tuned(name)])
        files = sorted(each for each in Path(name).iterdir() if _MODEL_FILES.fullmatch(each.name))
        if files:
            return of_data([(each.name, _digest(_samples(each))) for each in files])
    return name


def _tuned(folder: str) -> list[str]:
    """A tuned folder's files, but not its card, nor hidden ones such as a file manager leaves."""
    paths = (each.relative_to(folder) for each in Path(folder).rglob("*") if each.is_file())
    shown = (each for each in paths if not any(part.startswith(".") for part in each.parts))
    return sorted(each.as_posix() for each in shown if each.suffix != ".md")


def of_schema(schema: Schema) -> str:
    """Its JSON Schema and the code of its validators, wherever they are kept."""
    if isinstance(schema.source, dict | bool):
        return of_data(schema.source)
    from pydantic import TypeAdapter

    parts: list[object] = []
    try:
        with warnings.catch_warnings(action="ignore"):  # about defaults that JSON cannot hold
            parts.append(schema.json_schema)
    except SchemaError:
        parts.append([schema.name, _source(schema.source)])
    with suppress(Exception):  # a type that Pydantic takes only once it has been adapted
        parts += sorted(set(_validators(TypeAdapter(schema.source).core_schema)))
    return of_data(parts)


def of_shape(schema: Schema) -> tuple[str, ...]:
    """What `of_schema` gives for its JSON Schema, and for a type with that and no validators."""
    with suppress(SchemaError), warnings.catch_warnings(action="ignore"):
        return of_data(schema.json_schema), of_data([schema.json_schema])
    return ()


def _validators(core: object) -> Iterator[str]:
    seen: set[int] = set()
    pending = [core]
    while pending:
        node = pending.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, dict):
            pending += node.values()
        elif isinstance(node, list | tuple):
            pending += node
        elif inspect.isfunction(node) or inspect.ismethod(node):
            package = str(node.__module__).partition(".")[0]
            if package not in _LIBRARIES:
                yield _source(node)


def _source(thing: Any) -> str:
    try:
        return inspect.getsource(thing)
    except (OSError, TypeError):
        return ""


def _samples(path: Path) -> Iterator[bytes]:
    size = path.stat().st_size
    yield str(size).encode()
    with path.open("rb") as file:
        for start in range(0, size, max(_BLOCK, size // _BLOCKS_SAMPLED)):
            file.seek(start)
            yield file.read(_BLOCK)


def _digest(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()[:32]
