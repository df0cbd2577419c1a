"""For the length of a pass, some of a model's layers are run our way."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from torch import nn


@contextmanager
def overriding(modules: Iterable[nn.Module], run: Callable[..., Any]) -> Iterator[None]:
    """`run` gets the module and its own `forward`, and then the arguments."""
    originals = {module: module.forward for module in modules}
    for module, forward in originals.items():
        module.forward = partial(run, module, forward)
    try:
        yield
    finally:
        for module, forward in originals.items():
            module.forward = forward
