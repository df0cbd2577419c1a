"""Timing a peer, and the short probes that find its best settings."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace

from benchmarks.peers.llama_server import LlamaServer
from benchmarks.peers.outlines import Outlines
from benchmarks.peers.peer import Job, Peer
from benchmarks.report import progress
from benchmarks.tasks import WARM_UP
from benchmarks.timing import Timing

_PROBE_ROWS = 8


def time_peer(peer: Peer, job: Job, texts: Sequence[str]) -> Timing:
    peer.prepare(job)
    start = time.perf_counter()
    replies = sorted(peer.answer(texts))
    seconds = time.perf_counter() - start
    return Timing(seconds, [job.value(reply) for _, reply in replies])


def warm_up(peer: Peer, model: str) -> float:
    """Answer a toy task briefly; the seconds that it took."""
    job = replace(Job.of(WARM_UP, model), max_tokens=6)
    return time_peer(peer, job, [row.text for row in WARM_UP.rows]).seconds


def best_precision(model: str) -> str:
    """Probed on the toy task, since the wrong precision can be tens of times slower."""
    seconds = {}
    for dtype in ("float32", "bfloat16"):
        with closing(Outlines(model, dtype, batch_size=4)) as peer:
            seconds[dtype] = min(warm_up(peer, model) for _ in range(2))
        progress(f"Probe of Outlines in {dtype}: {seconds[dtype]:.2f} s")
    return min(seconds, key=seconds.__getitem__)


def best_batch_size(peer: Outlines, job: Job, texts: Sequence[str], documents: int) -> int:
    def seconds_per_document(size: int) -> float:
        peer.batch_size = size
        sample = texts[: max(size, _PROBE_ROWS)]
        return time_peer(peer, job, sample).seconds / len(sample)

    sizes = sorted({min(size, documents) for size in (4, 8, 16, 32)})
    return _climb("Outlines' batch size", sizes, seconds_per_document)


def best_slots(model: str, job: Job, texts: Sequence[str], documents: int) -> int:
    def seconds_per_document(slots: int) -> float:
        # Every slot reads the system prompt once, which a short run alone would overrate.
        with closing(LlamaServer(model, slots)) as peer:
            warm_up(peer, model)
            first = time_peer(peer, job, texts[-slots:]).seconds
            sample = texts[: max(2 * slots, _PROBE_ROWS)]
            later = time_peer(peer, job, sample).seconds / len(sample)
        return (first + later * (documents - slots)) / documents

    counts = [slots for slots in (1, 2, 4, 8, 16) if slots <= documents]
    return _climb("llama-server's slots", counts, seconds_per_document)


def _climb(name: str, settings: Iterable[int], cost: Callable[[int], float]) -> int:
    """The cheapest setting. One worse than the best may be noise; a second ends the search."""
    costs: dict[int, float] = {}
    for setting in settings:
        costs[setting] = cost(setting)
        progress(f"Probe of {name} at {setting}: {costs[setting]:.2f} s a document")
        best = min(costs, key=costs.__getitem__)
        if best not in list(costs)[-2:]:
            break
    return best
