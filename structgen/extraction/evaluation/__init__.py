"""Measure an extractor on labelled rows."""

from structgen.extraction.evaluation.report import Report
from structgen.extraction.evaluation.running import Evaluation, evaluate

__all__ = ["Evaluation", "Report", "evaluate"]
