"""How many workers a cluster gets, and what each of them takes."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from structgen.errors import OptionError
from structgen.ray.cluster import import_ray

# With fewer, there are more copies of the weights. With more, cores idle while Python runs.
CORES_PER_WORKER = 4

_log = logging.getLogger("structgen")


@dataclass(frozen=True)
class Placement:
    workers: int
    cores: int
    gpus: float

    def actor_options(self, *, spare_cores: int = 0) -> dict[str, Any]:
        """A worker computes on all of its cores, but leaves `spare_cores` of them unreserved."""
        variables = {"OMP_NUM_THREADS": str(max(1, self.cores))}
        if model := os.environ.get("STRUCTGEN_MODEL"):
            variables["STRUCTGEN_MODEL"] = model
        return {
            "num_cpus": max(0, self.cores - spare_cores),
            "num_gpus": self.gpus,
            "runtime_env": {"env_vars": variables},
        }


def check_sizes(workers: int | None, gpus: float | None) -> None:
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise OptionError(f"The number of workers is {workers!r}; use a whole number from 1 up.")
    if gpus is None:
        return
    if not isinstance(gpus, int | float) or not (gpus == 0 or 0.01 <= gpus < 1 or _whole(gpus)):
        raise OptionError(
            f"The GPUs for a worker are {gpus!r}; use 0, a share such as 0.5, or a whole number."
        )


def _whole(number: float) -> bool:
    return number >= 1 and number % 1 == 0


def place(workers: int | None, gpus: float | None, *, may_grow: bool = True) -> Placement:
    """For the cluster that this process is connected to."""
    nodes = [node["Resources"] for node in import_ray().nodes() if node["Alive"]]
    return divide(nodes, workers, gpus, may_grow=may_grow)


def divide(
    nodes: Sequence[Mapping[str, float]],
    workers: int | None,
    gpus: float | None,
    *,
    may_grow: bool = True,
) -> Placement:
    """Each worker gets as many cores as still let all of them fit, since none spans two nodes."""
    if gpus is None:
        gpus = 1 if any(node.get("GPU") for node in nodes) else 0
    widest = int(max((node.get("CPU", 0) for node in nodes), default=0))

    def room(cores: int) -> int:
        return sum(_room(node, cores, gpus) for node in nodes)

    fewest = 0 if gpus else 1  # a GPU is not left idle for want of a core
    if workers is None:
        workers = room(0 if gpus else max(1, min(CORES_PER_WORKER, widest)))
    most = min(widest, CORES_PER_WORKER) if gpus else widest
    for cores in range(most, fewest - 1, -1):
        if 0 < workers <= room(cores):
            return Placement(workers, cores, gpus)

    each = f"{gpus:g} GPU" if gpus else "a core"
    shortage = f"Ray has room for {room(fewest)} workers with {each} each"
    if not workers:
        advice = ", or name the number of workers to wait for" if may_grow else ""
        raise OptionError(f"{shortage}. Add machines, or give each worker less{advice}.")
    if not may_grow:
        raise OptionError(f"{shortage}, not {workers}. Use fewer workers, or a share of a GPU.")
    _log.warning("%s, not %d. The others start when the cluster grows.", shortage, workers)
    return Placement(
        workers, 1 if gpus else min(CORES_PER_WORKER, widest or CORES_PER_WORKER), gpus
    )


def _room(node: Mapping[str, float], cores: int, gpus: float) -> int:
    limits = [node.get("CPU", 0) // cores] if cores else []
    if gpus:
        cards = node.get("GPU", 0)
        limits.append(cards // gpus if gpus >= 1 else cards * math.floor(1 / gpus))
    return int(min(limits))
