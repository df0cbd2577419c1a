"""How a door learns what `tune` is doing."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

# Gets what is being done, as in "Training the encoder", and the share of that which is done.
OnProgress: TypeAlias = Callable[[str, float], object]
