"""Engines for tuned folders. Extractors share one, and it is freed once none of them needs it."""

from __future__ import annotations

import gc
import os
import threading
from collections import deque
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from structgen.engines.engine import Engine
from structgen.engines.loading import ENGINES, load
from structgen.engines.models.hub import fetch, fetch_small_files

_in_use: WeakValueDictionary[Hashable, Engine] = WeakValueDictionary()
_latest: deque[Engine] = deque(maxlen=1)  # so that a loop of one-off extractors loads it once
_loading = threading.Lock()


def adapted_engine(base: str, folder: Path, **placement: Any) -> Engine:
    """`base` with the folder's adapter merged in. Its cache is its own, like any engine's."""
    ENGINES["torch"].check_name(base)
    from structgen.engines.backends.torch.adapter import Adapter
    from structgen.engines.backends.torch.loading import load_adapted

    adapter = Adapter.read(folder)
    if adapter.revision and adapter.revision != fetch_small_files(base).name:
        base = str(fetch(base, adapter.revision))  # it fits only the weights that it learnt with
    build = partial(load_adapted, base, adapter, **placement)
    # By the adapter's content, because a folder can be tuned again while a process runs.
    return _shared(base, (adapter.digest, *placement.items()), build)


def placed_engine(base: str, **placement: Any) -> Engine:
    """`base` as it is, with another device, dtype or batch size than the default."""
    return _shared(base, tuple(placement.items()), partial(load, base, **placement))


def free_unused() -> None:
    """Before another large model loads."""
    _latest.clear()
    gc.collect()


def _shared(base: str, variant: Hashable, build: Callable[[], Engine]) -> Engine:
    key = os.path.realpath(base) if os.path.exists(base) else base, variant
    with _loading:
        if (engine := _in_use.get(key)) is None:
            _latest.clear()
            engine = _in_use[key] = build()
        _latest.append(engine)
    return engine
