"""Tables, as ranges of a document's text."""

from structgen.documents.tables.table import Range, Row, Table

__all__ = ["Range", "Row", "Table"]
