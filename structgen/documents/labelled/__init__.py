"""Labelled rows: texts with their right values, for examples, evaluation and tuning."""

from structgen.documents.labelled.rows import LabelledRow, labelled_rows

__all__ = ["LabelledRow", "labelled_rows"]
