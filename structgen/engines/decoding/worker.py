"""The one thread that steps a scheduler, so that all callers share its batches."""

from __future__ import annotations

import atexit
import gc
import os
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, Protocol, TypeVar

from structgen.engines.decoding.scheduler import as_structgen_error
from structgen.errors import ModelError

IDLE_SECONDS = 10.0  # then the thread ends, and an engine that nobody holds can be collected
_YOUNG_OBJECTS = 100_000

T = TypeVar("T")
T_contra = TypeVar("T_contra", contravariant=True)


class Stepped(Protocol[T_contra]):
    """What a worker needs of a scheduler."""

    @property
    def idle(self) -> bool: ...
    def add(self, sequence: T_contra, /) -> None: ...
    def step(self) -> None: ...
    def abandon(self, error: BaseException) -> None: ...
    def forget(self) -> None: ...


class Worker(Generic[T]):
    def __init__(self, scheduler: Stepped[T]) -> None:
        self._scheduler = scheduler
        self._inbox: list[T] = []
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._stopping = False
        self._process = os.getpid()
        _WORKERS.add(self)

    def submit(self, sequences: Iterable[T]) -> None:
        self._leave_parent()
        with self._changed:
            if self._stopping:
                raise ModelError("The engine has been closed. Load the model again.")
            self._inbox.extend(sequences)
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._work, name="structgen", daemon=True)
                self._thread.start()
            self._changed.notify()

    def stop(self) -> None:
        """Finish the pass in progress and fail what is unfinished."""
        self._leave_parent()
        with self._changed:
            self._stopping = True
            thread = self._thread
            self._changed.notify()
        if thread is not None and thread is not threading.current_thread():
            thread.join()

    def _leave_parent(self) -> None:
        """A fork copies no thread, but it copies the locks and the half-done step of one."""
        if self._process != os.getpid():
            self._changed, self._thread = threading.Condition(), None
            self._process = os.getpid()
            with self._changed:
                self._inbox = []
                self._scheduler.forget()

    def _work(self) -> None:
        with _rare_collections():
            while self._collect():
                try:
                    self._scheduler.step()
                except BaseException as error:  # nobody may be left waiting for ever
                    self._scheduler.abandon(as_structgen_error(error))

    def _collect(self) -> bool:
        """Hand new sequences to the scheduler. False when the thread should end."""
        with self._changed:
            if self._scheduler.idle:
                self._changed.wait_for(lambda: self._inbox or self._stopping, IDLE_SECONDS)
            for sequence in self._inbox:
                self._scheduler.add(sequence)
            self._inbox.clear()
            if not (self._stopping or self._scheduler.idle):
                return True
            if not self._stopping:  # while stopping, `stop` needs the thread to wait for
                self._thread = None
                return False
        self._scheduler.abandon(ModelError("The engine was closed before this request ended."))
        return False


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Python looks for cycles after every few hundred new objects, and so often walks all of torch.

    A batch holds many thousands, which are freed without its help. That took a quarter of the time.
    """
    young, *older = gc.get_threshold()
    is_usual = 0 < young < _YOUNG_OBJECTS
    if is_usual:
        gc.set_threshold(_YOUNG_OBJECTS, *older)
    try:
        yield
    finally:
        if is_usual and gc.get_threshold()[0] == _YOUNG_OBJECTS:
            gc.set_threshold(young, *older)


_WORKERS: weakref.WeakSet[Worker[Any]] = weakref.WeakSet()


@atexit.register
def _stop_all() -> None:
    # A daemon thread that is inside native code when the interpreter ends aborts the process.
    for worker in list(_WORKERS):
        worker.stop()
