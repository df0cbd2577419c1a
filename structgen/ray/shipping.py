"""Getting a user's schema to workers that cannot import it.

Ray pickles the code of what `__main__` defines, but only the import path of everything else. A
worker cannot import a schema file, or a module that is only on the driver's machine. So the source
of the user's own modules is sent along.
"""

from __future__ import annotations

import io
import os
import pickle
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Generic, TypeVar

from structgen.errors import OptionError
from structgen.ray.cluster import import_ray

T = TypeVar("T")

_NEVER_SENT = {"__main__", "__mp_main__", "ray", "structgen"}
_INSTALLED = {"site-packages", "dist-packages"}


class Parcel(Generic[T]):
    """Something that is packed in one process and opened in another."""

    def __init__(self, content: T) -> None:
        self._finder = _Finder(_own_modules())
        with _stand_ins(self._finder.parents):
            self._content = _dumps(content)

    def open(self) -> T:
        sys.meta_path.insert(0, self._finder)
        try:
            content: T = pickle.loads(self._content)
        except Exception as error:
            raise OptionError(
                f"A Ray worker cannot rebuild the schema or the options: {_cause(error)}. Give "
                "every machine the packages and files that they use."
            ) from error
        return content


def _dumps(content: object) -> bytes:
    pickler, packed = import_ray("ray.cloudpickle").CloudPickler, io.BytesIO()
    try:
        pickler(packed).dump(content)
    except Exception as error:
        raise OptionError(
            f"The schema or an option cannot be sent to Ray's workers: {_cause(error)}. Open "
            "files and connections inside the functions that use them."
        ) from error
    return packed.getvalue()


@dataclass
class _Source(SourceLoader):
    path: str
    code: bytes

    def get_filename(self, name: str | None = None) -> str:
        return self.path

    def get_data(self, path: str) -> bytes:
        return self.code if path == self.path else Path(path).read_bytes()


class _Finder(MetaPathFinder):
    def __init__(self, sources: dict[str, _Source]) -> None:
        self._sources = sources
        above = {name.rsplit(".", up)[0] for name in sources for up in range(name.count(".") + 1)}
        self.parents = above - sources.keys()  # packages that have no file, or were never run

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._sources:
            return spec_from_loader(name, self._sources[name])
        if name in self.parents:
            return PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=True)
        return None


def _own_modules() -> dict[str, _Source]:
    """Those that are loaded, and belong neither to Python nor to an installed package."""
    library = sysconfig.get_path("stdlib") + os.sep
    sources = {}
    for name, module in list(sys.modules.items()):
        if type(module) is not ModuleType or name.partition(".")[0] in _NEVER_SENT:
            continue
        path = vars(module).get("__file__")
        if not isinstance(path, str) or not path.endswith(".py") or module.__name__ != name:
            continue
        if not path.startswith(library) and _INSTALLED.isdisjoint(path.split(os.sep)):
            with suppress(OSError):
                sources[name] = _Source(path, Path(path).read_bytes())
    return sources


@contextmanager
def _stand_ins(packages: set[str]) -> Iterator[None]:
    """Empty parent packages for a schema file that was loaded by path. pickle imports them."""
    missing = packages - sys.modules.keys()
    sys.modules.update({name: ModuleType(name) for name in missing})
    try:
        yield
    finally:
        for name in missing:
            del sys.modules[name]


def _cause(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".")[:300]
