"""Measure an extractor on labelled rows."""

from structgen.evaluation.report import Report
from structgen.evaluation.running import Evaluation, evaluate

__all__ = ["Evaluation", "Report", "evaluate"]
