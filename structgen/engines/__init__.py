"""Prompts and filters in, tokens out."""

from structgen.engines.engine import Engine
from structgen.engines.loading import load
from structgen.engines.sampling import Sampling

__all__ = ["Engine", "Sampling", "load"]
