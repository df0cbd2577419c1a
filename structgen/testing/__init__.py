"""Engines that need no download, for testing code that uses structgen.

They run the real scheduler and filters; only the model is pretended.
"""

from structgen.testing.pretend import noise
from structgen.testing.script import scripted

__all__ = ["noise", "scripted"]
