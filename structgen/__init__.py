"""Turn text into typed values with a language model that you run."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from structgen import filters, schemas, serving, testing
    from structgen.attempts import Usage
    from structgen.documents import Document
    from structgen.documents.reading import read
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
    from structgen.evaluation import Report, evaluate
    from structgen.extraction.decorator import extract
    from structgen.extraction.evidence import Evidence
    from structgen.extraction.extractor import Extractor
    from structgen.extraction.result import ExtractionError, Result, TruncatedWarning
    from structgen.schemas import Quote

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
    "read",
    "schemas",
    "serving",
    "testing",
]

# Names load on first use, so that the command line starts, and can be interrupted, at once.
_HOMES = {
    "attempts": ("Usage",),
    "documents": ("Document",),
    "documents.reading": ("read",),
    "engines": ("Engine", "Sampling", "load"),
    "extraction.decorator": ("extract",),
    "evaluation": ("Report", "evaluate"),
    "extraction.extractor": ("Extractor",),
    "extraction.evidence": ("Evidence",),
    "extraction.result": ("ExtractionError", "Result", "TruncatedWarning"),
    "schemas": ("Quote",),
}

if not TYPE_CHECKING:  # a visible __getattr__ would hide misspelt names from type checkers

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'structgen' has no attribute {name!r}")
        if name in ("filters", "schemas", "serving", "testing"):
            return import_module(f"structgen.{name}")
        home = next((home for home, names in _HOMES.items() if name in names), "errors")
        return getattr(import_module(f"structgen.{home}"), name)

    def __dir__() -> list[str]:
        return __all__
