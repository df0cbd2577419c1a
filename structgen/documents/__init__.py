"""Files become documents."""

from structgen.documents.document import Document

__all__ = ["Document"]
