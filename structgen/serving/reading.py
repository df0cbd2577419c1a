"""How a request's text is read: the options that a server sets, and that a request may change."""

from __future__ import annotations

from dataclasses import dataclass

from structgen.extraction.settings import checked_locale


@dataclass(frozen=True)
class Reading:
    """The keyword arguments of the same names that `Extractor` takes."""

    allow_missing: bool = False
    locale: str | None = None

    def changed(self, allow_missing: bool | None, locale: object) -> Reading:
        """None keeps a value as it is. Raises `OptionError` for a locale that is not known."""
        return Reading(
            self.allow_missing if allow_missing is None else allow_missing,
            checked_locale(locale) or self.locale,
        )


PLAIN = Reading()
