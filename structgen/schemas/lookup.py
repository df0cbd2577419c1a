"""Finding a schema by the name that a person types."""

from __future__ import annotations

import difflib
import hashlib
import importlib
import json
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any, get_origin

from structgen.errors import SchemaError
from structgen.schemas.schema import Schema

_LOCAL_FILE = Path("schemas.py")


def find_schema(name: str) -> Schema:
    """`file.py:Class`, `module:Class`, `schema.json`, or a name in ./schemas.py or built in."""
    where, _, attribute = name.rpartition(":")
    if name.lower().endswith(".json"):
        return _from_json(Path(name).expanduser())
    if name.endswith(".py"):
        known = _names(_run_file(Path(name).expanduser()))
        raise SchemaError(f"Name the class too, as in {name}:{known[-1] if known else 'Class'}.")
    if where.endswith(".py"):
        return _member(_run_file(Path(where).expanduser()), attribute, where)
    if where and all(part.isidentifier() for part in where.split(".")):
        return _member(_import(where), attribute, where)
    if not name.isidentifier() and Path(name).name and os.path.exists(Path(name)):
        return _from_json(Path(name))
    return _by_bare_name(name)


def _by_bare_name(name: str) -> Schema:
    from structgen.schemas.builtin import BUILT_IN

    known = list(BUILT_IN)
    if _LOCAL_FILE.is_file():
        module = _run_file(_LOCAL_FILE)
        if hasattr(module, name):
            return _member(module, name, str(_LOCAL_FILE))
        known = _names(module) + known
    if name in BUILT_IN:
        return Schema.of(BUILT_IN[name])
    raise SchemaError(
        f"There is no schema named {name[:80]!r}. {_suggestion(name, known)}"
        "Your own can be given as file.py:Class, module:Class or schema.json."
    )


def _from_json(path: Path) -> Schema:
    try:
        source = json.loads(_read(path))  # from bytes, it detects a BOM, UTF-16 and UTF-32
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise SchemaError(f"{path} is not valid JSON: {error.msg} ({place}).") from None
    except (ValueError, RecursionError) as error:
        raise SchemaError(f"{path} cannot be read as JSON: {error}.") from None
    if not isinstance(source, dict | bool):
        raise SchemaError(f'{path} must hold a JSON Schema, such as {{"type": "object", ...}}.')
    titled = isinstance(source, dict) and "title" in source
    try:
        return Schema(source, name=None if titled else path.stem)
    except SchemaError as error:
        raise SchemaError(f"{path}: {error}") from None


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        beside = [str(other) for other in path.parent.glob(f"*{path.suffix}")]
        nearest = _nearest(str(path), beside) or "Check the path."
        raise SchemaError(f"The schema file {path} does not exist. {nearest}") from None
    except OSError as error:
        raise SchemaError(f"The schema file {path} cannot be read: {error.strerror}.") from None


def _run_file(path: Path) -> ModuleType:
    source, file = _read(path), path.resolve()
    # The module's name has a digest of the text: it hides no real module, and edits are rerun.
    digest = hashlib.sha256(bytes(file) + source).hexdigest()[:12]
    root, package = file.parent, ""
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, package = root.parent, f"{root.name}.{package}".rstrip(".")
    name = f"{package}._schemas_{digest}".lstrip(".")
    if name in sys.modules:
        return sys.modules[name]
    module = ModuleType(name)
    module.__file__, module.__package__ = str(file), package
    sys.modules[name] = module  # annotations that are strings are resolved through it
    try:
        with _running(str(path), root, file.parent):
            exec(compile(source, str(file), "exec", dont_inherit=True), vars(module))
    except SchemaError:
        del sys.modules[name]
        raise
    return module


def _import(name: str) -> ModuleType:
    with _running(name, Path.cwd()):
        return importlib.import_module(name)


@contextmanager
def _running(where: str, *folders: Path) -> Iterator[None]:
    """Run the user's code. It can import from `folders`, and what it prints goes to stderr."""
    added = [str(folder) for folder in dict.fromkeys(folders)]
    sys.path[:0] = added
    importlib.invalidate_caches()
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).name == Path(where).name]
        line = f", line {own[-1].lineno}" if own else ""
        cause = " ".join(str(error).partition("\n\n")[0].split())
        raise SchemaError(f"Cannot load {where}{line}: {type(error).__name__}: {cause}") from error
    finally:
        for folder in added:
            if folder in sys.path:
                sys.path.remove(folder)


def _member(module: ModuleType, attribute: str, where: str) -> Schema:
    found: Any = module
    for step in attribute.split("."):
        if not hasattr(found, step):
            advice = _suggestion(attribute, _names(module)) or "It defines no class."
            raise SchemaError(f"{where} has no schema named {attribute!r}. {advice.strip()}")
        found = getattr(found, step)
    return Schema.of(found)


def _names(module: ModuleType) -> list[str]:
    """The types that a module defines or exports."""
    exported = list(getattr(module, "__all__", []))
    return exported or [
        name
        for name, value in vars(module).items()
        if not name.startswith("_")
        and (value.__module__ == module.__name__ if isinstance(value, type) else get_origin(value))
    ]


def _suggestion(name: str, known: list[str]) -> str:
    if nearest := _nearest(name, known):
        return f"{nearest} "
    return f"Choose from {', '.join(list(dict.fromkeys(known))[:12])}. " if known else ""


def _nearest(name: str, known: Iterable[str]) -> str:
    spellings = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(name.lower(), spellings, n=1)
    return f"Did you mean {spellings[close[0]]}?" if close else ""
