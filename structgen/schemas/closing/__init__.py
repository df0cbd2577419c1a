"""A short legal ending for any legal prefix, found from the shape without asking a model."""

from structgen.schemas.closing.closer import Closer, Ending, shortest_length
from structgen.schemas.closing.progress import MAX_DEPTH
from structgen.schemas.closing.streams import MAX_FILL

__all__ = ["MAX_DEPTH", "MAX_FILL", "Closer", "Ending", "shortest_length"]
