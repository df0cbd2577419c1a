"""From a student's own confidence to the chance that a value is right, field by field."""

from __future__ import annotations

from pathlib import Path


class Calibration:
    """A field is named by its pointer without list positions, as in "/items/price"."""

    @classmethod
    def read(cls, folder: Path) -> Calibration | None:
        """None if the folder has none, as while `tune` is still measuring it."""
        return None

    def confidence(self, field: str, is_empty: bool, own: float) -> float:
        raise NotImplementedError

    def threshold(self, field: str, is_empty: bool, precision: float) -> float:
        """Values whose calibrated confidence is below this are unsure."""
        raise NotImplementedError

    def shortfall(self, precision: float) -> str | None:
        """If too few labels were measured to promise `precision`: how many more are needed."""
        raise NotImplementedError
