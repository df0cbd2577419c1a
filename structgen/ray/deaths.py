"""When workers die: how often work is tried again, and how it is given up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from structgen.documents import Document
from structgen.errors import ModelError
from structgen.extraction.result import Result
from structgen.ray.cluster import import_ray

SUSPECT = 2  # a document that was running when this many workers died is then run alone
GUILTY = 4  # and after this many deaths in all, it fails
ATTEMPTS = 3  # deaths while loading, or fatal documents in a row, that stop the job


def cannot_load(detail: str = "") -> ModelError:
    return ModelError(
        f"A Ray worker died {ATTEMPTS} times before its model had loaded. Check that every "
        f"machine has structgen, and memory for its workers. {detail}".strip()
    )


class Fatalities:
    """Counts documents given up in a row. Several mean that the fault lies with the workers."""

    def __init__(self) -> None:
        self.in_a_row = 0

    def give_up(self, document: Document) -> Result[None]:
        advice = "Run it without Ray to see why, or use fewer workers if memory is short."
        self.in_a_row += 1
        if self.in_a_row >= ATTEMPTS:
            raise ModelError(f"Ray's workers keep dying, and the job makes no progress. {advice}")
        name = document.source or "This document"
        error = f"{name} was running in {GUILTY} Ray workers as they died. {advice}"
        return Result(document=document, status="failed", error=error)


class _Unfinished:
    def __init__(self) -> None:
        self._counts: Counter[Hashable] = Counter()

    def begin(self, work: Hashable) -> int:
        self._counts[work] += 1
        return self._counts[work] - 1

    def end(self, work: Hashable) -> None:
        del self._counts[work]


# Ray ends an actor with the handle that made it, even if another dataset has found it by name.
_HANDLES: set[object] = set()


class Witness:
    """Counts the deaths of Ray Data's workers. It is made in the driver, and sent to them.

    Ray Data restarts a worker and gives it the same work, without end. A restarted worker remembers
    nothing, so the count that lets it break that loop is kept in an actor of its own.
    """

    def __init__(self) -> None:
        ray = import_ray()
        remote = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(_Unfinished)
        name = f"structgen witness {ray.get_runtime_context().get_job_id()}"
        self._actor = remote.options(name=name, get_if_exists=True).remote()
        _HANDLES.add(self._actor)

    @contextmanager
    def watching(self, work: Hashable, *, remember: int | None = None) -> Iterator[int]:
        """Gives the number of times that this worker has died in the middle of `work`.

        The count is reset when the work ends, unless it has reached `remember`.
        """
        ray = import_ray()
        key = (ray.get_runtime_context().get_actor_id(), work)  # the id outlasts a restart
        deaths = ray.get(self._actor.begin.remote(key))
        yield deaths
        if remember is None or deaths < remember:
            ray.get(self._actor.end.remote(key))
