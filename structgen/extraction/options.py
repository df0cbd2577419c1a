"""The keyword arguments of `Extractor` as types, for those who pass them on."""

from __future__ import annotations

from typing import TypedDict

from structgen.engines import Sampling
from structgen.engines.loading import Model
from structgen.extraction.examples import Examples
from structgen.extraction.settings import Parser


class _SharedOptions(TypedDict, total=False):
    model: Model
    instructions: str | None
    examples: Examples | None
    max_tokens: int | None
    sampling: Sampling | None
    parser: Parser
    retries: int
    chunk_tokens: int | None
    nearest: int | None
    precision: float | None
    locale: str | None
    device: str
    dtype: str


class CommonOptions(_SharedOptions, total=False):
    """All but `batch_size`, which has a meaning of its own to Ray Data."""

    allow_missing: bool


class WholeOptions(_SharedOptions, total=False):
    """All but `allow_missing`, which changes the type of a value."""

    batch_size: int | None


class Options(CommonOptions, WholeOptions, total=False):
    """The keyword arguments of `Extractor`, which the decorator takes too."""
