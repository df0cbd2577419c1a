"""A stream of documents over Ray actors: lazy, in input order, and whole when a worker dies.

A Ray `Dataset` cannot be fed from an iterator, so this uses actors directly. All that happens (a
document comes, a worker answers or dies) is queued, and handled in turn on the pool's own thread.
"""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from structgen.batching.stalling import Stalling
from structgen.batching.window import in_order
from structgen.batching.work import OneStep
from structgen.documents import Document
from structgen.errors import StructgenError
from structgen.extraction.result import Result
from structgen.ray import deaths
from structgen.ray.cluster import import_ray
from structgen.ray.placement import Placement
from structgen.ray.worker import Setup, Worker

_BATCHES_FOR_A_WORKER = 2  # so that a freed place is filled at once
_CHARACTERS_PER_PLACE = 2000  # a long document takes many places in a batch
_PATIENCE_SECONDS = 60

_log = logging.getLogger("structgen")


@dataclass(eq=False)
class _Entry:
    document: Document
    deaths: int = 0
    future: Future[Result[Any]] = field(default_factory=Future)

    @property
    def places(self) -> int:
        return 1 + len(self.document.text) // _CHARACTERS_PER_PLACE


@dataclass(eq=False)
class _Seat:
    """A worker, and then those that replace it."""

    actor: Any = None
    batch_size: int = 0  # of the last worker that loaded here
    places: int = 0  # none while it loads
    running: dict[_Entry, int] = field(default_factory=dict)  # with the places that each takes
    taken: int = 0
    failed_starts: int = 0


class Pool:
    def __init__(self, setup: Setup, placement: Placement) -> None:
        self._ray = import_ray()
        self._setup = self._ray.put(setup)
        options = placement.actor_options()
        self._actors = self._ray.remote(
            **options, scheduling_strategy="SPREAD", max_concurrency=100_000
        )(Worker)
        self._seats = [_Seat() for _ in range(placement.workers)]
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._waiting: deque[_Entry] = deque()
        self._fatalities = deaths.Fatalities()
        self._is_ready: Future[None] = Future()  # a worker has loaded its model
        self._unanswered: set[Future[Any]] = {self._is_ready}
        self._failure: Exception | None = None
        self._is_closed = False
        self._thread = threading.Thread(target=self._serve, name="structgen pool", daemon=True)
        for seat in self._seats:
            self._events.put(partial(self._start, seat))
        self._thread.start()

    def map(self, documents: Iterable[Document]) -> Generator[Result[Any], None, None]:
        self._is_ready.result()
        yield from in_order(Stalling(documents), self._submit, self._batch_size)
        if self._failure is not None:  # while no document was waiting
            raise self._failure

    def close(self) -> None:
        self._is_closed = True
        self._events.put(lambda: None)
        self._thread.join()
        for seat in self._seats:
            if seat.actor is not None:
                self._ray.kill(seat.actor)

    def _batch_size(self) -> int:
        return sum(seat.batch_size for seat in self._seats)

    def _submit(self, document: Document) -> OneStep[Result[Any]]:
        entry = _Entry(document)
        self._events.put(partial(self._admit, entry))
        return OneStep(entry.future, entry.future.result)

    def _admit(self, entry: _Entry) -> None:
        self._unanswered.add(entry.future)
        self._waiting.append(entry)

    def _answer(self, entry: _Entry, result: Result[Any]) -> None:
        self._unanswered.discard(entry.future)
        with suppress(InvalidStateError):  # the caller has cancelled it
            entry.future.set_result(result)

    def _serve(self) -> None:
        """After a failure, such as a model that cannot load, it only fails what is still asked."""
        while not self._is_closed:
            try:
                self._handle_an_event()
                if self._failure is None:
                    self._dispatch()
            except Exception as error:
                self._failure = self._failure or error
            while self._failure is not None and self._unanswered:
                with suppress(InvalidStateError):
                    self._unanswered.pop().set_exception(self._failure)

    def _handle_an_event(self) -> None:
        try:
            event = self._events.get(timeout=_PATIENCE_SECONDS)
        except Empty:
            if not any(seat.places for seat in self._seats):
                _log.warning(
                    "No Ray worker is ready yet. The model is still loading, or other jobs hold "
                    "the cluster: see `ray status`."
                )
        else:
            event()

    def _dispatch(self) -> None:
        while self._waiting:
            free = [seat for seat in self._seats if seat.taken < seat.places]
            seat = min(free, key=lambda seat: seat.taken, default=None)
            alone = self._waiting[0].deaths >= deaths.SUSPECT
            if seat is None or (alone and seat.running):
                return
            entry = self._waiting.popleft()
            seat.running[entry] = seat.places if alone else entry.places
            seat.taken += seat.running[entry]
            call = seat.actor.extract.remote(entry.document)
            self._expect(seat, call, partial(self._finish, seat, entry))

    def _start(self, seat: _Seat) -> None:
        seat.actor, seat.places, seat.running, seat.taken = self._actors.remote(), 0, {}, 0
        self._expect(seat, seat.actor.start.remote(self._setup), partial(self._ready, seat))

    def _ready(self, seat: _Seat, batch_size: int) -> None:
        seat.places, seat.failed_starts = _BATCHES_FOR_A_WORKER * batch_size, 0
        seat.batch_size = batch_size
        if not self._is_ready.done():
            self._is_ready.set_result(None)

    def _finish(self, seat: _Seat, entry: _Entry, result: Result[Any]) -> None:
        seat.taken -= seat.running.pop(entry)
        self._answer(entry, replace(result, document=entry.document))
        self._fatalities.in_a_row = 0

    def _expect(self, seat: _Seat, call: Any, then: Callable[[Any], None]) -> None:
        settle = partial(self._settle, seat, seat.actor, then)
        call.future().add_done_callback(lambda done: self._events.put(partial(settle, done)))

    def _settle(
        self, seat: _Seat, actor: Any, then: Callable[[Any], None], done: Future[Any]
    ) -> None:
        if seat.actor is not actor or self._failure is not None:
            return  # its death has been dealt with, or the job is over
        try:
            reply, warnings = done.result()
        except self._ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, StructgenError):
                raise error.cause from None
            raise
        except self._ray.exceptions.RayError as error:
            self._replace(seat, error)
            return
        for warning in warnings:
            _log.warning("%s", warning)
        then(reply)

    def _replace(self, seat: _Seat, death: Exception) -> None:
        self._ray.kill(seat.actor)  # it may only be out of reach
        if not seat.places:
            seat.failed_starts += 1
        if seat.failed_starts == deaths.ATTEMPTS:
            raise deaths.cannot_load(f"Ray says: {' '.join(str(death).split())[-400:]}") from death
        _log.warning("A Ray worker died. Another takes its place, and its documents.")
        for entry in reversed(seat.running):
            entry.deaths += 1
            if entry.deaths < deaths.GUILTY:
                self._waiting.appendleft(entry)
            else:
                self._answer(entry, self._fatalities.give_up(entry.document))
        self._start(seat)
