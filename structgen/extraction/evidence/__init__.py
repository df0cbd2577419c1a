"""Where each value stands in its document, and how far it can be trusted."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Where a field stands in the document, and how sure the model was of it."""

    span: tuple[int, int] | None = None  # code points: `text[start:end]`
    page: int | None = None
    confidence: float | None = 0.0  # None where the engine gives no probabilities
    cut: bool = False  # cut short or filled in by the closing, not written by the model
