"""The table of methods."""

from __future__ import annotations

from structgen.engines import Engine
from structgen.extraction.encoder.method import Encoder
from structgen.extraction.generative.adapted import Adapted
from structgen.extraction.generative.method import Generative
from structgen.extraction.generative.remembering import Remembering
from structgen.extraction.method import Method

# The first that takes a model runs it. The last takes any.
METHODS: list[type[Method]] = [
    Encoder,
    Adapted,
    Remembering,
    Generative,
]


def method_for(model: str | Engine) -> type[Method]:
    return next(method for method in METHODS if method.takes(model))
