"""Turn text into typed values with a language model that you run."""

from structgen.documents import Document
from structgen.engines import Engine, Sampling, load
from structgen.errors import (
    BudgetError,
    ContextError,
    FilterError,
    InputError,
    ModelError,
    OptionError,
    SchemaError,
    StructgenError,
)
from structgen.extraction.decorator import extract
from structgen.extraction.evaluation import Report, evaluate
from structgen.extraction.extractor import Extractor
from structgen.extraction.result import Evidence, ExtractionError, Result, TruncatedWarning, Usage
from structgen.schemas import Quote

from structgen import filters, schemas, testing  # isort: skip

__all__ = [
    "BudgetError",
    "ContextError",
    "Document",
    "Engine",
    "Evidence",
    "ExtractionError",
    "Extractor",
    "FilterError",
    "InputError",
    "ModelError",
    "OptionError",
    "Quote",
    "Report",
    "Result",
    "Sampling",
    "SchemaError",
    "StructgenError",
    "TruncatedWarning",
    "Usage",
    "evaluate",
    "extract",
    "filters",
    "load",
    "schemas",
    "testing",
]
