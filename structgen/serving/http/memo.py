"""Work that many requests ask for at once is done once."""

from __future__ import annotations

import copy
import hashlib
import json
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from structgen.errors import SchemaError

T = TypeVar("T")


class Memo(Generic[T]):
    """An LRU cache keyed by JSON data. It keeps `SchemaError`s too, which cost the most to find."""

    def __init__(self, kept: int = 64) -> None:
        self._kept = kept
        self._known: OrderedDict[bytes, Future[T]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, data: object, make: Callable[[], T]) -> T:
        key, own = hashlib.sha256(json.dumps(data).encode()).digest(), Future[T]()
        with self._lock:
            future = self._known.setdefault(key, own)
            self._known.move_to_end(key)
            if len(self._known) > self._kept:
                self._known.popitem(last=False)
        if future is own:
            try:
                own.set_result(make())
            except SchemaError as error:
                own.set_exception(SchemaError(str(error)))  # without the frames and their data
            except BaseException as error:
                with self._lock:
                    self._known.pop(key, None)
                own.set_exception(error)
        if isinstance(refusal := future.exception(), SchemaError):
            raise copy.copy(refusal)  # or its traceback would grow with every request
        return future.result()
