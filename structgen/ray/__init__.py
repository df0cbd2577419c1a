"""Extraction on Ray, with one engine in each actor. It needs the `ray` extra."""

from structgen.ray.batches import BatchExtractor, extract

__all__ = ["BatchExtractor", "extract"]
