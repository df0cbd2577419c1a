"""What this process may use of the machine."""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path

import psutil

_GROUP = Path("/sys/fs/cgroup")


def free_memory() -> int:
    return min(psutil.virtual_memory().available, _container_room())


def trim_heap() -> None:
    """Give freed memory back to the system, which glibc does only when asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def cores(group: Path = _GROUP) -> int:
    """The physical cores that we may use. More compute threads than that are many times slower."""
    counts = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        counts.append(len(os.sched_getaffinity(0)))
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():  # as Ray sets for a worker
        counts.append(int(asked))
    try:
        quota, period = map(int, (group / "cpu.max").read_text().split())
        counts.append(quota // period)
    except (OSError, ValueError):
        pass
    return max(1, min(counts))


def _container_room(group: Path = _GROUP) -> int:
    """psutil reports the host's memory, but a container is killed at its own limit."""
    try:
        limit = int((group / "memory.max").read_text())
        usage = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        return max(0, limit - int(usage["anon"]))
    except (OSError, ValueError, KeyError):
        return 2**63
