"""Types and JSON Schemas: their normal form, their validation, and the built-in ones."""

from importlib import import_module
from typing import TYPE_CHECKING

from structgen.schemas.quote import Quote

if TYPE_CHECKING:
    from structgen.schemas.builtin import Contact, Event, Hero, Invoice

__all__ = ["Contact", "Event", "Hero", "Invoice", "Quote"]

if not TYPE_CHECKING:  # a visible __getattr__ would hide misspelt imports from type checkers

    def __getattr__(name: str) -> object:
        """The built-ins load on first use, because Pydantic is slow to import."""
        if name in __all__:
            return getattr(import_module("structgen.schemas.builtin"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
